/* The singular value decomposition of a matrix that is not wide. */
#pragma once

#include "dispatch/lapack/steps/arrays.h"

struct svd {
    struct array u, v;
    double *values; /* descending, on the host; NULL unless the job is live */
};

/* Decomposes `a`, which it destroys, and checks that. U gets a's number of columns, or of rows. The vectors
 * are found even if nobody wants them, since the check needs them. */
struct svd decompose_svd(struct lapack_job *job, struct array a, int64_t u_columns);

/* For a routine that is said to destroy A. Programs look at A to see whether it was worked on in place, and
 * must not come to rely on its surviving, so its first element changes. */
void mark_destroyed(struct lapack_job *job, const struct svd *svd);

/* Real values from the device, in order. A solver may leave nearly equal ones out of order. The vectors are
 * not moved with them: if that matters, the residual shows it. */
double *fetch_sorted(struct lapack_job *job, struct array values, bool descending);

/* A device vector of the problem's type. */
struct array put_reals(struct lapack_job *job, const double *values, int64_t count);
