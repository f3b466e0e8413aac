/* The planner's choices on machines made up for the purpose. All times here are predictions. */
#include "dispatch/level3/plan/plan.h"
#include "perfdb/builtin/builtin.h"
#include "tests/dispatch/level3/cases.h"
#include "tests/support/problem.h"

#include <math.h>
#include <sys/resource.h>

static struct machine machine;
static struct budget budget;
static struct plan plan;

static void build_server(int gpu_count, bool peers)
{
    static const struct cpu_properties cpu = {"a server", 64, 1, 8, 4, 2.4e9};
    struct device_properties gpus[MAX_GPUS];
    for (int g = 0; g < gpu_count; g++) {
        gpus[g] = typical_gpu(g);
        gpus[g].simulated = true;
        gpus[g].peer_cards = peers ? ~UINT64_C(0) : 0;
        budget.memory[g] = gpus[g].memory_bytes / 10 * 6;
    }
    machine_builtin(&machine, &cpu, 16, 16, gpus, gpu_count);
}

static void scale_speed(struct processor *processor, double factor)
{
    for (enum element element = 0; element < ELEMENT_COUNT; element++)
        processor->flops[element] *= factor;
}

static void make_plan(struct call call)
{
    plan_free(&plan);
    plan_call(&call, &machine, &budget, &plan);
    const struct graph *graph = &plan.graph;
    for (int g = 0; g < MAX_GPUS; g++)
        REQUIRE_THAT(graph->arena_bytes[g], <=, budget.memory[g]);
    for (int32_t index = 0; index < graph->node_count; index++) {
        const struct node *node = &graph->nodes[index];
        REQUIRE(budget.memory[node->gpu] > 0 && node->start <= node->end);
        for (int32_t i = 0; i < node->dependency_count; i++)
            REQUIRE(graph->dependencies[node->first_dependency + i] < index);
    }
}

static struct call dgemm(int64_t m, int64_t n, int64_t k)
{
    return call_of_shape(FAMILY_GEMM, ELEMENT_D, m, n, k);
}

static struct call cube(enum family family, int64_t order)
{
    return call_of_shape(family, ELEMENT_D, order, order, order);
}

/* Multiply-adds in a gemm's plan. */
static double work_on(int gpu)
{
    double work = 0;
    for (const struct node *node = plan.graph.nodes; node < plan.graph.nodes + plan.graph.node_count;
         node++) {
        const struct term *term = &node->kernel.term;
        if (node->kind == NODE_KERNEL && node->gpu == gpu && !term->join)
            work += (double)term->output.rows * (double)term->output.cols * (double)term->inner.length;
    }
    return work;
}

static void small_and_thin_calls_stay_and_large_ones_go(int variant)
{
    build_server(1 + variant, true);
    make_plan(dgemm(64, 64, 64));
    REQUIRE(plan.route == ROUTE_CPU && plan.reason[0]);
    make_plan(dgemm(20000, 1, 20000));
    REQUIRE(plan.route == ROUTE_CPU);
    for (int index = 0; index < ROUTINE_COUNT; index++) {
        struct call call =
            call_of_shape(routine_at(index).family, routine_at(index).element, 8192, 8192, 8192);
        make_plan(call);
        REQUIRE(plan.route != ROUTE_CPU);
        REQUIRE_THAT(plan.gpu.predicted.seconds, <, plan.cpu.seconds / 2);
    }
    budget = (struct budget){0};
    make_plan(cube(FAMILY_GEMM, 8192));
    REQUIRE(plan.route == ROUTE_CPU && plan.gpu.predicted.seconds == 0);
}

static void a_slow_device_gets_less_work(int variant)
{
    int gpu_count = 2 << variant / 2, slow = variant % gpu_count, fast = (slow + 1) % gpu_count;
    build_server(gpu_count, variant % 2);
    scale_speed(&machine.gpus[slow].processor, 0.5);
    make_plan(cube(FAMILY_GEMM, 65536));
    REQUIRE_THAT(work_on(slow), <, 0.7 * work_on(fast));
    REQUIRE(gpu_count > 2 || work_on(slow) > 0.3 * work_on(fast));
}

