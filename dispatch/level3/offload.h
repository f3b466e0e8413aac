/* Runs a plan, and sees to it that the call is computed whatever the devices do. */
#pragma once

#include "dispatch/level3/cpu_blas.h"
#include "dispatch/level3/plan/plan.h"
#include "dispatch/route/route.h"

/* An operation's call, or one of the pieces that it is computed in. */
struct planned_call {
    const struct call *call;
    const struct plan *plan;
    const struct machine *machine;
    const struct placement *placements; /* of each operand */
    const struct job_terms *terms;
    struct reuse *reuse;
    struct cpu_blas *cpu;
};

/* Whether the call could run in one batch with those of other threads. */
bool may_merge(const struct call *call, const struct plan *plan, const struct operation *operation);

/* Adds to the operation's exceptions and its outcome. False if nothing was computed. */
bool offload(const struct planned_call *planned, struct operation *operation);
