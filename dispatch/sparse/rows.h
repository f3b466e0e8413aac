/* From a program's four-array matrix to the three-array form that a device takes. */
#pragma once

#include "dispatch/sparse/sparse.h"

struct packed_rows {
    struct csr csr; /* points into the program's columns and values if its rows are adjacent */
    void *owned[3];
};

/* The number of entries. Gaps between the rows count as entries if the product is too light for a GPU anyway.
 */
int64_t rows_estimate_entries(const struct spmm_call *call);

/* NULL, or why the matrix cannot go to a device. Every index is checked, because a bad one would end the
 * CUDA context that the program shares with us. Call rows_free either way. */
const char *rows_pack(const struct spmm_call *call, struct packed_rows *packed);

void rows_free(struct packed_rows *packed);
