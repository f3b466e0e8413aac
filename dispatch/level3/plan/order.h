/* Which GPU computes each step of each cell, and in what order. */
#pragma once

#include "dispatch/level3/plan/tiling.h"

struct task {
    int32_t product; /* in a batch */
    int32_t row, col, step;
    bool opens, closes; /* this GPU's first and last step of the cell */
    /* The kernel's operands by tile number, or -1, and the index of the next task that uses each. */
    int32_t tiles[OPERAND_COUNT], next_use[OPERAND_COUNT];
};

enum { NEVER_AGAIN = INT32_MAX };

struct task_list {
    struct task *tasks;
    int32_t count;
    int32_t distinct[OPERAND_COUNT]; /* how many tiles of each operand the tasks use */
};

/* One of the `steps` of a cell that a GPU takes. Its next uses are for link_uses to fill in. */
struct task task_of(const struct tiling *tiling, int64_t row, int64_t col, struct span steps, int64_t rank);

/* Finds each tile's next use, and counts the distinct ones. Tiles are numbered as in struct tiling. False
 * without memory. */
bool link_uses(const int64_t first_tile[OPERAND_COUNT + 1], struct task_list *list);

struct deal {
    const struct tiling *tiling;
    const struct layout *layout;
    double speeds[MAX_GPUS]; /* of layout->gpus, as fractions of their sum */
    int8_t *owners;          /* for each cell, column by column: an index into layout->gpus, or -1 */
};

/* Cells are taken a block at a time. Within a block, those of the corner advance along k together, which
 * makes the most work out of the first uploads; the rest follow in growing shells, each to its end. */
struct blocking {
    int64_t rows, cols, corner;
};

/* Fills in the owners, which the caller frees. False without memory. */
bool deal_cells(struct deal *deal);

/* The rows and columns of cells that hold all of a member's. */
struct region deal_bounds(const struct deal *deal, int member);

/* Replaces the list. False without memory. */
bool order_tasks(const struct deal *deal, int member, struct blocking blocking, struct task_list *list);
