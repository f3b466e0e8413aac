/* Runs a plan, and sees to it that the call is computed whatever the devices do. */
#pragma once

#include "dispatch/level3/level3.h"
#include "dispatch/level3/plan/plan.h"
#include "dispatch/route/gate.h"

/* Fills in the outcome's route, GPUs and bytes, or its reason. False if nothing was computed. */
bool offload(const struct call *call, const struct plan *plan, const struct machine *machine,
             const struct placement placements[OPERAND_COUNT], const struct bid *bid, struct cpu_blas *cpu,
             struct outcome *outcome);
