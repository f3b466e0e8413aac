/* When emulated double precision is used, and what the planner makes of it. All times are predictions. */
#include "dispatch/graph/term.h"
#include "dispatch/level3/plan/plan.h"
#include "perfdb/builtin/builtin.h"
#include "perfdb/model/emulation.h"
#include "perfdb/model/measured.h"
#include "tests/support/check.h"

#include <stdio.h>

enum { SIDES = 4 };

/* `gains` are native over emulated time at sides of 256 to 2048. An error of 0 was not measured. */
static int64_t verdict(const double real_gains[SIDES], const double complex_gains[SIDES], double error)
{
    struct sample samples[4 * SIDES + 1] = {[4 * SIDES] = {EMULATION_ERROR_SAMPLE, {1}, 1, error}};
    for (int i = 0; i < 4 * SIDES; i++) {
        bool is_complex = i / SIDES / 2, emulated = i / SIDES % 2;
        double gain = (is_complex ? complex_gains : real_gains)[i % SIDES];
        samples[i] = (struct sample){"", {256 << i % SIDES}, 1, emulated ? 1 / gain : 1};
        snprintf(samples[i].name, sizeof samples[i].name, "%s",
                 emulation_sample(is_complex ? ELEMENT_Z : ELEMENT_D, emulated));
    }
    struct processor gpu = {0};
    assert_true(measured_attach(&gpu, samples, 4 * SIDES + (error > 0)));
    int64_t side = emulation_pays_from(&gpu);
    measured_detach(&gpu);
    return side;
}

TEST(emulation_must_be_both_quicker_and_as_accurate)
{
    const double quick[] = {2, 4, 8, 9}, late[] = {0.3, 1.1, 5, 9}, fading[] = {2, 2, 2, 0.9};
    assert_int_equal(emulation_pays_from(&(struct processor){0}), 0);
    assert_int_equal(verdict(quick, quick, 0.5), 256);
    assert_int_equal(verdict(late, quick, 0.5), 1024);
    assert_int_equal(verdict(quick, late, 0.5), 1024);
    assert_int_equal(verdict(fading, quick, 0.5), 0);
    assert_int_equal(verdict(quick, quick, 1.5), 0);
    assert_int_equal(verdict(quick, quick, 0), 0);
}

struct prediction {
    double seconds, emulated_share;
};

/* On a card like an RTX 5080. */
static struct prediction predict(const struct call *call, int64_t emulated_from)
{
    static struct machine machine;
    const struct device_properties card = {.major = 12,
                                           .multiprocessors = 84,
                                           .clock_hz = 2.6e9,
                                           .single_to_double_ratio = 64,
                                           .memory_bytes = (size_t)16 << 30,
                                           .memory_bandwidth = 960e9,
                                           .link_bandwidth = 32e9};
    machine_builtin(&machine, &(struct cpu_properties){"Desktop", 16, 2, 4, 4, 4e9}, 16, 16, &card, 1);
    machine.gpus[0].processor.emulated_from = emulated_from;
    struct plan plan;
    plan_call(call, &machine, &(struct budget){.memory = {(size_t)9 << 30}, .force_gpu = true}, &plan);
    struct prediction prediction = {plan.gpu.predicted.seconds, 0};
    for (const struct node *node = plan.graph.nodes; node < plan.graph.nodes + plan.graph.node_count;
         node++) {
        if (node->kind != NODE_KERNEL)
            continue;
        struct call kernel = term_product(call, &node->kernel.term).kernel;
        if (kernel_is_emulated(&kernel, emulated_from))
            prediction.emulated_share += call_flops(&kernel) / call_flops(call);
    }
    plan_free(&plan);
    return prediction;
}

TEST(the_bulk_of_every_routine_goes_through_gemm)
{
    const enum family families[] = {FAMILY_GEMM,  FAMILY_SYMM, FAMILY_SYRK,
                                    FAMILY_SYR2K, FAMILY_TRMM, FAMILY_TRSM};
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        struct call call = call_of_shape(families[i], ELEMENT_D, 16384, 16384, 16384);
        struct prediction native = predict(&call, 0), emulated = predict(&call, 512);
        print_message("%s: %.0f%% emulated, %.1f times quicker\n", routine_name(call.family, call.element),
                      100 * emulated.emulated_share, native.seconds / emulated.seconds);
        assert_true(native.emulated_share == 0 && emulated.emulated_share > 0.9);
        assert_true(native.seconds > 4 * emulated.seconds);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(emulation_must_be_both_quicker_and_as_accurate),
        cmocka_unit_test(the_bulk_of_every_routine_goes_through_gemm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
