/* Plans a batch for the memory that the GPUs have now, and runs it. */
#pragma once

#include "dispatch/level3/launch.h"
#include "dispatch/level3/plan/batch_plan.h"

struct batch_job {
    const struct batch *batch;
    const struct machine *machine;
    const struct placement *placements; /* that stand for every product's */
    const char *routine;
    double cpu_seconds; /* a plan for less memory must beat this */

    /* Results, which batch_job_free frees. */
    enum execution_status status;
    struct execution execution;
    struct graph graph;
};

/* An engine job. */
void batch_job_run(struct engine *engine, void *batch_job);

void batch_job_free(struct batch_job *job);
