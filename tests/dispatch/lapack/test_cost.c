/* The predictions that decide a LAPACK call's route. */
#include "dispatch/lapack/cost.h"
#include "dispatch/lapack/slowness.h"
#include "perfdb/builtin/builtin.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct machine machine;

static int describe_server(void **state)
{
    (void)state;
    const struct cpu_properties cpu = {
        .online = 16, .threads_per_core = 1, .vector_doubles = 8, .operations = 4, .clock_hz = 2.5e9};
    struct device_properties gpu = typical_gpu(0);
    machine_builtin(&machine, &cpu, 16, 16, &gpu, 1);
    return 0;
}

static struct problem square(enum lapack_routine routine, enum element element, int64_t n, int64_t k)
{
    return (struct problem){.routine = routine,
                            .element = element,
                            .uplo = 'L',
                            .trans = 'N',
                            .diag = 'N',
                            .m = n,
                            .n = n,
                            .k = lapack_has_right_sides(routine) || routine == LAPACK_ORGQR ? k : 0,
                            .left.count = routine >= LAPACK_SYEV ? n : 0,
                            .right.count = routine >= LAPACK_GESVD ? n : 0};
}

static struct lapack_estimate estimate_of(struct problem problem)
{
    struct recipe recipe;
    recipe_make(&recipe, &problem, false, NULL);
    return lapack_estimate(&problem, &recipe, &machine);
}

static double speed_up(struct problem problem)
{
    struct lapack_estimate estimate = estimate_of(problem);
    return estimate.cpu_seconds / estimate.gpu_seconds;
}

static void small_problems_lose_and_large_ones_win(void **state)
{
    (void)state;
    for (enum lapack_routine routine = 0; routine < LAPACK_ROUTINE_COUNT; routine++) {
        for (enum element element = 0; element < ELEMENT_COUNT; element++) {
            assert_true(speed_up(square(routine, element, 64, 64)) < 1);
            assert_true(speed_up(square(routine, element, 8192, 8192)) > 3);
        }
    }
}

/* OpenBLAS on such a server, in seconds. Doubt must keep a call on the CPU, but not by much. */
static void the_built_in_rates_are_realistic(void **state)
{
    (void)state;
    static const struct {
        enum lapack_routine routine;
        int64_t n;
        double seconds;
    } measured[] = {{LAPACK_GETRF, 2048, 0.030}, {LAPACK_POTRF, 2048, 0.020}, {LAPACK_POTRI, 2048, 0.033},
                    {LAPACK_GEQRF, 1024, 0.027}, {LAPACK_SYEVD, 1024, 0.14},  {LAPACK_SYEVD, 4096, 8.2},
                    {LAPACK_GESDD, 512, 0.073}};
    for (size_t i = 0; i < sizeof measured / sizeof *measured; i++) {
        struct problem problem = square(measured[i].routine, ELEMENT_D, measured[i].n, 0);
        double ratio = estimate_of(problem).cpu_seconds / measured[i].seconds;
        assert_in_range(100 * ratio, 45, 110);
        problem.tuned_library = true;
        assert_true(estimate_of(problem).cpu_seconds < 0.5 * measured[i].seconds);
    }
}

static void one_right_side_does_not_pay_for_uploading_the_factors(void **state)
{
    (void)state;
    assert_true(speed_up(square(LAPACK_GETRS, ELEMENT_D, 16384, 1)) < 1);
    assert_true(speed_up(square(LAPACK_TRTRS, ELEMENT_D, 16384, 1)) < 1);
}

static void a_measurement_corrects_every_precision(void **state)
{
    (void)state;
    struct problem problem = square(LAPACK_GETRF, ELEMENT_D, 512, 0), single = problem;
    single.element = ELEMENT_S;
    assert_true(speed_up(problem) < 1 && speed_up(single) < 1);
    struct recipe recipe;
    recipe_make(&recipe, &problem, false, NULL);
    struct sample sample = step_sample(&recipe.steps[0], false);
    assert_string_equal(sample.name, "dgetrf");
    sample.seconds = 0.1;
    assert_true(measured_attach(&machine.host.processor, &sample, 1));
    assert_true(speed_up(problem) > 10 && speed_up(single) > 10);
    measured_detach(&machine.host.processor);
}

static void a_slow_library_is_believed_until_one_call_is_quick(void **state)
{
    (void)state;
    struct problem problem = square(LAPACK_GESV, ELEMENT_D, 8192, 1);
    slowness_observe(&problem, 0.6, 6);
    double expected = slowness_expect(&problem, 0.6);
    assert_true(expected > 3 && expected < 6);
    assert_true(slowness_expect(&problem, 0.006) == 0.006);
    slowness_observe(&problem, 0.6, 0.001);
    assert_true(slowness_expect(&problem, 0.6) == expected);
    slowness_observe(&problem, 0.6, 0.3);
    slowness_observe(&problem, 0.6, 6);
    assert_true(slowness_expect(&problem, 0.6) == 0.3);
}

static void a_slow_library_is_doubted_soon_and_then_rarely(void **state)
{
    (void)state;
    struct problem problem = {.routine = LAPACK_GEQRF, .element = ELEMENT_S};
    slowness_observe(&problem, 0.002, 0.05);
    int doubts = 0;
    for (int call = 1; call <= 1000; call++) {
        doubts += slowness_expect(&problem, 0.002) == 0.002;
        assert_true(call != 5 || doubts == 2);
    }
    assert_int_equal(doubts, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_problems_lose_and_large_ones_win),
        cmocka_unit_test(the_built_in_rates_are_realistic),
        cmocka_unit_test(one_right_side_does_not_pay_for_uploading_the_factors),
        cmocka_unit_test(a_measurement_corrects_every_precision),
        cmocka_unit_test(a_slow_library_is_believed_until_one_call_is_quick),
        cmocka_unit_test(a_slow_library_is_doubted_soon_and_then_rarely),
    };
    return cmocka_run_group_tests(tests, describe_server, NULL);
}
