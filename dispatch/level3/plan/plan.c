#include "dispatch/level3/plan/plan.h"

#include "dispatch/graph/cost.h"
#include "dispatch/level3/plan/layouts.h"
#include "dispatch/level3/plan/schedule.h"
#include "dispatch/level3/plan/tiling.h"
#include "perfdb/model/arithmetic.h"

#include <string.h>

/* Candidates are timed until planning would pass this share of the call, at this cost for each node. */
static const double planning_share = 0.007, node_seconds = 0.3e-6;
static const double overhead_nodes = 24, most_nodes = 1 << 18;
static const double near_best = 1.2, hopeless = 1.4, far_ahead = 0.15, promise_share = 0.02;
/* Copy threads disturb the CPU's BLAS beyond the core time that they take. */
static const double staging_interference = 2;
/* The BLAS's threads meet at barriers, so one that waits a time slice for a core holds them all up. */
static const double sharing_seconds = 3e-3;

struct planner {
    const struct call *call;
    const struct machine *machine;
    const struct budget *budget;
    struct plan *plan;
    int gpus[MAX_GPUS], gpu_count; /* usable, best first */
};

static bool has_resident_operand(const struct budget *budget)
{
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        if (budget->placements[operand].kind >= MEMORY_MANAGED)
            return true;
    return false;
}

/* What a fixed amount of arithmetic costs on the GPU, by the objective. */
static double gpu_cost(const struct gpu_model *gpu, enum element element, enum objective objective)
{
    double seconds = 1 / gpu->processor.flops[element];
    return prediction_score(
        &(struct side_prediction){.seconds = seconds, .joules = seconds * gpu->processor.watts}, objective);
}

int rank_gpus(enum element element, const struct machine *machine, const struct budget *budget,
              int gpus[MAX_GPUS])
{
    int count = 0;
    for (int gpu = 0; gpu < machine->gpu_count; gpu++) {
        if (!budget->memory[gpu])
            continue;
        double cost = gpu_cost(&machine->gpus[gpu], element, budget->objective);
        int at = count++;
        for (; at > 0 && gpu_cost(&machine->gpus[gpus[at - 1]], element, budget->objective) > cost; at--)
            gpus[at] = gpus[at - 1];
        gpus[at] = gpu;
    }
    return count;
}

static void list_gpus(struct planner *planner)
{
    const struct machine *machine = planner->machine;
    planner->gpu_count = rank_gpus(planner->call->element, machine, planner->budget, planner->gpus);
    if (!planner->gpu_count || !has_resident_operand(planner->budget))
        return;
    /* One GPU does it all: the one that holds the output, or else an input. */
    int home = planner->gpus[0];
    for (int operand = 0; operand < OPERAND_COUNT; operand++) {
        struct placement placement = planner->budget->placements[operand];
        for (int i = planner->gpu_count - 1; i >= 0; i--)
            if (placement.kind >= MEMORY_MANAGED &&
                machine->gpus[planner->gpus[i]].properties.card == placement.card)
                home = planner->gpus[i];
    }
    planner->gpus[0] = home;
    planner->gpu_count = 1;
}

static double cpu_seconds(const struct planner *planner, const struct call *call)
{
    const struct host_model *host = &planner->machine->host;
    double factor = planner->budget->cpu_factor > 0 ? planner->budget->cpu_factor : 1;
    double faults = traffic_of(call, planner->budget->placements).untouched / host->staged_untouched;
    return factor * (kernel_seconds(&host->processor, call) + faults);
}

static double score(const struct planner *planner, const struct side_prediction *predicted)
{
    return prediction_score(predicted, planner->budget->objective);
}

static void note_candidate(struct plan *plan, const struct candidate *candidate)
{
    if (plan->candidate_count < MAX_CANDIDATES)
        plan->candidates[plan->candidate_count++] = *candidate;
}

/* Takes the graph if the candidate beats the plan's by the margin, and frees it otherwise. */
static bool offer(struct planner *planner, const struct candidate *candidate, struct graph *graph,
                  double margin)
{
    struct plan *plan = planner->plan;
    note_candidate(plan, candidate);
    bool better = !plan->graph.node_count ||
                  score(planner, &candidate->predicted) < margin * score(planner, &plan->gpu.predicted);
    graph_free(better ? &plan->graph : graph);
    if (better) {
        plan->gpu = *candidate;
        plan->graph = *graph;
    }
    return better;
}

static bool time_layout(const struct planner *planner, const struct call *call, struct candidate *candidate,
                        struct graph *graph)
{
    *graph = (struct graph){0};
    candidate->predicted.seconds = 0;
    if (schedule(call, planner->machine, planner->budget, &candidate->layout, graph))
        candidate->predicted = time_graph(graph, call, planner->machine, planner->budget->placements);
    if (candidate->predicted.seconds <= 0)
        graph_free(graph);
    return candidate->predicted.seconds > 0;
}

/* The layouts timed so far for one number of GPUs, and the nodes that may still be spent on more. */
struct contest {
    int timed;
    double best_seconds, allowance, most_nodes;
};

