/* How a transfer is cut into the pieces that each pass through one staging slot. */
#pragma once

#include "devmem/types/call.h"

/* Packed columns are padded to whole cache lines, and are copied four at a time. */
enum { ROW_GRAIN = 16, COLUMN_GRAIN = 4 };

struct cutting {
    int64_t rows, cols;  /* of a full piece */
    int32_t down, count; /* pieces in one column of pieces, and in all */
};

/* Pieces are whole columns, or whole rows if `by_rows`, unless a single one overflows a staging slot. */
struct cutting cut_region(struct region region, enum element element, size_t piece_bytes, bool by_rows);

struct region piece_region(struct region region, struct cutting cutting, int32_t index);
