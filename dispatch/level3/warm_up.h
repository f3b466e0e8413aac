/* cuBLAS loads a routine's kernels at its first use, which takes longer than most calls do. */
#pragma once

#include "dispatch/level3/plan/plan.h"

bool kernels_are_loaded(const struct call *call);
void note_kernels_loaded(const struct call *call);

/* True if the call should stay on the CPU for now. Its kernels then load in the background, once
 * such calls have forgone enough. */
bool warm_up_first(const struct call *call, const struct plan *plan, double gain_seconds);
