/* The table of routines, and the predictions that decide a call's route. */
#include "dispatch/lapack/in_core/cost.h"
#include "perfdb/builtin/builtin.h"
#include "tests/support/check.h"

#include <string.h>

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

static struct problem square(enum routine routine, enum element element, int64_t n, int64_t k)
{
    return problem_of_shape(routine, element, n, n, k);
}

static struct prediction prediction_of(struct problem problem)
{
    struct prediction predicted = predict_in_core(&problem, false, &machine).call;
    assert_null(predicted.obstacle);
    return predicted;
}

static double speed_up(struct problem problem)
{
    struct prediction predicted = prediction_of(problem);
    return predicted.cpu_seconds / predicted.gpu_seconds;
}

TEST(every_row_names_known_roles)
{
    for (enum routine routine = 0; routine < ROUTINE_COUNT; routine++) {
        for (enum element element = 0; element < ELEMENT_COUNT; element++) {
            const struct signature *signature = signature_of(routine, element);
            assert_in_range(signature->count, 4, MOST_ARGUMENTS);
            assert_int_not_equal(signature->n, NO_PLACE);
            for (int place = 0; place < signature->count; place++)
                assert_non_null(signature->parameters[place].role);
        }
    }
}

TEST(small_problems_lose_and_large_ones_win)
{
    for (enum routine routine = 0; routine < ROUTINE_COUNT; routine++) {
        for (enum element element = 0; element < ELEMENT_COUNT; element++) {
            const char *name = lapack_name(routine, element);
            if (!name)
                continue;
            /* An estimate does little with each element that it uploads, and cuSOLVER's sytrf is slow. */
            double least = strstr(name, "con") || routine == ROUTINE_sytrf ? 1.2 : 3;
            double small = speed_up(square(routine, element, 64, 64)),
                   large = speed_up(square(routine, element, 8192, 8192));
            if (small >= 1 || large <= least)
                fail_msg("%s: %g times as fast at 64, and %g at 8192", name, small, large);
        }
    }
}

/* The quickest that OpenBLAS has been on such a server, in seconds. Doubt must keep a call on the CPU, but
 * not by much. */
TEST(the_built_in_rates_err_towards_the_cpu)
{
    static const struct {
        enum routine routine;
        int64_t n;
        double seconds;
    } measured[] = {{ROUTINE_getrf, 2048, 0.030}, {ROUTINE_gesv, 8192, 0.819},  {ROUTINE_potrf, 2048, 0.020},
                    {ROUTINE_potrf, 8192, 0.402}, {ROUTINE_potri, 2048, 0.033}, {ROUTINE_geqrf, 1024, 0.027},
                    {ROUTINE_geqrf, 4096, 0.510}, {ROUTINE_syevd, 1024, 0.14},  {ROUTINE_syevd, 4096, 2.317},
                    {ROUTINE_gesdd, 512, 0.073},  {ROUTINE_gesdd, 4096, 7.015}, {ROUTINE_getri, 6000, 1.135},
                    {ROUTINE_gecon, 6000, 0.243}, {ROUTINE_sytrf, 6000, 1.024}, {ROUTINE_geev, 3500, 15.26}};
    for (size_t i = 0; i < sizeof measured / sizeof *measured; i++) {
        struct problem problem = square(measured[i].routine, ELEMENT_D, measured[i].n, 2);
        double ratio = prediction_of(problem).cpu_seconds / measured[i].seconds;
        assert_in_range(100 * ratio, 45, 100);
        problem.tuned_library = true;
        assert_true(prediction_of(problem).cpu_seconds < 0.5 * measured[i].seconds);
    }
}

TEST(one_right_side_does_not_pay_for_uploading_the_factors)
{
    assert_true(speed_up(square(ROUTINE_getrs, ELEMENT_D, 16384, 1)) < 1);
    assert_true(speed_up(square(ROUTINE_trtrs, ELEMENT_D, 16384, 1)) < 1);
}

TEST(a_measurement_corrects_every_precision)
{
    struct problem problem = square(ROUTINE_getrf, ELEMENT_D, 512, 0), single = problem;
    single.element = ELEMENT_S;
    assert_true(speed_up(problem) < 1 && speed_up(single) < 1);
    struct sample sample = factoring_sample(&(struct factoring){STEP_GETRF, ELEMENT_D, 512, 512, 0}, false);
    assert_string_equal(sample.name, "dgetrf");
    sample.seconds = 0.1;
    assert_true(measured_attach(&machine.host.processor, &sample, 1));
    assert_true(speed_up(problem) > 10 && speed_up(single) > 10);
    measured_detach(&machine.host.processor);
}

/* A stored time is read back relative to its work. These are the figures that version 0.1.0 stores. */
TEST(samples_keep_their_meaning)
{
    static const struct {
        enum step_kind kind;
        const char *name;
        double work[2];
    } stored[] = {
        {STEP_GETRF, "zgetrf", {1.4626537e+10, 3.8529404e+09}},
        {STEP_POTRF, "zpotrf", {8.5765927e+09, 7.7572186e+08}},
        {STEP_INVERSE, "zpotri", {1.4007457e+10, 3.3490649e+09}},
        {STEP_GEQRF, "zgeqrf", {6.8982320e+10, 4.7803842e+09}},
        {CPU_ORGQR, "zungqr", {6.2690864e+10, 1.8582616e+09}},
        {STEP_SYEVD, "zheevd", {3.2289430e+11, 2.0437987e+10}},
        {STEP_POLAR_SVD, "zgesdd", {8.6382530e+11, 5.6248928e+10}},
        {CPU_EIGENVALUES, "zheevd_values", {1.6078645e+11, 1.7976212e+10}},
        {CPU_SINGULAR_VALUES, "zgesdd_values", {3.5102410e+11, 6.5393634e+10}},
    };
    for (size_t i = 0; i < sizeof stored / sizeof *stored; i++) {
        for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
            struct sample sample =
                factoring_sample(&(struct factoring){stored[i].kind, ELEMENT_Z, 1024, 1024, 1024}, on_gpu);
            assert_string_equal(sample.name, stored[i].name);
            assert_near(sample.work, stored[i].work[on_gpu], 1e-6);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_names_known_roles),
        cmocka_unit_test(small_problems_lose_and_large_ones_win),
        cmocka_unit_test(the_built_in_rates_err_towards_the_cpu),
        cmocka_unit_test(one_right_side_does_not_pay_for_uploading_the_factors),
        cmocka_unit_test(a_measurement_corrects_every_precision),
        cmocka_unit_test(samples_keep_their_meaning),
    };
    return cmocka_run_group_tests(tests, describe_server, NULL);
}
