#include "dispatch/level3/offload.h"

#include "devmem/process/exits.h"
#include "dispatch/execute/resident.h"
#include "dispatch/level3/finish.h"
#include "dispatch/level3/launch.h"
#include "dispatch/level3/merge.h"

#include <stdio.h>
#include <stdlib.h>

/* A shorter call would lose more by being planned again than a better layout gains. */
static const double shortest_replanned_seconds = 2e-3;

struct job {
    struct planned_call planned;
    struct call gpu_part;
    struct operand_memory memories[OPERAND_COUNT];
    struct execution execution;
    enum execution_status status;
    struct queued_call queued;
    bool accepted; /* by the engine, as this job or within another */
};

static bool await_program(struct engine *engine, struct job *job)
{
    for (int gpu = 0; gpu < engine->gpu_count; gpu++) {
        bool holds_operand = false;
        for (int operand = 0; operand < OPERAND_COUNT; operand++) {
            struct placement placement = job->planned.placements[operand];
            holds_operand |=
                placement.kind >= MEMORY_MANAGED && placement.card == engine->gpus[gpu].properties.card;
        }
        if (holds_operand && (engine->open_gpus >> gpu & 1) &&
            engine->table->drain_card(engine->gpus[gpu].device) != DEVICE_OK) {
            snprintf(job->execution.error, sizeof job->execution.error, "%s", engine->table->error_text());
            return false;
        }
    }
    return true;
}

static void bind_operands(struct engine *engine, struct job *job)
{
    const struct call *call = &job->gpu_part;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        struct operand_memory *memory = &job->memories[operand];
        *memory =
            operand_memory_of(engine, call->operands[operand], call->element, call_extent(call, operand));
        enum memory_kind planned = job->planned.placements[operand].kind;
        if (operand != OPERAND_C && job->planned.reuse->inputs[operand].on_card)
            *memory = (struct operand_memory){job->planned.reuse->inputs[operand].device, call->element,
                                              planned, true};
        else if (planned >= MEMORY_MANAGED ||
                 (planned == MEMORY_UNTOUCHED && memory->kind == MEMORY_PAGEABLE))
            memory->kind = planned;
        else if (memory->kind == MEMORY_MANAGED)
            memory->kind = MEMORY_PAGEABLE; /* unknown to the plan, so the host copies it */
    }
}

/* Only the driver knows what the program has pinned, and such memory wants tiles with longer columns. */
static bool note_pinned_operands(const struct job *job, struct budget *budget)
{
    if (settings_get()->reproducible || job->planned.plan->gpu.predicted.seconds < shortest_replanned_seconds)
        return false;
    bool news = false;
    for (int operand = 0; operand < OPERAND_COUNT; operand++) {
        if (job->memories[operand].kind == MEMORY_PINNED &&
            job->planned.placements[operand].kind < MEMORY_PINNED) {
            budget->placements[operand].kind = MEMORY_PINNED;
            news = true;
        }
    }
    return news;
}

static void run_plan(struct engine *engine, struct job *job, const struct plan *plan)
{
    struct outcome *outcome = &job->queued.operation->outcome;
    job->execution.call = &job->gpu_part;
    job->execution.memories = job->memories;
    job->status = launch_plan(engine, plan, job->planned.machine, &job->execution, outcome->routine);
    count_traffic(&plan->graph, 0, 1, outcome);
}

static void run_job(struct engine *engine, void *context)
{
    struct job *job = context;
    if (merge_run(engine, &job->queued))
        return;
    if (reuse_has_copies(job->planned.reuse)
            ? !copies_fetch_and_prove(engine, &job->planned.machine->host, job->planned.reuse)
            : !await_program(engine, job))
        return;
    job->execution.inputs_held = job->planned.reuse->specials;
    struct budget budget = budget_for(job->planned.machine, engine->open_gpus, job->planned.placements);
    budget.force_gpu = true;
    bind_operands(engine, job);
    struct plan revised = {0};
    if (note_pinned_operands(job, &budget))
        plan_call(&job->gpu_part, job->planned.machine, &budget, &revised);
    /* On the GPU, even where a smaller budget makes it slower than the CPU. */
    bool insist = job->planned.terms->must_offload || settings_get()->offload == OFFLOAD_ALWAYS;
    const struct plan *plan = revised.graph.node_count ? &revised : job->planned.plan;
    for (int attempt = 0; attempt <= MOST_REPLANS; attempt++) {
        if (reserve_arenas(engine, &plan->graph, &budget, job->execution.arenas)) {
            run_plan(engine, job, plan);
            break;
        }
        plan_free(&revised);
        plan_call(&job->gpu_part, job->planned.machine, &budget, &revised);
        plan = &revised;
        if (!revised.graph.node_count || (!insist && revised.gpu.predicted.seconds > revised.cpu.seconds))
            break;
    }
    plan_free(&revised);
}

