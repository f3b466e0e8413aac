/* ScaLAPACK's calls, on nodes that are all like the machine in hand. */
#include "dispatch/distributed/cost.h"
#include "dispatch/distributed/grid.h"
#include "dispatch/distributed/local.h"
#include "perfdb/host/memory.h"
#include "tools/explain/subject.h"

#include <string.h>

static bool is_distributed(const char *name)
{
    return distributed_by_name(name);
}

static bool takes(const struct subject *subject, enum argument_role role)
{
    return distributed_by_name(subject->name)->places[role].present;
}

/* The sizes come in the order of the routine's own arguments, or one stands for all. */
static int64_t size_of(const struct subject *subject, enum argument_role role)
{
    int place = 0;
    for (enum argument_role earlier = ARG_m; earlier < role && subject->size_count > 1; earlier++)
        place += takes(subject, earlier);
    return subject->sizes[place];
}

static struct distributed_request request_of(const struct subject *subject)
{
    const struct distributed_signature *signature = distributed_by_name(subject->name);
    struct distributed_request request = {.signature = signature};
    int64_t m = size_of(subject, ARG_m), n = size_of(subject, ARG_n), k = size_of(subject, ARG_k);
    if (signature->is_product)
        request.product = call_of_shape((enum family)signature->local, signature->element, m, n, k);
    else
        request.problem = problem_of_shape((enum routine)signature->local, signature->element, m, n, k);
    request.product.beta.real = subject->options.beta;
    if (subject->options.job)
        request.problem.job = subject->options.job;
    return request;
}

static int nodes_of(const struct subject *subject)
{
    return subject->options.nodes ? subject->options.nodes : 1;
}

static bool describe(const struct subject *subject, struct explanation *explanation)
{
    const struct call_options *options = &subject->options;
    const char *names = takes(subject, ARG_m) ? (takes(subject, ARG_k) ? "M N K" : "M N")
                                              : (takes(subject, ARG_k) ? "N K" : "N");
    if ((subject->size_count != 1 && !expect_sizes(subject, names)) ||
        !expect_options(subject, takes(subject, ARG_job)    ? "--grid --nodes --job"
                                 : takes(subject, ARG_beta) ? "--grid --nodes --beta"
                                                            : "--grid --nodes"))
        return false;
    struct distributed_request request = request_of(subject);
    if (options->job && !strchr(request.signature->places[ARG_job].letters, options->job))
        return complain("%s does not take --job %c", subject->name, options->job);
    if (options->grid_rows && options->grid_rows * options->grid_columns < options->nodes)
        return complain("the grid has fewer ranks than there are nodes");
    if (request.signature->is_product)
        set_sizes(subject, explanation, request.product.m, request.product.n, request.product.k);
    else
        set_sizes(subject, explanation, request.problem.m, request.problem.n, request.problem.k);
    return true;
}

/* By default a rank for each core, as nearly square as can be. */
static struct coordinates shape_of(const struct subject *subject, const struct machine *machine)
{
    if (subject->options.grid_rows)
        return (struct coordinates){subject->options.grid_rows, subject->options.grid_columns};
    int ranks = nodes_of(subject) * machine->host.cores, rows = 1;
    for (int divisor = 2; divisor * divisor <= ranks; divisor++)
        rows = ranks % divisor == 0 ? divisor : rows;
    return (struct coordinates){rows, ranks / rows};
}

static struct prediction predict_product(const struct call *call, const struct machine *machine,
                                         struct budget budget, struct side_prediction *gpu)
{
    double seconds = kernel_seconds(&machine->host.processor, call);
    struct prediction prediction = {.cpu_seconds = seconds,
                                    .cpu_joules = seconds * machine->host.processor.watts};
    if (!has_gpus(&budget))
        return prediction;
    struct plan plan = {0};
    budget.force_gpu = true;
    plan_call(call, machine, &budget, &plan);
    *gpu = plan.gpu.predicted;
    prediction.obstacle = plan.graph.node_count ? NULL : plan.reason;
    prediction.gpu_seconds = gpu->seconds;
    prediction.gpu_joules = gpu->joules;
    plan_free(&plan);
    return prediction;
}

static struct prediction predict_problem(const struct problem *problem, const struct machine *machine,
                                         const struct budget *budget, struct side_prediction *gpu)
{
    struct lapack_call call = {.problem = *problem, .pieces = no_cpu_library};
    struct prediction prediction = predict_lapack(&call, machine, budget->memory[0], budget->force_gpu);
    *gpu = (struct side_prediction){.bytes_up = prediction.card.bytes_up,
                                    .bytes_down = prediction.card.bytes_down,
                                    .bottleneck = "kernels"};
    return prediction;
}

static const char *obstacle_of(struct distributed_request *request, struct spread spread,
                               const struct budget *budget, const struct explanation *explanation)
{
    if (request_is_small(request) && !budget->force_gpu)
        return "the call is small";
    if (spread.shape.row * spread.shape.col > MOST_RANKS)
        return "the grid has too many ranks to gather";
    bool fits = (double)explanation->n * (double)(explanation->m + explanation->k) < (double)MOST_ELEMENTS &&
                (explanation->elsewhere || host_can_spare(request->stage_bytes));
    return fits ? NULL : "the leading rank lacks the memory to gather the call";
}

static void name_way(const struct distributed_request *request, struct spread spread, int nodes,
                     struct plan *plan)
{
    if (plan->route != ROUTE_CPU)
        plan->reason =
            nodes > 1 ? "it is gathered on one rank, if ULMS_ALL_RANKS is on" : "it is gathered on one rank";
    else if (plan->gpu.predicted.seconds > 0 && panel_width(request, spread.shape))
        plan->reason = "it stays with PBLAS, in panels wide enough for each rank's GPU";
}

static void plan(const struct subject *subject, const struct budget *budget, struct explanation *explanation)
{
    const struct machine *machine = with_a_gpu(explanation->machine);
    struct distributed_request request = request_of(subject);
    struct coordinates shape = shape_of(subject, machine);
    struct spread spread = {shape, (int)divide_up((int64_t)shape.row * shape.col, nodes_of(subject))};
    size_t length = strlen(explanation->title);
    snprintf(explanation->title + length, sizeof explanation->title - length, " grid=%dx%d nodes=%d",
             shape.row, shape.col, nodes_of(subject));
    if (!explanation->m || !explanation->n || (takes(subject, ARG_k) && !explanation->k)) {
        explanation->plan.reason = "the call is empty";
        return;
    }
    request_shape_parts(&request);
    struct side_prediction gpu = {0};
    struct prediction prediction = request.signature->is_product
                                       ? predict_product(&request.product, machine, *budget, &gpu)
                                       : predict_problem(&request.problem, machine, budget, &gpu);
    double computing = prediction.gpu_seconds;
    predict_gathering(&request, spread, machine, &prediction);
    if (prediction.gpu_seconds > 2 * computing)
        gpu.bottleneck = "gathering";
    const char *obstacle = obstacle_of(&request, spread, budget, explanation);
    prediction.obstacle = obstacle ? obstacle : prediction.obstacle;
    plan_from(prediction, gpu, budget, &explanation->plan);
    name_way(&request, spread, nodes_of(subject), &explanation->plan);
}

const struct subject_kind distributed_subjects = {is_distributed, describe, plan};
