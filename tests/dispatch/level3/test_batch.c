/* Batches of products: results, routes, traffic, flags and failures. */
#include "dispatch/level3/batched.h"
#include "dispatch/level3/plan/batch_plan.h"
#include "dispatch/route/gpus.h"
#include "perfdb/builtin/builtin.h"
#include "tests/dispatch/level3/rig.h"
#include "tests/support/reference.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_PRODUCTS = 24 };

struct test_batch {
    struct batched_call call;
    struct problem problems[MOST_PRODUCTS];
    struct call products[MOST_PRODUCTS]; /* the problems' calls, but for the operands that they share */
    enum route route;
};

static void visit(const struct batched_call *call, product_visitor *visitor, void *context)
{
    for (int i = 0; i < call->count; i++)
        visitor(context, &((const struct test_batch *)call)->products[i]);
}

static void forward(struct cpu_blas *cpu)
{
    struct test_batch *batch = (struct test_batch *)cpu;
    REQUIRE(batch->route == ROUTE_GPU);
    batch->route = ROUTE_CPU;
    for (int i = 0; i < batch->call.count; i++)
        reference_compute(&batch->products[i]);
}

static void compute(struct cpu_blas *cpu, const struct call *part)
{
    ((struct test_batch *)cpu)->route = ROUTE_HYBRID;
    reference_compute(part);
}

static void add(struct test_batch *batch, struct rng *rng, struct call shape)
{
    batch->problems[batch->call.count] = problem_create(rng, shape);
    batch->products[batch->call.count] = batch->problems[batch->call.count].call;
    batch->call.count++;
}

/* The latest product takes the operand from an earlier one of its shape. */
static void share(struct test_batch *batch, int earlier, enum operand operand)
{
    struct problem *problem = &batch->problems[batch->call.count - 1];
    struct matrix shared = batch->products[earlier].operands[operand];
    memcpy(problem->call.operands[operand].data, shared.data, problem->bytes[operand]);
    problem_expect(problem);
    batch->products[batch->call.count - 1].operands[operand] = shared;
}

static enum route run(struct test_batch *batch)
{
    static const char library = 0;
    const struct call *first = batch->products;
    batch->call = (struct batched_call){{&library, forward, .compute = compute},
                                        "gemm_batch",
                                        batch->call.count,
                                        (uint64_t)(first->m * first->n * first->k),
                                        visit};
    batch->route = ROUTE_GPU;
    dispatch_batch(&batch->call);
    return batch->route;
}

static void check_and_free(struct test_batch *batch)
{
    for (int i = 0; i < batch->call.count; i++) {
        REQUIRE(problem_solved(&batch->problems[i]));
        problem_free(&batch->problems[i]);
    }
    batch->call.count = 0;
}

/* Groups of different shapes, some void or empty, whose products share operands at random. */
static void fill_at_random(struct test_batch *batch, struct rng *rng, int64_t largest)
{
    struct routine gemm = {FAMILY_GEMM, (enum element)random_between(rng, ELEMENT_S, ELEMENT_Z)};
    for (int64_t group = 0, groups = random_between(rng, 1, 4); group < groups; group++) {
        struct call shape = random_call_up_to(rng, gemm, largest);
        int64_t oddity = group ? random_between(rng, 0, 9) : -1;
        shape.alpha = oddity == 0 ? (struct scalar){0, 0} : shape.alpha;
        shape.k = oddity == 1 ? 0 : shape.k;
        shape.n = oddity == 2 ? 0 : shape.n;
        int first = (int)batch->call.count;
        for (int64_t i = 0, size = random_between(rng, 1, 6); i < size; i++) {
            add(batch, rng, shape);
            for (enum operand operand = 0; i && operand < OPERAND_C; operand++)
                if (random_between(rng, 0, 1))
                    share(batch, first + (int)random_between(rng, 0, i - 1), operand);
        }
    }
}

