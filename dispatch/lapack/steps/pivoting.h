/* QR with column pivoting, which cuSOLVER lacks. */
#pragma once

#include "dispatch/lapack/steps/reflectors.h"

/* A P = Q R */
struct pivoted_qr {
    struct qr qr;
    struct factor p;
};

/* Factors the program's A in place, checks that, and outputs the pivots. The columns that the program has
 * marked there come first. */
struct pivoted_qr factor_pivoted_qr(struct lapack_job *job, struct array a);

/* Interchanges that move nothing, for the caller to change. */
int32_t *new_swaps(struct lapack_job *job, int64_t count);
