/* One valid LAPACK call. */
#pragma once

#include "devmem/types/call.h"

/* Named after the real routines. */
enum lapack_routine {
    LAPACK_GETRF,
    LAPACK_GETRS,
    LAPACK_GESV,
    LAPACK_POTRF,
    LAPACK_POTRS,
    LAPACK_POSV,
    LAPACK_POTRI,
    LAPACK_TRTRS,
    LAPACK_GEQRF,
    LAPACK_ORGQR,
    LAPACK_SYEV,
    LAPACK_SYEVD,
    LAPACK_SYEVR,
    LAPACK_GESVD,
    LAPACK_GESDD,
    LAPACK_ROUTINE_COUNT
};

/* Singular vectors or eigenvectors, and where they go: possibly over A. */
struct vectors {
    int64_t count; /* 0: not wanted */
    struct matrix matrix;
};

/* Options are upper-case letters, 0 where the routine has none. Real problems never hold 'C'. */
struct problem {
    enum lapack_routine routine;
    enum element element;
    char uplo, trans, diag;
    int64_t m, n; /* of A */
    int64_t k;    /* columns of B, or reflectors for orgqr */
    struct matrix a, b;
    struct vectors left;  /* columns: U, or the eigenvectors */
    struct vectors right; /* rows: the adjoint of V */
    void *vector;         /* pivots, tau, eigenvalues or singular values */
    bool wide_pivots;     /* of 64 bits */
    bool tuned_library;   /* the real routine is a vendor's own */
};

/* The plain routine name, such as "zheevd", in static storage. */
const char *lapack_name(enum lapack_routine routine, enum element element);

static inline int64_t problem_order(const struct problem *problem)
{
    return problem->m < problem->n ? problem->m : problem->n;
}

static inline bool lapack_has_right_sides(enum lapack_routine routine)
{
    return routine == LAPACK_GETRS || routine == LAPACK_GESV || routine == LAPACK_POTRS ||
           routine == LAPACK_POSV || routine == LAPACK_TRTRS;
}

static inline bool lapack_has_pivots(enum lapack_routine routine)
{
    return routine <= LAPACK_GESV;
}

static inline int64_t problem_pivot(const struct problem *problem, int64_t index)
{
    return problem->wide_pivots ? ((const int64_t *)problem->vector)[index]
                                : ((const int32_t *)problem->vector)[index];
}

/* Why only the real routine can answer, judging by the diagonal and the pivots; else NULL. */
const char *problem_flaw(const struct problem *problem);
