/* A rectangle of a host matrix, and which of its elements belong to the call. */
#pragma once

#include "devmem/copy/stream_copy.h"
#include "devmem/types/call.h"

/* Triangles are those of the whole matrix, so a region off the diagonal is all in or all out. */
enum mask {
    MASK_FULL = 0,
    MASK_LOWER = 1,
    MASK_UPPER = 2,
    MASK_NO_DIAGONAL = 4,   /* unit triangular: the diagonal is not the call's */
    MASK_REAL_DIAGONAL = 8, /* Hermitian: uploads drop the diagonal's imaginary part */
    MASK_PACKED = 16        /* LAPACK's packed storage: the triangle has no gaps, and `ld` is its order */
};

static inline unsigned mask_of_triangle(char uplo, char diag)
{
    return (uplo == 'U' ? MASK_UPPER : MASK_LOWER) | (diag == 'U' ? MASK_NO_DIAGONAL : 0);
}

struct block {
    struct matrix matrix;
    enum element element;
    struct region region;
    unsigned mask;
};

/* Where row 0 of a column of the whole matrix is, or would be. */
static inline void *block_column(const struct block *block, int64_t col)
{
    if (!(block->mask & MASK_PACKED))
        return matrix_at(block->matrix, block->element, 0, col);
    int64_t before = col * (block->mask & MASK_UPPER ? col + 1 : 2 * block->matrix.ld - col - 1) / 2;
    return matrix_at(block->matrix, block->element, before, 0);
}

/* The rows of one column that the mask keeps. Both are relative to the region. */
struct region owned_column(const struct block *block, int64_t col);

/* The leading dimension of a block's copy: aligned, for the kernels' sake, unless it is tiny. */
static inline int64_t packed_ld(int64_t rows, enum element element)
{
    int64_t alignment = (rows >= 256 ? 64 : 16) / (int64_t)element_size(element);
    return rows < 16 ? rows : divide_up(rows, alignment) * alignment;
}

/* Copies the block to `packed`, whose element (0, 0) is the region's first. Elements outside the mask
 * are not read, and become zero. True if an infinity or a NaN may be among those copied. */
bool block_pack(const struct block *block, struct matrix packed, enum stores stores);

/* The reverse. Elements outside the mask are not written. */
bool block_unpack(const struct block *block, struct matrix packed);

/* For blocks that start at their matrices' first elements; a triangle counts as its square, unless it is
 * packed. Exact for parts of one array. Otherwise any two whose address ranges meet count. */
bool blocks_overlap(const struct block *first, const struct block *second);
