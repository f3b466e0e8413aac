/* Which rank holds which elements of a block-cyclic matrix. Pure. */
#pragma once

#include "devmem/copy/block.h"

/* How rows, or columns, are dealt to the grid's. With one place, every rank has them all. */
struct axis {
    int64_t start, extent; /* of the submatrix, counting from 0 */
    int64_t first_block, block;
    int64_t source, places;
};

/* One operand. It is gathered into a packed matrix at `offset` in the stage. */
struct part {
    struct axis rows, cols;
    struct matrix local;
    size_t element_bytes, offset;
    unsigned mask;
    bool read, written;
};

struct coordinates {
    int row, col;
};

/* How many of the whole matrix's first `count` rows or columns lie at this place. */
int64_t axis_held(const struct axis *axis, int64_t place, int64_t count);

/* The place of the submatrix's first row or column. */
int64_t axis_first_place(const struct axis *axis);

static inline size_t part_bytes(const struct part *part)
{
    return (size_t)part->rows.extent * (size_t)part->cols.extent * part->element_bytes;
}

/* Whether this rank only repeats what another holds. */
bool part_is_copy_at(const struct part *part, struct coordinates rank);

/* Offsets are in bytes: into the rank's local array, and into the stage. */
typedef void run_visitor(void *context, size_t local, size_t staged, size_t bytes);

/* Visits the runs of elements that a rank holds and the mask keeps, always in the same order. */
void part_visit(const struct part *part, struct coordinates rank, run_visitor *visit, void *context);
