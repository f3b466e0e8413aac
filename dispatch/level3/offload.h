/* Runs a plan, and sees to it that the call is computed whatever the devices do. */
#pragma once

#include "dispatch/level3/cpu_blas.h"
#include "dispatch/level3/plan/plan.h"
#include "dispatch/route/route.h"

/* Whether the call could run in one batch with those of other threads. */
bool may_merge(const struct call *call, const struct plan *plan, const struct operation *operation);

/* Fills in the operation's exceptions and its outcome.  False if nothing was computed. */
bool offload(const struct call *call, const struct plan *plan, const struct machine *machine,
             const struct placement placements[OPERAND_COUNT], struct cpu_blas *cpu,
             struct operation *operation);