static bool is_worth_timing(const struct contest *contest, const struct call *call,
                            const struct proposal *proposal)
{
    if (!contest->timed)
        return true;
    double nodes = overhead_nodes + 2 * tiling_task_count(call, &proposal->layout);
    /* Where the formula has missed badly, the next layout may gain many times what timing it costs. */
    double gain = contest->best_seconds - proposal->rough_seconds;
    double credit = gain > far_ahead * contest->best_seconds
                        ? lesser(promise_share * gain / node_seconds, contest->most_nodes)
                        : 0;
    return nodes <= greater(contest->allowance, credit) &&
           proposal->rough_seconds <= hopeless * contest->best_seconds;
}

static void note_timed(struct contest *contest, double seconds, double nodes)
{
    /* However dear the first was, a few much cheaper ones are still timed. */
    contest->allowance =
        contest->timed ? contest->allowance - nodes : greater(contest->allowance - nodes, nodes / 2);
    contest->best_seconds = contest->timed++ ? lesser(contest->best_seconds, seconds) : seconds;
}

static void try_gpu_count(struct planner *planner, int count, int rounds)
{
    struct proposal proposals[MAX_PROPOSALS];
    int proposed =
        propose_layouts(planner->call, planner->machine, planner->budget, planner->gpus, count, proposals);
    double affordable = proposed ? planning_share * proposals[0].rough_seconds / node_seconds / count : 0;
    struct contest contest = {.allowance = lesser(affordable, most_nodes) / rounds,
                              .most_nodes = most_nodes / rounds};
    for (int i = 0; i < proposed && contest.timed <= MAX_CANDIDATES / rounds - 2; i++) {
        struct candidate candidate = {.layout = proposals[i].layout};
        struct graph graph;
        if (!is_worth_timing(&contest, planner->call, &proposals[i]) ||
            !time_layout(planner, planner->call, &candidate, &graph))
            continue;
        note_timed(&contest, candidate.predicted.seconds, graph.node_count);
        offer(planner, &candidate, &graph, planner->plan->gpu.layout.gpu_count < count ? worthwhile : 1);
    }
}

/* The numbers of GPUs worth timing. For speed, only those whose rough time is near the best. */
static int list_gpu_counts(const struct planner *planner, int counts[MAX_GPUS])
{
    double rough[MAX_GPUS], best = 0;
    int listed = 0;
    for (int count = 1; count <= planner->gpu_count; count++) {
        if (count > 4 && count != 6 && count != 8 && count != planner->gpu_count)
            continue;
        struct proposal proposals[MAX_PROPOSALS];
        if (!propose_layouts(planner->call, planner->machine, planner->budget, planner->gpus, count,
                             proposals))
            continue;
        rough[listed] = proposals[0].rough_seconds;
        best = listed == 0 || rough[listed] < best ? rough[listed] : best;
        counts[listed++] = count;
    }
    if (planner->budget->objective != OBJECTIVE_TIME)
        return listed;
    int kept = 0;
    for (int i = 0; i < listed; i++)
        if (rough[i] < near_best * best && (kept == 0 || rough[i] < worthwhile * rough[i - 1]))
            counts[kept++] = counts[i];
    return kept;
}

static void try_gpus(struct planner *planner)
{
    int counts[MAX_GPUS] = {planner->gpu_count};
    bool all = planner->gpu_count == 1 || (planner->budget->force_gpu && planner->budget->tile > 0);
    int rounds = all ? 1 : list_gpu_counts(planner, counts);
    for (int i = 0; i < rounds; i++)
        try_gpu_count(planner, counts[i], rounds);
    if (!planner->plan->graph.node_count && planner->gpu_count > 1)
        try_gpu_count(planner, 1, 1);
}

/* The call without the last `width` independent rows or columns of its output, and that part. */
static struct call without_cpu_part(const struct call *call, double share, struct region *part)
{
    struct call rest = *call;
    if (family_has_triangular_output(call->family)) {
        /* A strip along the triangle's long side holds about twice its share of the order. */
        rest.m = rest.n = call->n - (int64_t)(share / 2 * (double)call->n);
        *part = call->uplo == 'L' ? (struct region){rest.m, 0, call->m - rest.m, call->n}
                                  : (struct region){0, rest.n, call->m, call->n - rest.n};
    } else if (call->side ? call->side == 'L' : call->n >= call->m) {
        rest.n -= (int64_t)(share * (double)call->n);
        *part = (struct region){0, rest.n, call->m, call->n - rest.n};
    } else {
        rest.m -= (int64_t)(share * (double)call->m);
        *part = (struct region){rest.m, 0, call->m - rest.m, call->n};
    }
    return rest;
}

