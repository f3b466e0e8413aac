/* What takes longer than most calls do: cuBLAS loading a routine's kernels at its first use, and opening
 * further GPUs. */
#pragma once

#include "dispatch/level3/plan/plan.h"
#include "dispatch/route/route.h"

#define KERNEL_LOADING_SECONDS 0.06

struct setup *kernel_setup(const struct call *call);

double kernel_loading_seconds(const struct machine *machine);

/* For a call that is cut into these tiles. */
void describe_kernel_setup(const struct call *call, const struct layout *layout,
                           struct preparation *preparation);

/* Opens the GPUs `holding` operands, or else, when that pays, those of the operation's `best` layout. */
void open_further_gpus(const struct operation *operation, const struct machine *machine, unsigned holding,
                       struct candidate (*best)(const struct operation *, const struct machine *));
