#include "devmem/copy/block.h"

#include <string.h>

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return value < low ? low : value > high ? high : value;
}

struct region owned_column(const struct block *block, int64_t col)
{
    const struct region *region = &block->region;
    int64_t diagonal = region->col + col - region->row;
    int64_t skip = (block->mask & MASK_NO_DIAGONAL) != 0;
    int64_t first = block->mask & MASK_LOWER ? clamp(diagonal + skip, 0, region->rows) : 0;
    int64_t end = block->mask & MASK_UPPER ? clamp(diagonal + 1 - skip, 0, region->rows) : region->rows;
    return (struct region){first, col, end - first, 1};
}

/* `part` is relative to the block's region. */
static struct copy copy_of_part(const struct block *block, struct matrix packed, struct region part,
                                bool packing)
{
    struct matrix column = {block_column(block, block->region.col + part.col), block->matrix.ld};
    struct matrix host = matrix_from(column, block->element, block->region.row + part.row, 0);
    struct matrix other = matrix_from(packed, block->element, part.row, part.col);
    return copy_between(packing ? other : host, packing ? host : other, block->element, part);
}

static bool pack_part(const struct block *block, struct matrix packed, struct region part, enum stores stores)
{
    struct copy copy = copy_of_part(block, packed, part, true);
    return stream_copy_numbers(&copy, block->element, widest_vectors(), stores);
}

static bool unpack_part(const struct block *block, struct matrix packed, struct region part)
{
    struct copy copy = copy_of_part(block, packed, part, false);
    return stream_copy_numbers(&copy, block->element, widest_vectors(), STORES_STREAMING);
}

static bool pack_column(const struct block *block, struct matrix packed, int64_t col, enum stores stores)
{
    size_t size = element_size(block->element);
    struct region owned = owned_column(block, col);
    int64_t end = owned.row + owned.rows;
    char *column = matrix_at(packed, block->element, 0, col);
    memset(column, 0, owned.row * size);
    bool suspect = pack_part(block, packed, owned, stores);
    memset(column + end * size, 0, (block->region.rows - end) * size);

    int64_t diagonal = block->region.col + col - block->region.row;
    if ((block->mask & MASK_REAL_DIAGONAL) && element_is_complex(block->element) && diagonal >= owned.row &&
        diagonal < end)
        memset(column + diagonal * size + size / 2, 0, size / 2);
    return suspect;
}

bool block_pack(const struct block *block, struct matrix packed, enum stores stores)
{
    bool suspect = false;
    if (block->mask == MASK_FULL)
        suspect =
            pack_part(block, packed, (struct region){0, 0, block->region.rows, block->region.cols}, stores);
    else
        for (int64_t col = 0; col < block->region.cols; col++)
            suspect |= pack_column(block, packed, col, stores);
    stream_copy_finish();
    return suspect;
}

bool block_unpack(const struct block *block, struct matrix packed)
{
    bool suspect = false;
    if (block->mask == MASK_FULL)
        suspect = unpack_part(block, packed, (struct region){0, 0, block->region.rows, block->region.cols});
    else
        for (int64_t col = 0; col < block->region.cols; col++)
            suspect |= unpack_part(block, packed, owned_column(block, col));
    stream_copy_finish();
    return suspect;
}

/* A packed triangle as one column. */
static struct block as_stored(struct block block)
{
    if (block.mask & MASK_PACKED)
        block.region = (struct region){0, 0, block.matrix.ld * (block.matrix.ld + 1) / 2, 1};
    return block;
}

bool blocks_overlap(const struct block *first, const struct block *second)
{
    bool ordered = (uintptr_t)first->matrix.data <= (uintptr_t)second->matrix.data;
    struct block low = as_stored(ordered ? *first : *second), high = as_stored(ordered ? *second : *first);
    size_t distance = (uintptr_t)high.matrix.data - (uintptr_t)low.matrix.data;
    if (distance >= matrix_span_bytes(low.matrix, low.element, low.region) ||
        matrix_span_bytes(high.matrix, high.element, high.region) == 0)
        return false;
    size_t low_size = element_size(low.element), high_size = element_size(high.element);
    size_t pitch = (size_t)low.matrix.ld * low_size;
    if (low.region.cols == 1 || (high.region.cols > 1 && (size_t)high.matrix.ld * high_size != pitch))
        return true;
    size_t row = distance % pitch;
    return row < (size_t)low.region.rows * low_size || row + (size_t)high.region.rows * high_size > pitch;
}
