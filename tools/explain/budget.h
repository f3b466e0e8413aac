/* The planner's budget for a machine that is only being asked about. */
#pragma once

#include "dispatch/level3/plan/plan.h"

/* The settings' objective and their share of every GPU's memory, as if nothing else used it. */
static inline struct budget idle_budget(const struct settings *settings, const struct machine *machine)
{
    struct budget budget = {.objective = settings->objective};
    for (int g = 0; g < machine->gpu_count; g++)
        budget.memory[g] =
            (size_t)(settings->memory_percent / 100 * (double)machine->gpus[g].properties.memory_bytes);
    return budget;
}
