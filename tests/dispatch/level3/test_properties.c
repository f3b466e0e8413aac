/* Seeded random calls of all level-3 routines. The variant is the seed. */
#include "tests/dispatch/level3/rig.h"

#include <stdlib.h>

static struct rig random_rig(int variant)
{
    static const int device_counts[] = {1, 2, 3, 4, 8};
    struct rng rng = {(uint64_t)variant};
    return (struct rig){.devices = device_counts[variant % 5],
                        .no_peers = variant / 5 % 2,
                        .threads = (int)random_between(&rng, 1, 4),
                        .seed = (uint64_t)variant};
}

static void solve_every_routine(struct rng *rng, int rounds, int64_t largest)
{
    for (int index = 0; index < repetitions(rounds) * ROUTINE_COUNT; index++)
        solve_shape(rng, random_call_up_to(rng, routine_at(index), largest), ROUTE_GPU);
}

static void check_devices(struct rig rig, bool all_work)
{
    if (real_devices())
        return;
    struct sim_counters counters = simulator()->counters();
    REQUIRE_THAT(counters.pending, ==, 0);
    /* Without links, partial sums still travel between cards, through the host. */
    REQUIRE(rig.no_peers || counters.bytes_unlinked == 0);
    REQUIRE(!all_work || rig.no_peers || (counters.bytes_peer > 0) == (rig.devices > 1));
    for (int card = 0; all_work && card < rig.devices; card++)
        REQUIRE_THAT(counters.kernels[card], >, 0);
}

static void forced_tiles(int variant)
{
    static const int64_t tiles[] = {5, 16, 1, 2, 3, 8, 11};
    struct rig rig = random_rig(variant);
    rig.tile = tiles[variant % (int)LENGTH(tiles)];
    struct rng rng = rig_set_up(rig);
    solve_every_routine(&rng, real_devices() ? 10 : 3, 6 * rig.tile);
    check_devices(rig, true);
}

static void tiles_stream_through_little_memory(int variant)
{
    struct rig rig = random_rig(variant);
    rig.tile = 8;
    rig.memory_bytes = (size_t)(12 + variant % 7 * 4) << 10;
    struct rng rng = rig_set_up(rig);
    solve_every_routine(&rng, real_devices() ? 4 : 2, 60);
    check_devices(rig, true);
}

static void planned_tiles_under_a_changing_budget(int variant)
{
    struct rig rig = random_rig(variant);
    rig.memory_bytes = 1 << 20;
    struct rng rng = rig_set_up(rig);
    struct sim_config config = simulator()->config();
    for (int index = 0; index < repetitions(1) * ROUTINE_COUNT; index++) {
        config.seed = random_bits(&rng);
        config.taken_bytes = (size_t)random_between(&rng, 0, 800 << 10);
        simulator()->configure(&config);
        solve_shape(&rng, random_call_up_to(&rng, routine_at(index), 150), ROUTE_GPU);
    }
    check_devices(rig, false);
}

static void planned_tiles(int variant)
{
    struct rig rig = random_rig(variant);
    struct rng rng = rig_set_up(rig);
    solve_every_routine(&rng, 2, real_devices() ? 500 : 60);
    check_devices(rig, false);
}

/* Tiles of several staging pieces, and columns longer than a piece. */
static void long_thin_calls(int variant)
{
    static const int64_t shapes[][3] = {{140000, 2, 3}, {3, 140000, 2}, {2, 3, 140000}};
    struct rig rig = random_rig(variant);
    struct rng rng = rig_set_up(rig);
    for (size_t i = 0; i < LENGTH(shapes); i++)
        solve_shape(&rng,
                    random_call(&rng, (struct routine){FAMILY_GEMM, ELEMENT_Z}, shapes[i][0], shapes[i][1],
                                shapes[i][2]),
                    ROUTE_GPU);
    solve_shape(&rng, random_call(&rng, (struct routine){FAMILY_HER2K, ELEMENT_Z}, 600, 600, 2), ROUTE_GPU);
    solve_shape(&rng, random_call(&rng, (struct routine){FAMILY_HERK, ELEMENT_Z}, 5, 5, 70000), ROUTE_GPU);
    check_devices(rig, false);
}

static void with_a_check_after_every_operation(int variant)
{
    setenv("ULMS_SYNC", "on", 1);
    struct rig rig = random_rig(variant);
    rig.tile = 6;
    struct rng rng = rig_set_up(rig);
    solve_every_routine(&rng, 1, 20);
    check_devices(rig, false);
}

/* Rounding shows the order of summation, which must not follow the order of operations. */
static void reproducible_reruns_agree_to_the_bit(int variant)
{
    setenv("ULMS_REPRODUCIBLE", "on", 1);
    struct rng rng =
        rig_set_up((struct rig){.devices = 3, .tile = 5, .threads = 3, .seed = (uint64_t)variant});
    for (int index = 0; index < ROUTINE_COUNT; index++) {
        struct call shape = random_call(&rng, routine_at(index), 9, 14, 47), rerun;
        shape.alpha.real = 0.3;
        struct problem problem = problem_create(&rng, shape);
        size_t bytes = problem.bytes[OPERAND_C];
        rerun = problem.call;
        rerun.operands[OPERAND_C].data =
            memcpy(problem.expected[OPERAND_C], problem.call.operands[OPERAND_C].data, bytes);
        REQUIRE(run_call(&problem.call) == ROUTE_GPU && run_call(&rerun) == ROUTE_GPU);
        REQUIRE(memcmp(problem.call.operands[OPERAND_C].data, rerun.operands[OPERAND_C].data, bytes) == 0);
        problem_free(&problem);
    }
}

static void one_of_many_processes(int seed)
{
    struct rng rng = rig_set_up((struct rig){.tile = 24, .seed = (uint64_t)seed});
    solve_every_routine(&rng, 1, 70);
}

/* Only real processes share a card; simulated ones have one each. */
static void eight_processes_at_once(int variant)
{
    pid_t children[8];
    for (int i = 0; i < 8; i++)
        children[i] = child_start(one_of_many_processes, 8 * variant + i);
    for (int i = 0; i < 8; i++)
        REQUIRE(child_passed(children[i]));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(forced_tiles, 20, 2),
        CASE(tiles_stream_through_little_memory, 10, 1),
        CASE(planned_tiles_under_a_changing_budget, 4, 0),
        CASE(planned_tiles, 5, 1),
        CASE(long_thin_calls, 4, 1),
        CASE(with_a_check_after_every_operation, 2, 0),
        CASE(reproducible_reruns_agree_to_the_bit, 1, 1),
        CASE(eight_processes_at_once, 0, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