static void compute_cpu_part(void *context)
{
    struct job *job = context;
    finish_region(job->planned.call, job->planned.plan->cpu_part, job->planned.cpu);
}

/* The CPU's part is the output's last rows or its last columns. */
static struct call gpu_part_of(const struct call *call, struct region cpu_part)
{
    struct call part = *call;
    part.m = cpu_part.row ? cpu_part.row : part.m;
    part.n = cpu_part.col ? cpu_part.col : part.n;
    if (family_has_triangular_output(call->family))
        part.m = part.n = part.m < part.n ? part.m : part.n;
    return part;
}

bool may_merge(const struct call *call, const struct plan *plan, const struct operation *operation)
{
    return call->family == FAMILY_GEMM && plan->route != ROUTE_HYBRID &&
           operation->residence == IN_HOST_MEMORY && !reuse_has_copies(&operation->reuse) &&
           !settings_get()->reproducible;
}

static void submit(void *context)
{
    struct job *job = context;
    const struct operation *operation = job->queued.operation;
    job->accepted =
        (may_merge(job->planned.call, job->planned.plan, operation) && !merge_queue(&job->queued)) ||
        submit_job(job->planned.terms, run_job,
                   job->planned.plan->route == ROUTE_HYBRID ? compute_cpu_part : NULL, job);
    if (!job->accepted)
        merge_cancel(&job->queued);
}

static void abandon(void *context)
{
    struct job *job = context;
    merge_leave(&job->queued);
    free(job->execution.unfinished);
}

bool offload(const struct planned_call *planned, struct operation *operation)
{
    const struct call *call = planned->call;
    struct cpu_blas *cpu = planned->cpu;
    struct outcome *outcome = &operation->outcome;
    bool hybrid = planned->plan->route == ROUTE_HYBRID;
    struct job job = {*planned, hybrid ? gpu_part_of(call, planned->plan->cpu_part) : *call,
                      .status = EXECUTION_NOT_STARTED,
                      .queued = {call, planned->machine, operation, planned->plan->gpu.predicted.seconds}};
    call_guarded(submit, abandon, &job);
    if (!job.accepted) {
        outcome->reason = why_no_engine();
        return false;
    }
    if (job.queued.merger) {
        merge_conclude(&job.queued, cpu);
        return true;
    }
    operation->raised |= job.execution.raised;
    struct region whole = call_extent(&job.gpu_part, OPERAND_C);
    if (job.execution.error[0])
        note_device_failure(outcome->routine, job.execution.error);
    if (job.status == EXECUTION_NOT_STARTED) {
        outcome->reason = job.execution.error[0] ? "the GPU failed" : "the GPU has too little free memory";
        outcome->route = ROUTE_CPU;
        if (hybrid)
            finish_region(&job.gpu_part, whole, cpu);
        return hybrid;
    }
    outcome->route = hybrid ? ROUTE_HYBRID : ROUTE_GPU;
    outcome->recovered |= job.status == EXECUTION_FAILED;
    bool computed = true;
    if (job.status == EXECUTION_FAILED && planned->placements[OPERAND_C].kind >= MEMORY_MANAGED) {
        /* Kernels wrote to the output itself, so only a call that does not read it can begin again. */
        outcome->reason = "the GPU failed while it was updating the output in place";
        computed = !call_reads_output(call);
        if (computed)
            finish_region(call, whole, cpu);
    } else {
        for (size_t i = 0; i < job.execution.unfinished_count; i++)
            finish_region(call, job.execution.unfinished[i].region, cpu);
    }
    free(job.execution.unfinished);
    return computed;
}