static void a_long_inner_dimension_is_split(int peers)
{
    build_server(4, peers);
    budget.placements[OPERAND_A].kind = budget.placements[OPERAND_B].kind = MEMORY_PINNED;
    make_plan(dgemm(512, 512, 1 << 21));
    REQUIRE(plan.route != ROUTE_CPU && plan.gpu.layout.gpu_count > 1);
    REQUIRE(plan.gpu.layout.split_k);
    REQUIRE_THAT(plan.gpu.predicted.bytes_up, <, 1.01 * 2 * 512 * 8 * (1 << 21));
}

static void a_tall_call_is_split_by_rows(int peers)
{
    build_server(4, peers);
    make_plan(dgemm(1 << 20, 2048, 2048));
    REQUIRE(plan.route != ROUTE_CPU && plan.gpu.layout.gpu_count > 1 && !plan.gpu.layout.split_k);
    REQUIRE_THAT(plan.gpu.predicted.bytes_up, <, 1.05 * 2048 * 8 * (1 << 20));
}

static void pinned_operands_travel_in_long_runs(int variant)
{
    build_server(1, false);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        budget.placements[operand].kind = MEMORY_PINNED;
    struct call call = cube(FAMILY_GEMM, 2048 << variant);
    make_plan(call);
    REQUIRE(plan.route == ROUTE_GPU && plan.gpu.layout.tile_m == call.m && plan.gpu.layout.tile_n < call.n);
}

/* Large tiles in little memory would have the inputs uploaded many times over. */
static void tight_memory_costs_little(int variant)
{
    (void)variant;
    build_server(1, false);
    struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_S, 2697, 5278, 32690);
    make_plan(call);
    double roomy = plan.gpu.predicted.seconds;
    budget.memory[0] = 200 << 20;
    make_plan(call);
    REQUIRE_THAT(plan.gpu.predicted.seconds, <, 1.7 * roomy);
}

static void the_cpu_takes_a_share_only_if_it_matters(int variant)
{
    (void)variant;
    build_server(1, false);
    make_plan(cube(FAMILY_GEMM, 32768));
    REQUIRE(plan.route == ROUTE_GPU);
    for (int64_t order = 100; order < 3000; order += order / 5) {
        make_plan(cube(FAMILY_GEMM, order));
        REQUIRE(plan.route != ROUTE_HYBRID);
    }
    scale_speed(&machine.gpus[0].processor,
                machine.host.processor.flops[ELEMENT_D] / machine.gpus[0].processor.flops[ELEMENT_D]);
    make_plan(cube(FAMILY_GEMM, 16384));
    REQUIRE(plan.route == ROUTE_HYBRID);
    double share = (double)plan.cpu_part.rows * (double)plan.cpu_part.cols / 16384 / 16384;
    REQUIRE(share > 0.2 && share < 0.6);
    REQUIRE_THAT(work_on(0), ==, (1 - share) * pow(16384, 3));
}

static void the_energy_objective_spares_a_hungry_device(int hungry)
{
    build_server(2, true);
    machine.gpus[hungry].processor.watts *= 10;
    make_plan(cube(FAMILY_GEMM, 32768));
    struct side_prediction quickest = plan.gpu.predicted;
    REQUIRE(work_on(0) > 0 && work_on(1) > 0);
    for (budget.objective = OBJECTIVE_ENERGY; budget.objective <= OBJECTIVE_EDP; budget.objective++) {
        make_plan(cube(FAMILY_GEMM, 32768));
        REQUIRE(work_on(hungry) == 0 && work_on(!hungry) > 0);
        REQUIRE(plan.gpu.predicted.joules < quickest.joules && plan.gpu.predicted.seconds > quickest.seconds);
    }
}

