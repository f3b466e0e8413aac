/* The solver table: the LAPACK work that a back end can do on matrices in its own memory. */
#pragma once

#include "devmem/backend/device.h"

#define SOLVER_TABLE_SYMBOL "ulms_solver_table"

/* `a` is m x n. A step has one row in perfdb/builtin/lapack.c, and one adapter in each back end. */
enum step_kind {
    /* LAPACK's algorithms, in the order of calibration. The answers are proposals, which the caller checks.
     */
    STEP_GETRF, /* vector: 64-bit pivots */
    STEP_POTRF,
    STEP_GEQRF, /* vector: tau */
    STEP_SYEVD, /* with eigenvectors. vector: eigenvalues, in any order where they are within rounding */
    /* As STEP_GESVD, through a polar decomposition, and c is V itself. Much faster, but it gives up on a
     * numerically singular matrix, with a non-zero info. */
    STEP_POLAR_SVD,
    CPU_ORGQR,    /* no back end takes the CPU_ steps, which only price the real routines */
    STEP_INVERSE, /* from Cholesky's factor */
    CPU_EIGENVALUES,
    CPU_SINGULAR_VALUES,
    STEP_SYTRF, /* vector: 32-bit pivots */
    /* `a` becomes its Schur form. vector: eigenvalues, of a real matrix all real parts and then all imaginary
     * ones; b: right eigenvectors. */
    STEP_GEEV,
    CPU_GEEV_VALUES,
    /* m >= n. vector: singular values; b: k columns of U, where k is m or n; c: the adjoint of V. */
    STEP_GESVD,
    CPU_LEVEL2, /* one pass of matrix-vector work over the matrix */
    SOLVER_STEP_COUNT,

    STEP_CLEAR = SOLVER_STEP_COUNT, /* a = 0 */
    STEP_COPY,                      /* b = a; with `trans`, b is n x m */
    STEP_ADD,                       /* b += alpha a; likewise */
    STEP_SCALE,                     /* b = diag(vector) a, or a diag(vector) if `side` is 'R'. b may be a. */
    STEP_INTERCHANGE, /* of a's rows by k 32-bit pivots in `vector`, as laswp; with `trans`, the last first */
    /* b = trans(a) c, where `a` is triangular and the others have k columns. In place, as the device table
     * has it, cuBLAS takes ten times as long over a few columns. */
    STEP_TRMM,
    STEP_SWAP, /* a and b, which are rows */
    /* For these three `vector` is host memory, which must stay until the stream is drained. */
    STEP_PUT,     /* a = vector, whose columns have no gaps */
    STEP_GET,     /* the reverse */
    STEP_LARGEST, /* a real number, as large as a's largest real or imaginary part, or not finite if one is
                     not. a's columns have no gaps. */
    STEP_COUNT
};

struct step {
    enum step_kind kind;
    enum element element;
    char uplo, diag, side;
    char trans; /* 0, 'T' or 'C' */
    double alpha;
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
    /* An old library lacks some steps. */
    bool (*offers)(enum step_kind kind);
    /* Solvers last until the process ends. */
    enum device_status (*create)(struct device *device, struct solver **solver);
    /* The least work_bytes for one of the first SOLVER_STEP_COUNT steps, whose pointers are not used.
     * DEVICE_NO_MEMORY if the step is too large for the library. Call it before launching the step, while the
     * solver is idle. */
    enum device_status (*reserve)(struct solver *solver, const struct step *step, size_t *work_bytes);
    /* May or may not wait for the step to finish. */
    enum device_status (*launch)(struct solver *solver, struct stream *stream, const struct step *step);
};
