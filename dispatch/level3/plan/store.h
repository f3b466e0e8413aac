/* One GPU's arena while a plan is made: how it is divided into slots, and which tile each holds. */
#pragma once

#include "devmem/engine/engine.h"
#include "dispatch/level3/plan/order.h"

/* Who last read a slot: each of the GPU's own queues, then each GPU that copied from it. */
enum { READER_COUNT = QUEUE_COUNT + MAX_GPUS };

struct slot {
    int64_t offset;
    int32_t tile;                          /* -1 when empty */
    int32_t last_use, next_use;            /* tasks */
    bool unsaved;                          /* holds work that is nowhere else */
    int32_t writer, readers[READER_COUNT]; /* nodes, or -1 */
};

/* The slots of one operand. */
struct shelf {
    struct slot *slots;
    int32_t count, used;
    int32_t *spent, spent_first, spent_count; /* a ring of slots whose tiles are done with, oldest first */
    int32_t cursor;
};

struct store {
    struct task_list list;
    struct shelf shelves[OPERAND_COUNT];
    struct slot **slot_of_tile;
    size_t bytes;
};

/* Orders the member's tasks so that they fit in `memory`, and divides it. Resident operands take none.
 * `spare_outputs` more output slots are kept. False if it cannot be done. */
bool store_create(struct store *store, const struct deal *deal, int member, size_t memory,
                  const bool resident[OPERAND_COUNT], int spare_outputs);

/* The same for tasks that are already in the store's list, whose cells are computed one at a time. */
bool store_create_for_list(struct store *store, const size_t slot_bytes[OPERAND_COUNT], int64_t tile_count,
                           size_t memory);

void store_free(struct store *store);

/* Gives `tile` a slot for task `now`, evicting by the known schedule. The slot keeps its writer and
 * readers, for the caller to wait on. */
struct slot *store_claim(struct store *store, enum operand operand, int32_t tile, int32_t now);

/* Notes that the slot's tile will not be used again. */
void store_retire(struct store *store, enum operand operand, struct slot *slot);

/* How many cells square are computed at a time when a call streams through this much memory. */
int64_t store_block_side(const struct tiling *tiling, const double slot_bytes[OPERAND_COUNT], double memory);
