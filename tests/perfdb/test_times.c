/* The built-in profile, interpolation, and the sampling rule. */
#include "microbench/timing/trials.h"
#include "perfdb/builtin/builtin.h"
#include "perfdb/model/arithmetic.h"
#include "perfdb/model/kernel.h"
#include "perfdb/profile/profile.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <stdlib.h>

static struct machine machine;
static const struct processor *const cpu = &machine.host.processor, *const gpu = &machine.gpus[0].processor;

/* Sixteen hardware threads of a Xeon, with H100s. */
static void build(int gpu_count, int copy_threads, bool simulated)
{
    const struct cpu_properties xeon = {"Xeon", 16, 2, 8, 4, 2.2e9};
    struct device_properties gpus[MAX_GPUS];
    for (int g = 0; g < gpu_count; g++) {
        gpus[g] = typical_gpu(g);
        gpus[g].simulated = simulated;
        gpus[g].peer_cards = g < 2 ? 3 : 0;
    }
    machine_builtin(&machine, &xeon, 16, copy_threads, gpus, gpu_count);
}

static double rate(const struct processor *processor, enum family family, int64_t m, int64_t n, int64_t k)
{
    struct call call = call_of_shape(family, ELEMENT_D, m, n, k);
    return call_flops(&call) / kernel_seconds(processor, &call);
}

TEST(arithmetic_agrees_with_libm)
{
    for (int step = -300; step < 300; step++) {
        assert_true(fabs(binary_log(exp2(step * 0.37)) - step * 0.37) < 1e-6);
        assert_near(binary_power(step * 0.37), exp2(step * 0.37), 1e-6);
    }
}

TEST(builtin_figures_are_near_those_of_such_a_host)
{
    build(1, 16, false);
    assert_near(rate(gpu, FAMILY_GEMM, 1024, 1024, 1024), 37e12, 0.2);
    assert_near(rate(gpu, FAMILY_GEMM, 8192, 8192, 8192), 58e12, 0.1);
    assert_near(rate(gpu, FAMILY_TRSM, 2048, 2048, 0), 9e12, 0.2);
    assert_near(rate(gpu, FAMILY_TRSM, 8192, 8192, 0), 29e12, 0.2);
    assert_near(rate(cpu, FAMILY_GEMM, 4096, 4096, 4096), 396e9, 0.2);
    assert_near(machine.host.staged_both_ways, 55e9, 0.15);
    assert_near(machine.gpus[0].both_ways, 66e9, 0.15);
    build(1, 4, false);
    assert_near(machine.host.staged_both_ways, 25e9, 0.15);
}

TEST(a_gaming_card_is_slow_in_double_precision)
{
    struct device_properties card = typical_gpu(0);
    card.major = 8;
    card.minor = 9;
    card.single_to_double_ratio = 64;
    machine_builtin(&machine, &(struct cpu_properties){"", 8, 1, 4, 4, 3e9}, 8, 8, &card, 1);
    assert_true(gpu->flops[ELEMENT_S] > 50 * gpu->flops[ELEMENT_D]);
}

TEST(skinny_kernels_are_bound_by_memory)
{
    build(1, 16, false);
    struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, 30000, 1, 30000);
    assert_true(kernel_seconds(gpu, &call) >= 8 * 9e8 / gpu->bandwidth);
    assert_true(kernel_seconds(cpu, &call) >= 8 * 9e8 / cpu->bandwidth);
}

TEST(a_simulated_host_feeds_its_gpus_and_peers_follow_the_properties)
{
    build(8, 2, true);
    assert_true(machine.host.staged_both_ways > 150e9);
    assert_true(machine.gpus[0].peers[1].bandwidth > machine.gpus[0].up.bandwidth);
    assert_true(machine.gpus[0].peers[2].bandwidth == 0);
    build(8, 2, false);
    assert_true(machine.host.staged_both_ways < 13e9);
}

TEST(more_work_never_takes_less_time)
{
    build(1, 16, false);
    struct rng rng = {1};
    for (int round = 0; round < 5000; round++) {
        int64_t sizes[3];
        for (int axis = 0; axis < 3; axis++)
            sizes[axis] = random_between(&rng, 0, INT64_C(1) << random_between(&rng, 1, 30));
        enum family family = (enum family)random_between(&rng, 0, FAMILY_COUNT - 1);
        struct call small = call_of_shape(family, ELEMENT_C, sizes[0], sizes[1], sizes[2]);
        struct call large = call_of_shape(family, ELEMENT_C, 2 * sizes[0], 2 * sizes[1], 2 * sizes[2]);
        const struct processor *processor = round % 2 ? cpu : gpu;
        assert_true(kernel_seconds(processor, &small) > 0);
        assert_true(kernel_seconds(processor, &large) >= kernel_seconds(processor, &small));
    }
}

