/* A batch's tiles, and which GPU computes each of its cells. */
#pragma once

#include "dispatch/level3/plan/batch.h"
#include "dispatch/level3/plan/order.h"

/* Tiles are numbered through the whole batch, so those of a shared operand have one number each. */
struct batch_tiling {
    struct tiling *products;
    int32_t count;
    int64_t first_tile[OPERAND_COUNT + 1];
    size_t slot_bytes[OPERAND_COUNT]; /* that any tile of the operand fits in */
    int64_t cells, tasks;
};

/* Cuts every dimension of every product into lengths near `side`, into the room at tiling->products. False
 * if that would make too many tiles. */
bool tile_batch(const struct batch *batch, int64_t side, struct batch_tiling *tiling);

/* The tasks of layout->gpus[member]: a run of whole cells, in the program's order, as long as its speed
 * deserves. False without memory. */
bool order_batch(const struct batch_tiling *tiling, const struct machine *machine,
                 const struct layout *layout, int member, struct task_list *list);
