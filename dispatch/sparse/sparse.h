/* Where a product of a sparse and a dense matrix enters from the shim. */
#pragma once

#include "devmem/backend/sparse.h"

/* For the size test: what a multiplication costs the CPU here, in those of gemm. */
enum { SPARSE_WEIGHT = 8 };

/* An SpMM in host memory whose matrix has four arrays: row i runs from product.s.offsets[i] to
 * row_ends[i]. Dimensions and leading dimensions are valid; product.s.entries is not set. */
struct spmm_call {
    const char *routine; /* for the report, in static storage */
    struct sparse_kernel product;
    const void *row_ends;
    /* Has the real routine compute the columns of C from `first` on. With 0 it is the program's call. */
    void (*compute)(struct spmm_call *call, int64_t first);
};

/* Computes the call on whichever route is best, and reports it. Keeps errno and the floating-point
 * environment as the real routine would. */
void dispatch_spmm(struct spmm_call *call);
