/* From a plan to its execution, for a call or a batch. For use in engine jobs. */
#pragma once

#include "dispatch/execute/execute.h"
#include "dispatch/level3/plan/plan.h"

/* How often a plan is made again for less memory. */
enum { MOST_REPLANS = 4 };

/* If false, the budget has been lowered to what the GPUs can give. */
bool reserve_arenas(struct engine *engine, const struct graph *graph, struct budget *budget,
                    char *arenas[MAX_GPUS]);

/* The execution has its calls, memories and arenas. */
enum execution_status launch_plan(struct engine *engine, const struct plan *plan,
                                  const struct machine *machine, struct execution *execution,
                                  const char *routine);

/* Adds the GPUs and bytes of `count` products, from the `first`, to the outcome. */
void count_traffic(const struct graph *graph, int32_t first, int32_t count, struct outcome *outcome);
