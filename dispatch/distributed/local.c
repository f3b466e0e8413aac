#include "dispatch/distributed/local.h"

#include "dispatch/lapack/job/job.h"
#include "dispatch/lapack/recipes/recipes.h"

#include <string.h>

/* To the planner, so that it leaves the CPU no share. */
static const double endless_slowness = 1e6;

static void leave_unfinished(struct cpu_blas *cpu, const struct call *part)
{
    (void)part;
    ((struct local_call *)((char *)cpu - offsetof(struct local_call, no_cpu)))->unfinished = true;
}

static void *find_nothing(const void *library, const char *routine)
{
    (void)library, (void)routine;
    return NULL;
}

const struct cpu_library no_cpu_library = {.find = find_nothing};

/* NULL data without a stage. */
static struct matrix staged(const struct local_call *local, char *stage, enum argument_role role)
{
    const struct part *part = &local->request->parts[role];
    return (struct matrix){stage && (part->read || part->written) ? stage + part->offset : NULL,
                           part->rows.extent ? part->rows.extent : 1};
}

static void place_operands(struct local_call *local, char *stage)
{
    if (local->request->signature->is_product) {
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
            local->call.operands[operand] = staged(local, stage, (enum argument_role)operand);
        local->product.call = local->call;
        return;
    }
    struct problem *problem = &local->solver.problem;
    problem->a = staged(local, stage, ARG_A);
    problem->b = staged(local, stage, ARG_B);
    if (problem->range)
        problem->z = staged(local, stage, ARG_C);
    problem->pivots = staged(local, stage, ARG_pivots).data;
    problem->values = staged(local, stage, ARG_values).data;
    problem->found = &local->found;
    problem->info = &local->info;
}

void local_begin(struct local_call *local, const struct distributed_request *request, const void *library)
{
    *local = (struct local_call){
        .request = request, .call = request->product, .no_cpu = {library, .compute = leave_unfinished}};
    if (request->signature->is_product)
        local->product = level3_operation(&local->call, &local->no_cpu);
    else
        local->solver = (struct lapack_call){.operation.kind = &lapack_kind,
                                             .problem = request->problem,
                                             .library = library,
                                             .pieces = no_cpu_library};
    local->kind = local->operation.kind;
    local->operation.outcome.routine = request->signature->name;
    place_operands(local, NULL);
}

void predict_local(struct local_call *local, const struct machine *machine, struct prediction *prediction)
{
    struct cpu_load load = local->operation.load;
    local->operation.load = (struct cpu_load){endless_slowness, 1};
    local->kind->predict(&local->operation, machine, prediction);
    local->operation.load = load;
}

/* ScaLAPACK counts from the whole matrix's first row. False if one lies outside the submatrix. */
static bool shift_pivots(const struct local_call *local, int sign)
{
    const struct axis *rows = &local->request->parts[ARG_pivots].rows;
    int32_t *pivots = local->solver.problem.pivots;
    for (int64_t i = 0; i < rows->extent; i++) {
        if (sign < 0 && (pivots[i] <= rows->start || pivots[i] > rows->start + rows->extent))
            return false;
        pivots[i] += sign * (int32_t)rows->start;
    }
    return true;
}

static const char *solve(struct local_call *local, const struct machine *machine)
{
    static const struct job_actions none;
    const struct part *pivots = &local->request->parts[ARG_pivots];
    if (pivots->read && !shift_pivots(local, -1))
        return "a pivot lies outside the matrix";
    struct lapack_job inspection = {&local->solver.problem, &none, .inspects = true};
    job_follow(&inspection);
    if (inspection.refusal || inspection.invalid)
        return inspection.refusal ? inspection.refusal : "the call is invalid";
    const char *refusal = local->kind->run_on_gpus(&local->operation, machine);
    if (!refusal && pivots->written)
        shift_pivots(local, 1);
    return refusal;
}

const char *local_run(struct local_call *local, char *stage, const struct machine *machine)
{
    struct operation *operation = &local->operation;
    place_operands(local, stage);
    const char *refusal = local->request->signature->is_product ? local->kind->run_on_gpus(operation, machine)
                                                                : solve(local, machine);
    /* The stage is none of the program's memory. */
    memset(operation->operands, 0, sizeof operation->operands);
    if (!refusal && local->unfinished)
        refusal = "the GPU failed";
    if (refusal)
        operation->raised = 0;
    return refusal;
}