static bool try_hybrid(struct planner *planner)
{
    struct plan *plan = planner->plan;
    const struct host_model *host = &planner->machine->host;
    struct traffic traffic = traffic_of(planner->call, planner->budget->placements);
    double gpu = plan->gpu.predicted.seconds, cpu = plan->cpu.seconds;
    double staged = traffic.staged_up + traffic.staged_down;
    double core_time = staging_interference * staged / host->thread_copy / greater(host->cores, 1);
    /* However many cores there are, both sides draw on one memory. */
    double staging = sharing_seconds + greater(core_time, host_seconds(host, &traffic));
    double share = (gpu - staging - host->call_overhead) / (gpu + cpu);
    if (share < 1 - worthwhile || share > worthwhile)
        return false;
    struct region part;
    struct call rest = without_cpu_part(planner->call, share, &part);
    struct candidate candidate = {.layout = plan->gpu.layout};
    struct graph graph;
    if (!part.rows || !part.cols || !time_layout(planner, &rest, &candidate, &graph))
        return false;
    candidate.layout.cpu_share = 1 - call_flops(&rest) / call_flops(planner->call);
    struct call slab = call_of_shape(FAMILY_GEMM, rest.element, part.rows, part.cols, rest.k);
    double computing = cpu_seconds(planner, &slab) * (family_is_in_place(rest.family)        ? 0.5
                                                      : family_has_two_products(rest.family) ? 2
                                                                                             : 1);
    candidate.predicted.joules += computing * host->processor.watts;
    if (computing + staging > candidate.predicted.seconds) {
        candidate.predicted.seconds = computing + staging;
        candidate.predicted.bottleneck = "the CPU's share";
    }
    if (score(planner, &candidate.predicted) >= worthwhile * score(planner, &plan->cpu)) {
        graph_free(&graph);
        return false;
    }
    if (!offer(planner, &candidate, &graph, worthwhile))
        return false;
    plan->cpu_part = part;
    return true;
}

/* No layout can beat this. */
static struct side_prediction lower_bound(const struct planner *planner)
{
    const struct host_model *host = &planner->machine->host;
    struct traffic traffic = traffic_of(planner->call, planner->budget->placements);
    double staged = traffic.staged_up + traffic.staged_down;
    double moving = traffic_seconds(&traffic, planner->machine, planner->gpus, planner->gpu_count);
    double fixed = fixed_seconds(host, staged);
    return (struct side_prediction){.seconds = fixed + moving,
                                    .joules = staging_joules(host, staged) +
                                              host->call_overhead * host->processor.watts,
                                    .bytes_up = traffic.up,
                                    .bytes_down = traffic.down,
                                    .bottleneck = fixed > moving ? "latency" : "host copies"};
}

void plan_call(const struct call *call, const struct machine *machine, const struct budget *budget,
               struct plan *plan)
{
    memset(plan, 0, offsetof(struct plan, candidates));
    struct planner planner = {.call = call, .machine = machine, .budget = budget, .plan = plan};
    plan->cpu = (struct side_prediction){.seconds = cpu_seconds(&planner, call), .bottleneck = "the CPU"};
    plan->cpu.joules = plan->cpu.seconds * machine->host.processor.watts;
    list_gpus(&planner);
    if (!planner.gpu_count || call->m == 0 || call->n == 0) {
        plan->reason =
            planner.gpu_count ? "the call is empty" : "no GPU is selected, or none has memory for it";
        return;
    }
    bool must_offload = budget->force_gpu || has_resident_operand(budget);
    struct side_prediction bound = lower_bound(&planner);
    if (!must_offload && score(&planner, &bound) > 2 * score(&planner, &plan->cpu)) {
        plan->gpu.predicted = bound;
        plan->reason = "moving the data takes longer than the CPU does";
        return;
    }
    try_gpus(&planner);
    if (!plan->graph.node_count) {
        struct layout forced = {budget->tile, budget->tile, budget->tile, .gpu_count = 1};
        plan->reason = budget->tile > 0 && tiling_task_count(call, &forced) > MAX_TASKS
                           ? "ULMS_TILE would make too many tiles"
                           : "no tiling fits the GPU memory allowed";
    } else if (!must_offload && try_hybrid(&planner)) {
        plan->route = ROUTE_HYBRID;
        plan->reason = "the CPU and the GPU together beat either";
    } else if (must_offload ||
               score(&planner, &plan->gpu.predicted) < worthwhile * score(&planner, &plan->cpu)) {
        plan->route = ROUTE_GPU;
        plan->reason = budget->force_gpu ? "offload is forced"
                       : must_offload    ? "an operand is in GPU memory"
                                         : "the GPU is predicted to win";
    } else {
        plan->reason = "the CPU is predicted to win";
    }
}

void plan_free(struct plan *plan)
{
    graph_free(&plan->graph);
}

double plan_floor_seconds(const struct call *call, const struct machine *machine)
{
    const struct placement pinned[OPERAND_COUNT] = {
        {MEMORY_PINNED, 0}, {MEMORY_PINNED, 0}, {MEMORY_PINNED, 0}};
    struct traffic traffic = traffic_of(call, pinned);
    traffic.staged_down = 0;
    int gpus[MAX_GPUS];
    double calls_per_second = 0;
    for (int gpu = 0; gpu < machine->gpu_count; gpu++) {
        gpus[gpu] = gpu;
        calls_per_second += 1 / kernel_seconds(&machine->gpus[gpu].processor, call);
    }
    if (machine->gpu_count == 0)
        return 0;
    double moving = traffic_seconds(&traffic, machine, gpus, machine->gpu_count);
    return moving > 1 / calls_per_second ? moving : 1 / calls_per_second;
}
