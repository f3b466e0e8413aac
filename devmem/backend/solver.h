/* The solver table: the LAPACK work that a back end can do on matrices in its own memory. */
#pragma once

#include "devmem/backend/device.h"

#define SOLVER_TABLE_SYMBOL "ulms_solver_table"

/* Unless a line says otherwise, `a` is m x n and the step is the LAPACK routine of its name. */
enum step_kind {
    STEP_GETRF, /* vector: 64-bit pivots */
    STEP_POTRF,
    STEP_POTRI,
    STEP_GEQRF, /* vector: tau */
    STEP_ORGQR, /* vector: k of tau */
    STEP_SYEVD, /* vector: eigenvalues */
    /* m >= n. vector: singular values; b: U; c: the adjoint of V. */
    STEP_GESVD,
    /* The same through a polar decomposition, with vectors always, and c is V itself. Much faster, but it
     * gives up on a numerically singular matrix, with a non-zero info. */
    STEP_POLAR_SVD,
    STEP_FACTORING_COUNT,

    STEP_GETRS = STEP_FACTORING_COUNT, /* b: n x k */
    STEP_TRSM,                         /* b: n x k. The device table's kernel: never given to a solver. */
    STEP_ADJOINT,                      /* b becomes the conjugate transpose of a */
    STEP_SUM,  /* vector: the sum of the magnitudes of the m real numbers at a. It keeps NaN. */
    STEP_CLEAR /* zeroes m bytes at a */
};

struct step {
    enum step_kind kind;
    enum element element;
    char uplo, trans, diag;
    char job; /* syevd: 'N' or 'V'. SVD: 'N', 'S' (n columns of U) or 'A'. */
    int64_t m, n, k;
    struct matrix a, b, c;
    void *vector;
    int32_t *info; /* on the device; a step may leave it alone when all is well */
    void *work;
    size_t work_bytes;
};

struct solver;

/* One thread at a time. Failures are explained by the device table's error_text. */
struct solver_table {
    /* Loads the library. A failure is final. */
    enum device_status (*load)(void);
    /* Solvers last until the process ends. */
    enum device_status (*create)(struct device *device, struct solver **solver);
    /* The least work_bytes for the step, whose pointers are not used. DEVICE_NO_MEMORY if the step is too
     * large for the library. Call it before launching the step, while the solver is idle. */
    enum device_status (*reserve)(struct solver *solver, const struct step *step, size_t *work_bytes);
    /* May or may not wait for the step to finish. */
    enum device_status (*launch)(struct solver *solver, struct stream *stream, const struct step *step);
};

/* Whether singular values that span this range are too far apart for STEP_POLAR_SVD. */
static inline bool numerically_singular(enum element element, double largest, double smallest)
{
    return !(smallest > largest * (element_real(element) == ELEMENT_S ? 0x1p-21 : 0x1p-48));
}
