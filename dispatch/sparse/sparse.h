/* Where a product of a sparse and a dense matrix enters from the shim. */
#pragma once

#include "devmem/backend/sparse.h"
#include "dispatch/route/route.h"

/* For the size test: what a multiplication costs the CPU here, in those of gemm. */
enum { SPARSE_WEIGHT = 8 };

/* An SpMM in host memory whose matrix has four arrays: row i runs from product.s.offsets[i] to
 * row_ends[i]. Dimensions and leading dimensions are valid; product.s.entries is not set. */
struct spmm_call {
    struct operation operation; /* of spmm_kind, for route() */
    const void *library;
    struct sparse_kernel product;
    const void *row_ends;
    /* Has the real routine compute the columns of C from `first` on. With 0 it is the program's call. */
    void (*compute)(struct spmm_call *call, int64_t first);
};

extern const struct operation_kind spmm_kind;
