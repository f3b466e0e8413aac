/* Plans, remembered by shape. */
#pragma once

#include "dispatch/level3/plan/plan.h"
#include "dispatch/route/timings.h"

struct shared_plan {
    _Atomic int users;
    struct timing_key key;
    const struct machine *machine;
    const struct settings *settings;
    unsigned gpus;
    double cpu_factor; /* that the plan assumes */
    struct plan plan;
};

struct plan_request {
    const struct call *call;
    const struct placement *placements;
    const struct timing_key *key; /* stands for those two */
    const struct machine *machine;
    unsigned gpus;
    double cpu_factor;
};

/* NULL without memory. */
struct shared_plan *plan_acquire(const struct plan_request *request);

/* Leaves NULL behind, and accepts it. */
void plan_release(struct shared_plan **shared);
