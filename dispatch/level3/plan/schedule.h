/* Turns a layout into a graph. */
#pragma once

#include "dispatch/level3/plan/batch_order.h"

/* Beyond this the graph itself would be a burden. */
enum { MAX_TASKS = 1 << 21 };

/* Whether kernels on that GPU can use the operand where it lies. */
bool is_resident(struct placement placement, const struct gpu_model *gpu);

/* False if the layout does not fit the budget, or without memory. The caller frees the graph either way. */
bool schedule(const struct call *call, const struct machine *machine, const struct budget *budget,
              const struct layout *layout, struct graph *graph);

/* The same for a batch, which has no operand in GPU memory. */
bool schedule_batch(const struct batch_tiling *tiling, const struct machine *machine,
                    const struct budget *budget, const struct layout *layout, struct graph *graph);
