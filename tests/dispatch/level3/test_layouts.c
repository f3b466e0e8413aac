/* Small calls on layouts drawn at random. The planner chooses oblong tiles, corners, grids and partial
 * sums only for calls far too large to check. */
#include "dispatch/level3/offload.h"
#include "dispatch/level3/plan/schedule.h"
#include "dispatch/level3/plan/tiling.h"
#include "dispatch/route/gpus.h"
#include "tests/dispatch/level3/rig.h"
#include "tests/support/reference.h"

#include <stdlib.h>

static struct layout random_layout(struct rng *rng, const struct call *call, int gpu_count)
{
    struct layout layout = {.gpu_count = (int)random_between(rng, 1, gpu_count),
                            .corner = (int)random_between(rng, 1, 6)};
    layout.tile_m = random_between(rng, 3, 12);
    layout.tile_n = family_has_triangular_output(call->family) ? layout.tile_m : random_between(rng, 3, 12);
    layout.tile_k = !call->side         ? random_between(rng, 3, 12)
                    : call->side == 'L' ? layout.tile_m
                                        : layout.tile_n;
    int first = (int)random_between(rng, 0, gpu_count - 1);
    for (int i = 0; i < layout.gpu_count; i++)
        layout.gpus[i] = (first + i) % gpu_count;
    do
        layout.grid_columns = (int)random_between(rng, 1, layout.gpu_count);
    while (layout.gpu_count % layout.grid_columns != 0);
    if (family_is_in_place(call->family))
        layout.grid_columns = layout.gpu_count;
    layout.split_k = layout.gpu_count > 1 && !call->side &&
                     divide_up(call->k, layout.tile_k) >= layout.gpu_count && random_one_in(rng, 2);
    return layout;
}

/* Unequal speeds and budgets, and links between some pairs only. */
static void vary_machine(struct rng *rng, enum element element, struct machine *machine,
                         struct budget *budget)
{
    for (int gpu = 0; gpu < machine->gpu_count; gpu++) {
        machine->gpus[gpu].processor.latency = 1e-5 * (double)random_between(rng, 1, 4);
        budget->memory[gpu] =
            (size_t)random_between(rng, 1, random_one_in(rng, 4) ? 100 : 8) * 512 * element_size(element);
        for (int peer = 0; peer < machine->gpu_count; peer++)
            machine->gpus[gpu].peers[peer].bandwidth = 1e11 * (double)random_between(rng, 0, 2);
    }
}

static int parts_on_cpu;

static void compute(struct cpu_blas *cpu, const struct call *part)
{
    (void)cpu;
    reference_compute(part);
    parts_on_cpu++;
}

/* False if the layout does not fit the budget. */
static bool solve_on_random_layout(struct rng *rng, struct routine routine, struct machine *machine,
                                   struct sim_fault fault)
{
    struct call shape = random_call_up_to(rng, routine, 40);
    struct budget budget = {0};
    vary_machine(rng, shape.element, machine, &budget);
    struct plan plan = {.route = ROUTE_GPU, .gpu.layout = random_layout(rng, &shape, machine->gpu_count)};
    bool fits = schedule(&shape, machine, &budget, &plan.gpu.layout, &plan.graph);
    if (fits) {
        for (int gpu = 0; gpu < machine->gpu_count; gpu++)
            REQUIRE_THAT(plan.graph.arena_bytes[gpu], <=, budget.memory[gpu]);
        struct problem problem = problem_create(rng, shape);
        struct operation operation = {.outcome.routine = routine_name(shape.family, shape.element)};
        parts_on_cpu = 0;
        simulator()->reset_counters();
        simulator()->set_fault(fault);
        REQUIRE(
            offload(&(struct planned_call){&problem.call, &plan, machine, budget.placements, &operation.terms,
                                           &operation.reuse, &(struct cpu_blas){.compute = compute}},
                    &operation));
        REQUIRE(problem_solved(&problem));
        REQUIRE(operation.outcome.recovered == (simulator()->counters().faults > 0) &&
                (operation.outcome.recovered || !parts_on_cpu));
        problem_free(&problem);
        /* New arenas hold NaN, and have no room for a tile that strays. */
        engine_release_memory();
    }
    plan_free(&plan);
    return fits;
}

static struct sim_fault random_fault(struct rng *rng)
{
    static const enum sim_operation operations[] = {SIM_COPY, SIM_KERNEL, SIM_QUERY, SIM_RECORD};
    struct sim_fault fault = {.operation = operations[random_between(rng, 0, LENGTH(operations) - 1)]};
    fault.nth = (uint64_t)random_between(rng, 1, 120);
    fault.deferred = fault.operation >= SIM_COPY && random_one_in(rng, 2);
    return fault;
}

static void any_layout_is_exact(int variant)
{
    setenv("ULMS_LOG_LEVEL", "error", 0);
    struct rng rng = rig_set_up(
        (struct rig){.devices = 1 << variant % 4, .threads = 1 + variant % 3, .seed = (uint64_t)variant});
    const char *reason = NULL;
    static struct machine machine;
    REQUIRE(started_engine());
    machine = *known_machine(&reason);
    for (int index = 0; index < repetitions(real_devices() ? 4 : 12) * ROUTINE_COUNT;) {
        /* Pieces of a column or two, so that a failure leaves tiles half written. */
        machine.host.piece_bytes = (size_t)random_between(&rng, 64, 1024);
        /* Calls without a fault come often enough that the engine never gives the devices up. */
        struct sim_fault fault = index % 5 > 1 ? random_fault(&rng) : (struct sim_fault){0};
        index += solve_on_random_layout(&rng, routine_at(index), &machine, fault);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(any_layout_is_exact, 12, 1)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
