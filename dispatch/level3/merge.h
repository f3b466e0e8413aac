/* Products that several threads have queued for the GPUs run as one batch. The first to queue is the leader,
 * and those who come before its turn follow it. None returns before the batch has ended, so an operand that
 * they share cannot change meanwhile, and nothing of it is kept afterwards. */
#pragma once

#include "dispatch/level3/cpu_blas.h"
#include "dispatch/level3/plan/plan.h"
#include "dispatch/route/route.h"

/* On the caller's stack. Starts zeroed but for the first four. */
struct queued_call {
    const struct call *call;
    const struct machine *machine;
    struct operation *operation;
    double seconds_alone;
    struct queued_call *next;
    _Atomic bool following;
    struct merger *merger; /* the batch that has had the call, if any */
    int32_t product;
};

/* True if the call is to be a job: it leads, or runs alone. False once another's job has run it. */
bool merge_queue(struct queued_call *queued);

/* At the start of that job. True if the call has been run, together with others. */
bool merge_run(struct engine *engine, struct queued_call *leader);

/* In place of that, if there was no job. */
void merge_cancel(struct queued_call *leader);

/* Lets go of the batch once it has ended. For a call that is left by a jump while it waits. */
void merge_leave(struct queued_call *queued);

/* For a call that has a merger: notes the outcome, and finishes what a failed device left undone. */
void merge_conclude(struct queued_call *queued, struct cpu_blas *cpu);

/* What a gemm that takes `alone` would add to the queue now. */
double merge_added_seconds(const struct call *call, const struct machine *machine, double alone);
