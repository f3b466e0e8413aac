#include "dispatch/execute/pieces.h"

#include "devmem/copy/block.h"
#include "devmem/copy/staging.h"

/* The largest multiple of `grain` up to `most`, or else as much as there is room for. */
static int64_t in_grains(int64_t most, int64_t grain)
{
    return most >= grain ? most / grain * grain : most > 1 ? most : 1;
}

struct cutting cut_region(struct region region, enum element element, size_t piece_bytes, bool by_rows)
{
    int64_t piece = (int64_t)(piece_bytes / element_size(element)),
            slot = (int64_t)(SLOT_BYTES / element_size(element));
    struct cutting cutting;
    if (by_rows) {
        cutting.cols = smaller(region.cols, slot);
        cutting.rows = smaller(region.rows, in_grains(piece / cutting.cols, ROW_GRAIN));
    } else {
        cutting.rows = smaller(region.rows, slot);
        cutting.cols =
            smaller(region.cols, in_grains(piece / packed_ld(cutting.rows, element), COLUMN_GRAIN));
    }
    cutting.down = (int32_t)divide_up(region.rows, cutting.rows);
    cutting.count = cutting.down * (int32_t)divide_up(region.cols, cutting.cols);
    return cutting;
}

struct region piece_region(struct region region, struct cutting cutting, int32_t index)
{
    int64_t row = index % cutting.down * cutting.rows, col = index / cutting.down * cutting.cols;
    return (struct region){region.row + row, region.col + col, smaller(cutting.rows, region.rows - row),
                           smaller(cutting.cols, region.cols - col)};
}
