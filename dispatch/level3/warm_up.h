/* cuBLAS loading a routine's kernels at its first use, which takes longer than most calls do. */
#pragma once

#include "dispatch/level3/plan/plan.h"
#include "dispatch/route/route.h"

#define KERNEL_LOADING_SECONDS 0.06

struct setup *kernel_setup(const struct call *call);

double kernel_loading_seconds(const struct machine *machine);

/* For a call that is cut into these tiles. */
void describe_kernel_setup(const struct call *call, const struct layout *layout,
                           struct preparation *preparation);
