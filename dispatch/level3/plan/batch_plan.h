/* The planner for batches. Pure, like plan_call: it reads the products' shapes and `sources`, and no data.
 * The budget's placements stand for every product's, and none is in GPU memory. */
#pragma once

#include "dispatch/level3/plan/batch.h"
#include "dispatch/level3/plan/plan.h"

struct side_prediction batch_on_cpu(const struct batch *batch, const struct machine *machine,
                                    const struct budget *budget);

/* The GPUs worth using, and their time by a closed formula: a batch may be too brief to make a graph for.
 * Zero seconds if there is none. */
struct candidate batch_on_gpus(const struct batch *batch, const struct machine *machine,
                               const struct budget *budget);

/* Never takes the hybrid route. The layout's tiles are the first product's. */
void plan_batch(const struct batch *batch, const struct machine *machine, const struct budget *budget,
                struct plan *plan);
