/* cuBLAS loads a routine's kernels at its first use, which takes longer than most calls do. */
#pragma once

#include "dispatch/level3/plan/plan.h"
#include "dispatch/route/route.h"

#define KERNEL_LOADING_SECONDS 0.2

struct setup *kernel_setup(const struct call *call);

bool load_kernels_in_background(const struct call *call, const struct layout *layout);