static void random_batches_are_exact(int variant)
{
    static const struct rig rigs[] = {{.tile = 7},
                                      {.devices = 3},
                                      {.devices = 2, .tile = 9, .no_peers = true},
                                      {.devices = 3, .tile = 8, .memory_bytes = 8 << 10},
                                      {.memory_bytes = 16 << 10}};
    struct rig rig = rigs[variant];
    rig.seed = (uint64_t)variant;
    struct rng rng = rig_set_up(rig);
    static struct test_batch batch;
    for (int i = 0; i < repetitions(25); i++) {
        fill_at_random(&batch, &rng, 24);
        REQUIRE_THAT(run(&batch), ==, ROUTE_GPU);
        check_and_free(&batch);
    }
}

static void add_sharing_a(struct test_batch *batch, struct rng *rng, struct call shape, int count)
{
    for (int i = 0; i < count; i++) {
        add(batch, rng, shape);
        if (i)
            share(batch, 0, OPERAND_A);
    }
}

static void a_shared_operand_moves_once(int devices_less_one)
{
    int devices = devices_less_one + 1;
    struct rng rng = rig_set_up((struct rig){.devices = devices, .tile = 16});
    static struct test_batch batch;
    add_sharing_a(&batch, &rng, call_of_shape(FAMILY_GEMM, ELEMENT_D, 32, 8, 48), 12);
    REQUIRE_THAT(run(&batch), ==, ROUTE_GPU);
    check_and_free(&batch);
    struct sim_counters counters = simulator()->counters();
    REQUIRE_THAT(counters.bytes_up, ==, (32 * 48 + 12 * 48 * 8) * sizeof(double));
    REQUIRE_THAT(counters.bytes_down, ==, sizeof(double) * 12 * 32 * 8);
    for (int gpu = 0; gpu < devices; gpu++)
        REQUIRE_THAT(counters.kernels[gpu] * devices, ==, 12 * 2 * 3);
}

static void overlaps_stay_on_the_cpu(int variant)
{
    (void)variant;
    rig_set_up((struct rig){0});
    static double memory[5][8 * 8];
    static const struct {
        double *second_input, *second_output;
        enum route route;
    } layouts[] = {{memory[0], memory[2] + 4, ROUTE_GPU}, /* interleaved with the first output */
                   {memory[0], memory[2] + 3, ROUTE_CPU},
                   {memory[0], memory[2], ROUTE_CPU},
                   {memory[2], memory[3], ROUTE_CPU},
                   {memory[4], memory[0] + 9, ROUTE_CPU}};
    for (size_t i = 0; i < LENGTH(layouts); i++) {
        static struct test_batch batch = {.call.count = 2};
        struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, 4, 4, 4);
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            call.operands[operand] = (struct matrix){memory[operand], 8};
        batch.products[0] = call;
        call.operands[OPERAND_A].data = layouts[i].second_input;
        call.operands[OPERAND_C].data = layouts[i].second_output;
        batch.products[1] = call;
        REQUIRE_THAT(run(&batch), ==, layouts[i].route);
    }
}

static void failures_lose_nothing(int deferred)
{
    struct rng rng = rig_set_up((struct rig){.devices = 2, .tile = 4});
    setenv("ULMS_LOG_LEVEL", "error", 0);
    struct call shape = call_of_shape(FAMILY_GEMM, ELEMENT_D, 7, 3, 6);
    shape.beta.real = 2; /* shows any part that is computed twice */
    static struct test_batch batch;
    int finished_on_cpu = 0;
    for (uint64_t nth = 1, faults = 1; faults; nth++) {
        /* Calls that succeed keep the GPUs from being given up. */
        solve_shape(&rng, shape, ROUTE_GPU);
        solve_shape(&rng, shape, ROUTE_GPU);
        add_sharing_a(&batch, &rng, shape, 4);
        simulator()->reset_counters();
        simulator()->set_fault((struct sim_fault){SIM_ANY, nth, .deferred = deferred});
        enum route route = run(&batch);
        faults = simulator()->counters().faults;
        simulator()->set_fault((struct sim_fault){0});
        check_and_free(&batch);
        REQUIRE(faults || route == ROUTE_GPU);
        finished_on_cpu += route == ROUTE_HYBRID;
    }
    REQUIRE_THAT(finished_on_cpu, >=, 20);
}

