/* A matrix as the product of its factors. One description serves to multiply, to solve and to check. */
#pragma once

#include "dispatch/lapack/steps/arrays.h"

enum factor_kind {
    FACTOR_GENERAL,
    FACTOR_TRIANGLE,     /* or a trapezoid, which can only multiply, and not transposed */
    FACTOR_INTERCHANGES, /* the P of getrf's P L U */
    FACTOR_BANDS,        /* a diagonal and, if there are three columns, the bands below and above it */
    FACTOR_REFLECTORS    /* the Q of geqrf, which pads what it multiplies with zeros */
};

struct factor {
    enum factor_kind kind;
    char trans, uplo, diag;
    struct array a;
    struct array extra;    /* the reflectors' tau, or the bands of a symmetric matrix's inverse */
    const int32_t *pivots; /* on the host; `a` has them too */
};

enum { MOST_FACTORS = 5 };

struct factors {
    int count;
    struct factor list[MOST_FACTORS];
    double growth; /* how much larger than the matrix its factors may soundly be; 0 counts as 1 */
};

static inline struct factor general(struct array a, char trans)
{
    return (struct factor){FACTOR_GENERAL, trans, .a = a};
}

static inline struct factor triangle(struct array a, char uplo, char diag, char trans)
{
    return (struct factor){FACTOR_TRIANGLE, trans, uplo, diag, .a = a};
}

static inline struct triangle triangle_of(const struct factor *factor)
{
    return (struct triangle){factor->a, factor->uplo, factor->diag};
}

static inline struct factor bands(struct array a)
{
    return (struct factor){FACTOR_BANDS, 'N', .a = a};
}

static inline struct factors alone(struct factor factor)
{
    return (struct factors){1, .list = {factor}};
}

/* `pivots` count from 1, and last as long as the job. */
struct factor interchanges(struct lapack_job *job, const int32_t *pivots, int64_t count, char trans);

/* trans(matrix) x, as a new array. */
struct array multiply(struct lapack_job *job, const struct factors *matrix, char trans, struct array x);

/* Replaces b by the solution of trans(matrix) x = b, and checks its residual. */
void solve(struct lapack_job *job, const struct factors *matrix, char trans, struct array b);

/* Applies one factor's inverse, unchecked. */
void undo_factor(struct lapack_job *job, const struct factor *factor, char trans, struct array b);
