#include "dispatch/level3/batch_job.h"

#include "dispatch/level3/finish.h"
#include "dispatch/route/gpus.h"

#include <stdlib.h>

static struct operand_memory *bind_operands(struct engine *engine, const struct batch_job *job)
{
    const struct batch *batch = job->batch;
    struct operand_memory *memories = malloc((size_t)batch->count * OPERAND_COUNT * sizeof *memories);
    struct operand_memory *memory = memories;
    for (const struct call *call = batch->products; memories && call < batch->products + batch->count;
         call++) {
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++, memory++) {
            *memory =
                operand_memory_of(engine, call->operands[operand], call->element, call_extent(call, operand));
            if (memory->kind == MEMORY_PAGEABLE || memory->kind == MEMORY_MANAGED)
                memory->kind = job->placements[operand].kind;
        }
    }
    return memories;
}

static bool plan_and_reserve(struct engine *engine, struct batch_job *job, struct plan *plan)
{
    struct budget budget = budget_for(job->machine, engine->open_gpus, job->placements);
    for (int attempt = 0; attempt <= MOST_REPLANS; attempt++) {
        plan_free(plan);
        plan_batch(job->batch, job->machine, &budget, plan);
        if (!plan->graph.node_count ||
            ((attempt > 0 || job->optional) && plan->gpu.predicted.seconds > job->seconds_to_beat))
            return false;
        if (reserve_arenas(engine, &plan->graph, &budget, job->execution.arenas))
            return true;
    }
    return false;
}

void batch_job_run(struct engine *engine, void *batch_job)
{
    struct batch_job *job = batch_job;
    struct operand_memory *memories = bind_operands(engine, job);
    struct plan plan = {0};
    job->status = EXECUTION_NOT_STARTED;
    if (memories && plan_and_reserve(engine, job, &plan)) {
        job->execution.call = job->batch->products;
        job->execution.batch_size = job->batch->count;
        job->execution.memories = memories;
        job->status = launch_plan(engine, &plan, job->machine, &job->execution, job->routine);
    }
    job->graph = plan.graph;
    free(memories);
}

void batch_job_conclude(const struct batch_job *job, int32_t first, int32_t count, struct outcome *outcome,
                        struct cpu_blas *cpu)
{
    const struct execution *execution = &job->execution;
    count_traffic(&job->graph, first, count, outcome);
    outcome->recovered = job->status == EXECUTION_FAILED;
    if (outcome->recovered && first == 0)
        note_device_failure(job->routine, execution->error);
    for (size_t i = 0; i < execution->unfinished_count; i++) {
        struct output_part part = execution->unfinished[i];
        if (part.product >= first && part.product < first + count)
            finish_region(&job->batch->products[part.product], part.region, cpu);
    }
}

void batch_job_free(struct batch_job *job)
{
    free(job->execution.unfinished);
    graph_free(&job->graph);
}