/* A CPU that is quite unlike the built-in one: slow to start its threads, and poor at short sums. */
static double odd_cpu_seconds(double m, double n, double k)
{
    return 40e-6 + 2 * (m + 50) * (n + 20) * (k + 90) / 300e9 + 8 * (m * k + k * n + m * n) / 25e9;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

TEST(unseen_shapes_are_predicted_from_a_grid_with_holes)
{
    static const double axis[] = {16, 64, 160, 400, 1040, 4000, 16000};
    struct sample_list samples = {0};
    for (int i = 0; i < 7 * 7 * 7; i++) {
        double m = axis[i % 7], n = axis[i / 7 % 7], k = axis[i / 49];
        struct sample sample = {"dgemm", {m, n, k}, 2 * m * n * k, odd_cpu_seconds(m, n, k)};
        if (sample.seconds < 0.02)
            assert_true(sample_list_add(&samples, &sample));
    }
    build(1, 16, false);
    assert_true(measured_attach(&machine.host.processor, samples.items, samples.count));

    enum { SHAPES = 501 };
    double errors[SHAPES];
    struct rng rng = {2};
    for (int i = 0; i < SHAPES; i++) {
        double size[SAMPLE_SIZES];
        for (int d = 0; d < SAMPLE_SIZES; d++)
            size[d] = floor(exp2((double)random_between(&rng, 450, 1350) / 100));
        struct call call = kernel_of_sizes(FAMILY_GEMM, ELEMENT_D, size);
        errors[i] = fabs(kernel_seconds(cpu, &call) / odd_cpu_seconds(size[0], size[1], size[2]) - 1);
    }
    qsort(errors, SHAPES, sizeof *errors, ascending);
    assert_true(errors[SHAPES / 2] < 0.05);
    assert_true(errors[SHAPES * 9 / 10] < 0.25);
    machine_detach(&machine);
    free(samples.items);
}

TEST(gemmt_is_predicted_from_the_samples_of_syrk)
{
    build(1, 16, false);
    const struct sample sample = {"dsyrk", {2000, 1000}, 4e9, 7};
    assert_true(measured_attach(&machine.host.processor, &sample, 1));
    for (enum family family = FAMILY_GEMMT; family <= FAMILY_GEMMTR; family++)
        assert_near(rate(cpu, family, 2000, 2000, 1000), 4e9 / 7, 0.05);
    machine_detach(&machine);
}

TEST(named_routines_interpolate_and_keep_their_rate_beyond_the_ends)
{
    const struct sample samples[] = {{"solve", {100}, 1e6, 4e-3}, {"solve", {400}, 64e6, 16e-3}};
    struct processor processor = {0};
    assert_true(measured_seconds(&processor, "solve", samples[0].size, 1e6) == 0);
    assert_true(measured_attach(&processor, samples, 2));
    assert_true(measured_seconds(&processor, "other", samples[0].size, 1e6) == 0);
    assert_near(measured_seconds(&processor, "solve", (double[SAMPLE_SIZES]){200}, 8e6), 8e-3, 1e-4);
    assert_near(measured_seconds(&processor, "solve", (double[SAMPLE_SIZES]){800}, 512e6), 128e-3, 1e-4);
    assert_near(measured_seconds(&processor, "solve", (double[SAMPLE_SIZES]){10}, 1e3), 4e-6, 1e-4);
    measured_detach(&processor);
}

struct script {
    const double *seconds;
    int length, calls;
};

static double scripted_trial(void *context)
{
    struct script *script = context;
    return script->seconds[script->calls++ % script->length];
}

TEST(sampling_stops_at_the_confidence_bound)
{
    struct script steady = {(double[]){9, 1, 1.01, 0.99}, 4, 0};
    struct timing timing = bench_sample(scripted_trial, &steady, 1e6);
    assert_int_equal(timing.trials, 3);
    assert_near(timing.seconds, 1, 1e-12);
    assert_near(timing.margin, 4.303 * 0.01 / sqrt(3), 1e-3);

    struct script noisy = {(double[]){1, 1.2}, 2, 0};
    timing = bench_sample(scripted_trial, &noisy, 1e6);
    assert_in_range(timing.trials, 12, 20);
    assert_true(timing.margin <= 0.05);

    assert_int_equal(bench_sample(scripted_trial, &noisy, 0).trials, 1);
    struct script failing = {(double[]){1, 1, -1}, 3, 0};
    assert_true(bench_sample(scripted_trial, &failing, 1e6).seconds == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_agrees_with_libm),
        cmocka_unit_test(builtin_figures_are_near_those_of_such_a_host),
        cmocka_unit_test(a_gaming_card_is_slow_in_double_precision),
        cmocka_unit_test(skinny_kernels_are_bound_by_memory),
        cmocka_unit_test(a_simulated_host_feeds_its_gpus_and_peers_follow_the_properties),
        cmocka_unit_test(more_work_never_takes_less_time),
        cmocka_unit_test(unseen_shapes_are_predicted_from_a_grid_with_holes),
        cmocka_unit_test(gemmt_is_predicted_from_the_samples_of_syrk),
        cmocka_unit_test(named_routines_interpolate_and_keep_their_rate_beyond_the_ends),
        cmocka_unit_test(sampling_stops_at_the_confidence_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
