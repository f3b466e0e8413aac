/* Calls that the CPU and the devices share. The machine's model is bent so that small calls qualify. */
#include "dispatch/level3/head_start.h"
#include "dispatch/route/gpus.h"
#include "dispatch/route/routing.h"
#include "tests/dispatch/level3/rig.h"
#include "tests/support/reference.h"

#include <fenv.h>
#include <stdlib.h>

/* A process that lost a kernel in more than a few calls would give up its GPUs. */
enum { SMALLEST_ORDER = 130, SHARING_VARIANTS = 8 };

static void set_speed(struct processor *processor, double flops)
{
    for (enum element element = 0; element < ELEMENT_COUNT; element++)
        processor->flops[element] = flops;
}

/* Odd variants lose a kernel in every call. */
static void the_cpu_computes_a_share(int variant)
{
    setenv("ULMS_REPRODUCIBLE", "on", 1);
    setenv("ULMS_LOG_LEVEL", "error", 0);
    struct rng rng = rig_set_up((struct rig){
        .devices = 1 + variant / 2 % 2, .tile = 32, .automatic = true, .seed = (uint64_t)variant});
    const char *reason = NULL;
    struct machine *machine = (struct machine *)known_machine(&reason);
    set_speed(&machine->host.processor, 1e6);

    for (int index = variant; index < ROUTINE_COUNT; index += SHARING_VARIANTS * divisor()) {
        /* The model finds gemm's kernels quicker on such small tiles, and gemmt has no others. */
        for (int gpu = 0; gpu < machine->gpu_count; gpu++)
            set_speed(&machine->gpus[gpu].processor, family_is_gemmt(routine_at(index).family) ? 3e6 : 4e6);
        int64_t order = random_between(&rng, SMALLEST_ORDER, SMALLEST_ORDER + 9);
        simulator()->reset_counters();
        simulator()->set_fault((struct sim_fault){
            SIM_KERNEL, variant % 2 ? (uint64_t)random_between(&rng, 1, 12) : 0, false, true});
        solve_shape(&rng, random_call(&rng, routine_at(index), order, SMALLEST_ORDER, order), ROUTE_HYBRID);
        struct sim_counters counters = simulator()->counters();
        REQUIRE(counters.operations[SIM_KERNEL] > 0 && counters.faults == (uint64_t)variant % 2);
    }
}

static int slabs;

static void compute_slab(struct cpu_blas *cpu, const struct call *part)
{
    (void)cpu;
    reference_compute(part);
    slabs++;
    REQUIRE(started_engine());
}

/* The engine is ready by the end of the slab. */
static void the_cpu_works_while_the_gpu_starts(int variant)
{
    enum { LONG = 700 };
    struct rng rng = rig_set_up((struct rig){.seed = (uint64_t)variant});
    struct routine routine = routine_at(variant);
    struct call shape;
    do {
        int64_t sizes[] = {5, 6, 7};
        sizes[random_between(&rng, 0, 2)] = LONG;
        shape = random_call(&rng, routine, sizes[0], sizes[1], sizes[2]);
    } while (shape.m + shape.n + shape.k < LONG || shape.m + shape.n + shape.k > 2 * LONG);
    struct problem problem = problem_create(&rng, shape);

    static const struct machine machine = {.host.cold_start = 1};
    struct call rest = problem.call;
    REQUIRE(head_start(&rest,
                       &(struct operation){.platform = process_router()->platform,
                                           .routing = &(struct routing){.router = process_router()},
                                           .terms.cpu_seconds = 1},
                       &machine, &(struct cpu_blas){.compute = compute_slab}) == HEAD_START_PART);
    REQUIRE(slabs == 1 && call_flops(&rest) < call_flops(&shape));
    REQUIRE(run_call(&rest) == ROUTE_GPU && problem_solved(&problem));
    problem_free(&problem);
}

static void directed_rounding_stays_on_the_cpu(int variant)
{
    setenv("ULMS_REPRODUCIBLE", "on", 1);
    struct rng rng = rig_set_up((struct rig){.automatic = true, .seed = (uint64_t)variant});
    const char *reason = NULL;
    set_speed(&((struct machine *)known_machine(&reason))->host.processor, 1e6);
    struct call shape = call_of_shape(FAMILY_GEMM, ELEMENT_D, SMALLEST_ORDER, SMALLEST_ORDER, SMALLEST_ORDER);
    solve_shape(&rng, shape, ROUTE_GPU);
    fesetround(FE_UPWARD);
    solve_shape(&rng, shape, ROUTE_CPU);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(the_cpu_computes_a_share, SHARING_VARIANTS, 0),
        CASE(the_cpu_works_while_the_gpu_starts, 2 * ROUTINE_COUNT, 0),
        CASE(directed_rounding_stays_on_the_cpu, 1, 0),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
