#include "dispatch/sparse/rows.h"

#include <stdlib.h>
#include <string.h>

/* Multiplications in a row, from which reading its offsets costs nothing in comparison. */
enum { WORK_WORTH_COUNTING = 64 };

static const char NO_MEMORY[] = "no host memory to pack the sparse matrix";

int64_t rows_estimate_entries(const struct spmm_call *call)
{
    const struct csr *s = &call->product.s;
    int64_t first = index_at(s->offsets, s->wide, 0), end = index_at(call->row_ends, s->wide, s->rows - 1);
    int64_t span = first >= s->base && end > first ? end - first : 0;
    bool three_arrays = call->row_ends == (const char *)s->offsets + index_size(s->wide);
    if (three_arrays || (double)span * (double)call->product.width < WORK_WORTH_COUNTING * (double)s->rows)
        return span;
    uint64_t entries = 0;
    for (int64_t row = 0; row < s->rows; row++)
        entries +=
            (uint64_t)index_at(call->row_ends, s->wide, row) - (uint64_t)index_at(s->offsets, s->wide, row);
    return entries < (uint64_t)span ? (int64_t)entries : span;
}

static bool columns_in_range(const struct csr *s)
{
    enum { RUN = 256 }; /* a fixed count lets the compiler use vector instructions */
    int64_t entry = 0;
    unsigned outside = 0;
    for (; !s->wide && entry + RUN <= s->entries; entry += RUN) {
        const uint32_t *run = (const uint32_t *)s->columns + entry;
        for (int i = 0; i < RUN; i++)
            outside |= run[i] - (uint32_t)s->base >= (uint32_t)s->cols;
    }
    for (; entry < s->entries; entry++)
        outside |= (uint64_t)index_at(s->columns, s->wide, entry) - s->base >= (uint64_t)s->cols;
    return !outside;
}

/* Fills in the offsets and the number of entries. False if a row is invalid. */
static bool count_rows(const struct spmm_call *call, struct csr *to, bool *adjacent)
{
    const struct csr *from = &call->product.s;
    const bool wide = from->wide;
    const int64_t most = (wide ? INT64_MAX / 32 : INT32_MAX) - from->base;
    int64_t entries = 0, previous_end = index_at(from->offsets, wide, 0);
    index_set(to->offsets, wide, 0, from->base);
    *adjacent = true;
    for (int64_t row = 0; row < from->rows; row++) {
        int64_t start = index_at(from->offsets, wide, row), end = index_at(call->row_ends, wide, row);
        if (start < from->base || end < start || end - start > most - entries)
            return false;
        *adjacent &= start == previous_end;
        previous_end = end;
        entries += end - start;
        index_set(to->offsets, wide, row + 1, entries + from->base);
    }
    to->entries = entries;
    return true;
}

/* Copies every row's items of `size` bytes into one new array. */
static void *gather(const struct csr *from, const struct csr *to, const char *items, size_t size)
{
    char *gathered = malloc(to->entries * size);
    for (int64_t row = 0; gathered && row < from->rows; row++) {
        int64_t at = index_at(to->offsets, to->wide, row),
                count = index_at(to->offsets, to->wide, row + 1) - at;
        memcpy(gathered + (at - to->base) * size,
               items + (index_at(from->offsets, from->wide, row) - from->base) * size, count * size);
    }
    return gathered;
}

const char *rows_pack(const struct spmm_call *call, struct packed_rows *packed)
{
    const struct csr *from = &call->product.s;
    struct csr *to = &packed->csr;
    size_t index = index_size(from->wide), value = element_size(call->product.element);
    *packed = (struct packed_rows){.csr = *from};
    to->offsets = packed->owned[0] = malloc((from->rows + 1) * index);
    if (!to->offsets)
        return NO_MEMORY;
    bool adjacent;
    if (!count_rows(call, to, &adjacent))
        return "the row offsets are invalid";
    if (to->entries == 0)
        return "the sparse matrix is empty";
    if ((to->entries - 1) / to->rows >= to->cols)
        return "the sparse matrix has more entries than positions";
    if (adjacent) {
        int64_t skipped = index_at(from->offsets, from->wide, 0) - from->base;
        to->columns = (char *)from->columns + skipped * index;
        to->values = (char *)from->values + skipped * value;
    } else {
        to->columns = packed->owned[1] = gather(from, to, from->columns, index);
        to->values = packed->owned[2] = gather(from, to, from->values, value);
        if (!to->columns || !to->values)
            return NO_MEMORY;
    }
    return columns_in_range(to) ? NULL : "a column index lies outside the matrix";
}

void rows_free(struct packed_rows *packed)
{
    for (size_t i = 0; i < sizeof packed->owned / sizeof *packed->owned; i++)
        free(packed->owned[i]);
}
