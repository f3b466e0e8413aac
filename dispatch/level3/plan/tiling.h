/* The three tilers (full, triangular and in-place output) behind one view: a grid of output cells, each
 * computed in a fixed series of steps. In-place routines have their independent strips as the grid's
 * columns, and its rows in the order in which they must be computed. */
#pragma once

#include "dispatch/graph/term.h"
#include "dispatch/level3/plan/plan.h"

struct tiling {
    const struct call *call;
    int64_t tile_m, tile_n, tile_k;
    int64_t rows, cols, depth; /* in tiles */
    /* Each operand's tiles are numbered from first_tile[operand], column by column. */
    struct region tile_shape[OPERAND_COUNT];
    int64_t tile_rows[OPERAND_COUNT], first_tile[OPERAND_COUNT + 1];
};

/* A side near `tile` that leaves no sliver at the end of `length`. */
int64_t even_tile(int64_t length, int64_t tile);

/* An estimate of the kernels in the layout that cannot overflow; check it before tiling_of. */
double tiling_task_count(const struct call *call, const struct layout *layout);

struct tiling tiling_of(const struct call *call, const struct layout *layout);

/* 0 for a cell outside a triangular output. */
int64_t tiling_steps(const struct tiling *tiling, int64_t row, int64_t col);

struct term tiling_term(const struct tiling *tiling, int64_t row, int64_t col, int64_t step);

int32_t tiling_tile_number(const struct tiling *tiling, enum operand operand, struct region region);

/* The device memory that any tile of the operand fits in. */
size_t tiling_slot_bytes(const struct tiling *tiling, enum operand operand);
