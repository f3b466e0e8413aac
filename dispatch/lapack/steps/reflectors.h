/* Householder reflectors as geqrf stores them, applied in wide panels so that the work is matrix products. */
#pragma once

#include "dispatch/lapack/steps/factors.h"

/* `a` has a reflector below the diagonal of each column. */
static inline struct factor reflectors(struct array a, struct array tau)
{
    return (struct factor){FACTOR_REFLECTORS, 'N', .a = a, .extra = tau};
}

/* b becomes Q b, or the product with Q's adjoint. */
void apply_reflectors(struct lapack_job *job, const struct factor *q, char trans, struct array b);

/* Replaces `a`, whose first columns are q's, by as many columns of Q. */
void expand_reflectors(struct lapack_job *job, const struct factor *q, struct array a);

struct qr {
    struct factor q, r;
};

/* The factors that geqrf leaves in `a`. */
static inline struct qr qr_in(struct array a, struct array tau)
{
    return (struct qr){reflectors(columns_of(a, 0, tau.rows), tau),
                       triangle(rows_of(a, 0, tau.rows), 'U', 'N', 'N')};
}

/* Factors `a` in place, unchecked. */
struct qr reflect(struct lapack_job *job, struct array a, struct array tau);

/* That Q R x is this image. */
void check_qr(struct lapack_job *job, const struct qr *qr, struct array x, struct array image);

/* Both of those. */
struct qr factor_qr(struct lapack_job *job, struct array a);

/* R of a tall matrix as a new array, with zeros below the diagonal. */
struct array copy_of_r(struct lapack_job *job, const struct qr *qr);

/* Refuses if a column of a tall matrix is within this share of its length from the span of those before it.
 */
void expect_independent_columns(struct lapack_job *job, const struct qr *qr, double share,
                                const char *reason);