static int flags_with(struct rng *rng, double in_shared_a, double in_last_b)
{
    static struct test_batch batch;
    add_sharing_a(&batch, rng, call_of_shape(FAMILY_GEMM, ELEMENT_D, 6, 5, 1), 3);
    for (int i = 0; i < 3; i++)
        for (int col = 0; col < 5; col++)
            ((double *)batch.products[i].operands[OPERAND_B].data)[col] = i == 2 ? in_last_b : 1;
    *(double *)batch.products[0].operands[OPERAND_A].data = in_shared_a;
    feclearexcept(FE_ALL_EXCEPT);
    enum route route = run(&batch);
    int flags = fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT);
    REQUIRE(route == ROUTE_GPU);
    while (batch.call.count)
        problem_free(&batch.problems[--batch.call.count]);
    return flags;
}

static void flags_are_the_cpus(int variant)
{
    (void)variant;
    struct rng rng = rig_set_up((struct rig){0});
    REQUIRE_THAT(flags_with(&rng, 1, 1), ==, 0);
    REQUIRE_THAT(flags_with(&rng, 1e200, 1e200), ==, FE_OVERFLOW);
    REQUIRE_THAT(flags_with(&rng, INFINITY, 1), ==, 0);
    REQUIRE_THAT(flags_with(&rng, NAN, 1), ==, 0);
    REQUIRE_THAT(flags_with(&rng, INFINITY, 0), ==, FE_INVALID);
}

static void operands_of_every_kind_of_memory(int variant)
{
    static const enum memory_kind kinds[] = {MEMORY_PINNED, MEMORY_MANAGED, MEMORY_DEVICE};
    struct rng rng = rig_set_up((struct rig){0});
    watch_allocations(simulator()->locate);
    static struct test_batch batch;
    for (int i = 0; i < 3; i++)
        add(&batch, &rng, random_call(&rng, (struct routine){FAMILY_GEMM, ELEMENT_D}, 9, 8, 7));
    adopt_operands(&batch.problems[1], kinds[variant]);
    REQUIRE_THAT(run(&batch), ==, ROUTE_GPU);
    check_and_free(&batch);
}

static void the_model_decides(int variant)
{
    (void)variant;
    struct cpu_properties cpu = {
        .online = 16, .threads_per_core = 1, .vector_doubles = 8, .operations = 4, .clock_hz = 2e9};
    struct device_properties card = typical_gpu(0);
    struct machine *machine = malloc(sizeof *machine);
    machine_builtin(machine, &cpu, 16, 16, &card, 1);
    static const struct {
        int32_t count;
        int64_t order, k;
        enum route route;
    } cases[] = {{24, 2000, 2000, ROUTE_GPU},
                 {2, 6000, 6000, ROUTE_GPU},
                 {500, 16, 16, ROUTE_CPU},
                 {200, 128, 128, ROUTE_CPU}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct batch batch;
        struct call shape = call_of_shape(FAMILY_GEMM, ELEMENT_S, cases[i].order, cases[i].order, cases[i].k);
        REQUIRE(batch_create(&batch, cases[i].count));
        while (batch.count < cases[i].count)
            batch_add(&batch, &shape);
        struct budget budget = {.memory = {(size_t)8 << 30}};
        struct plan plan;
        plan_batch(&batch, machine, &budget, &plan);
        REQUIRE_THAT(plan.route, ==, cases[i].route);
        /* The formula that decides agrees with the simulated graph, which leaves out the launches that
         * tiny products consist of. */
        double ratio = batch_on_gpus(&batch, machine, &budget).predicted.seconds / plan.gpu.predicted.seconds;
        REQUIRE_THAT(ratio, >, 0.8);
        if (plan.route == ROUTE_GPU)
            REQUIRE_THAT(ratio, <, 1.25);
        plan_free(&plan);
        batch_free(&batch);
    }
    free(machine);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(random_batches_are_exact, 5, 2), CASE(a_shared_operand_moves_once, 3, 0),
        CASE(overlaps_stay_on_the_cpu, 1, 0), CASE(failures_lose_nothing, 2, 0),
        CASE(flags_are_the_cpus, 1, 1),       CASE(operands_of_every_kind_of_memory, 3, 0),
        CASE(the_model_decides, 1, 0),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
