/* The layouts worth timing for a call on a set of GPUs. */
#pragma once

#include "dispatch/level3/plan/plan.h"

enum { MAX_PROPOSALS = 8 };

struct proposal {
    struct layout layout;
    double rough_seconds; /* from a closed formula */
};

/* The most promising first. Returns how many. */
int propose_layouts(const struct call *call, const struct machine *machine, const struct budget *budget,
                    const int *gpus, int gpu_count, struct proposal proposals[MAX_PROPOSALS]);