static void eight_linked_devices_come_near_their_floor(int variant)
{
    (void)variant;
    build_server(8, true);
    struct call call = cube(FAMILY_GEMM, 65536);
    make_plan(call);
    double reached = plan_floor_seconds(&call, &machine) / plan.gpu.predicted.seconds;
    printf("predicted: %.1f%% of the floor\n", 100 * reached);
    REQUIRE_THAT(reached, >=, 0.85);
    REQUIRE_THAT(reached, <=, 1.02);
}

static void every_tiler_gains_from_more_devices(int peers)
{
    static const enum family families[] = {FAMILY_GEMM, FAMILY_SYMM, FAMILY_SYRK, FAMILY_SYR2K,
                                           FAMILY_TRMM, FAMILY_TRSM, FAMILY_GEMMT};
    for (size_t i = 0; i < LENGTH(families); i++) {
        double seconds = INFINITY;
        budget = (struct budget){0};
        for (int gpu_count = 1; gpu_count <= 8; gpu_count *= 2) {
            build_server(gpu_count, peers);
            make_plan(cube(families[i], 65536));
            REQUIRE_THAT(plan.gpu.predicted.seconds, <, 0.8 * seconds);
            REQUIRE((plan.gpu.predicted.bytes_peer > 0) == (peers && gpu_count > 1));
            seconds = plan.gpu.predicted.seconds;
        }
    }
}

/* The planner's time goes with its memory: both are spent on the nodes of the layouts that it times. */
static void plans_stay_small_for_the_largest_dimensions(int variant)
{
    static const enum family tilers[] = {FAMILY_GEMM, FAMILY_HER2K, FAMILY_TRSM};
    build_server(variant % 2 ? 8 : 1, true);
    budget.force_gpu = variant > 0;
    budget.tile = variant / 2;
    for (size_t i = 0; i < 2 * LENGTH(tilers); i += SANITIZED ? 3 : 1) {
        int64_t huge = i % 2 ? INT64_MAX : INT32_MAX;
        const int64_t shapes[][3] = {{huge, huge, huge}, {huge, 1, 1}, {1, huge, 1}, {1, 1, huge}};
        for (size_t j = 0; j < LENGTH(shapes); j++) {
            make_plan(call_of_shape(tilers[i / 2], ELEMENT_Z, shapes[j][0], shapes[j][1], shapes[j][2]));
            REQUIRE_THAT(plan.graph.node_capacity, <=, 1 << 20);
            REQUIRE(isfinite(plan.cpu.seconds) && plan.cpu.seconds > 0 &&
                    isfinite(plan.gpu.predicted.seconds));
        }
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    REQUIRE(SANITIZED || usage.ru_maxrss < 256 << 10);
}

static void plans_grow_more_slowly_than_the_job(int variant)
{
    build_server(variant ? 8 : 1, true);
    make_plan(cube(FAMILY_GEMM, 16384));
    int32_t usual = plan.graph.node_count;
    make_plan(cube(FAMILY_GEMM, 163840));
    REQUIRE(plan.route != ROUTE_CPU);
    REQUIRE_THAT(plan.graph.node_count, <, 1000.0 * usual);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(small_and_thin_calls_stay_and_large_ones_go, 2, 0),
        CASE(a_slow_device_gets_less_work, 6, 0),
        CASE(a_long_inner_dimension_is_split, 2, 0),
        CASE(a_tall_call_is_split_by_rows, 2, 0),
        CASE(pinned_operands_travel_in_long_runs, 3, 0),
        CASE(tight_memory_costs_little, 1, 0),
        CASE(the_cpu_takes_a_share_only_if_it_matters, 1, 0),
        CASE(the_energy_objective_spares_a_hungry_device, 2, 0),
        CASE(eight_linked_devices_come_near_their_floor, 1, 0),
        CASE(every_tiler_gains_from_more_devices, SANITIZED ? 1 : 2, 0),
        CASE(plans_stay_small_for_the_largest_dimensions, SANITIZED ? 1 : 4, 0),
        CASE(plans_grow_more_slowly_than_the_job, 2, 0),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
