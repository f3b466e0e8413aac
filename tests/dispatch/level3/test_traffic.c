/* What crosses the links and how much memory is held, as the simulated device counts it. */
#include "dispatch/route/gpus.h"
#include "tests/dispatch/level3/rig.h"

#include <stdlib.h>
#include <unistd.h>

enum { TILE = 8, ORDER = 5 * TILE };

static struct sim_counters traffic_of(struct rng *rng, struct call shape)
{
    simulator()->reset_counters();
    solve_shape(rng, shape, ROUTE_GPU);
    return simulator()->counters();
}

/* Of a triangle, the tiles on the diagonal may move whole. */
static double operand_bytes(const struct call *call, enum operand operand)
{
    struct region extent = call_extent(call, operand);
    bool triangle =
        call->uplo && operand == (family_has_triangular_output(call->family) ? OPERAND_C : OPERAND_A);
    int64_t elements = triangle ? extent.rows * (extent.rows + TILE) / 2 : extent.rows * extent.cols;
    return (double)elements * (double)element_size(call->element);
}

static void each_needed_tile_leaves_the_host_once(int variant)
{
    struct rng rng =
        rig_set_up((struct rig){.devices = 1 << variant, .tile = TILE, .seed = (uint64_t)variant});
    for (int index = 0; index < 2 * ROUTINE_COUNT; index++) {
        struct call call = random_call(&rng, routine_at(index), ORDER, ORDER - TILE, ORDER + 3);
        struct sim_counters traffic = traffic_of(&rng, call);
        double output = operand_bytes(&call, OPERAND_C);
        double needed = operand_bytes(&call, OPERAND_A) + operand_bytes(&call, OPERAND_B) +
                        (call_reads_output(&call) ? output : 0);
        if ((double)traffic.bytes_up > needed || (double)traffic.bytes_down > output)
            call_print(stderr, &call);
        REQUIRE_THAT(traffic.bytes_up, <=, needed);
        REQUIRE_THAT(traffic.bytes_down, <=, output);
    }
}

static void memory_stays_within_the_factor(int variant)
{
    enum { CARD = 1 << 20, PERCENT = 3 };
    int devices = 1 << variant;
    struct rng rng = rig_set_up((struct rig){.devices = devices, .tile = TILE, .memory_bytes = CARD});
    set_number("ULMS_GPU_MEMORY_FACTOR", PERCENT);
    for (int index = 0; index < ROUTINE_COUNT; index += divisor()) {
        struct sim_counters traffic = traffic_of(&rng, random_call(&rng, routine_at(index), 70, 61, 66));
        for (int card = 0; card < devices; card++)
            REQUIRE_THAT(traffic.peak_device_bytes[card], <=, CARD * PERCENT / 100.0);
    }
}

static void pinned_memory_is_bounded_whatever_the_size_and_threads(int variant)
{
    (void)variant;
    struct rng rng = rig_set_up((struct rig){.threads = 256});
    struct routine dgemm = {FAMILY_GEMM, ELEMENT_D};
    uint64_t pinned = traffic_of(&rng, random_call(&rng, dgemm, 2, 2, 2)).peak_pinned_bytes;
    REQUIRE(pinned > 0 && pinned < 256 << 20);
    REQUIRE_THAT(traffic_of(&rng, random_call(&rng, dgemm, 1500, 1100, 1)).peak_pinned_bytes, ==, pinned);
}

static void a_nearly_full_card_gets_small_tiles_and_a_full_one_no_work(int variant)
{
    struct rng rng = rig_set_up((struct rig){.seed = (uint64_t)variant});
    struct sim_config config = simulator()->config();
    static const size_t free_bytes[] = {100, 200 << 10, 100, 1 << 30};
    for (size_t i = 0; i < LENGTH(free_bytes); i++) {
        config.taken_bytes = config.memory_bytes - free_bytes[i];
        simulator()->configure(&config);
        engine_release_memory();
        solve_shape(&rng, random_call(&rng, (struct routine){FAMILY_GEMM, ELEMENT_D}, 170, 160, 150),
                    free_bytes[i] > 100 ? ROUTE_GPU : ROUTE_CPU);
    }
}

static void pinned_operands_get_a_layout_of_their_own(int variant)
{
    struct rng rng = rig_set_up((struct rig){.threads = 16, .seed = (uint64_t)variant});
    struct problem problem = problem_create(&rng, call_of_shape(FAMILY_GEMM, ELEMENT_Z, 20000, 1, 300));
    struct call elsewhere = problem.call;
    elsewhere.operands[OPERAND_C].data = map_pages(problem.bytes[OPERAND_C]);
    REQUIRE(run_call(&elsewhere) == ROUTE_GPU);
    uint64_t pageable_kernels = simulator()->counters().kernels[0];
    adopt_operands(&problem, MEMORY_PINNED);
    simulator()->reset_counters();
    solve(&problem, ROUTE_GPU);
    REQUIRE_THAT(simulator()->counters().kernels[0], !=, pageable_kernels);
    problem_free(&problem);
}

static void idle_memory_is_given_back(int variant)
{
    struct rng rng = rig_set_up((struct rig){.seed = (uint64_t)variant});
    struct call shape = random_call(&rng, routine_at(0), 30, 30, 30);
    REQUIRE(traffic_of(&rng, shape).peak_device_bytes[0] > 0);
    while (simulator()->counters().device_bytes[0] > 0)
        usleep(20000);
    solve_shape(&rng, shape, ROUTE_GPU);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(each_needed_tile_leaves_the_host_once, 4, 0),
        CASE(memory_stays_within_the_factor, 4, 0),
        CASE(pinned_memory_is_bounded_whatever_the_size_and_threads, 1, 0),
        CASE(a_nearly_full_card_gets_small_tiles_and_a_full_one_no_work, 1, 0),
        CASE(pinned_operands_get_a_layout_of_their_own, 1, 0),
        CASE(idle_memory_is_given_back, 1, 0),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
