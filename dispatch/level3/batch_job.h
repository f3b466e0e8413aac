/* Plans a batch for the memory that the GPUs have now, and runs it. */
#pragma once

#include "dispatch/level3/cpu_blas.h"
#include "dispatch/level3/launch.h"
#include "dispatch/level3/plan/batch_plan.h"

struct batch_job {
    const struct batch *batch;
    const struct machine *machine;
    const struct placement *placements; /* that stand for every product's */
    const char *routine;
    double seconds_to_beat; /* for a plan that had to make do with less memory */
    bool optional;          /* and for any other as well */

    /* Results, which batch_job_free frees. */
    enum execution_status status;
    struct execution execution;
    struct graph graph;
};

/* An engine job. */
void batch_job_run(struct engine *engine, void *batch_job);

/* After a job that started, for `count` products from the `first`: notes the outcome, and has the CPU finish
 * what a failed device left undone. */
void batch_job_conclude(const struct batch_job *job, int32_t first, int32_t count, struct outcome *outcome,
                        struct cpu_blas *cpu);

void batch_job_free(struct batch_job *job);
