/* The times of LAPACK's algorithms on a CPU or a GPU: calibrated where they have been, else built in. Pure.
 */
#pragma once

#include "devmem/backend/solver.h"
#include "perfdb/model/measured.h"

enum algorithm {
    ALGORITHM_GETRF,
    ALGORITHM_POTRF,
    ALGORITHM_GEQRF,
    ALGORITHM_SYEVD,
    ALGORITHM_GESDD, /* on a GPU, the polar decomposition */
    ALGORITHM_ORGQR,
    ALGORITHM_POTRI,
    ALGORITHM_EIGENVALUES,
    ALGORITHM_SINGULAR_VALUES,
    ALGORITHM_SYTRF,
    ALGORITHM_GEEV,
    ALGORITHM_GEEV_VALUES,
    CALIBRATED_ALGORITHM_COUNT,
    ALGORITHM_GESVD = CALIBRATED_ALGORITHM_COUNT,
    ALGORITHM_LEVEL2, /* one pass of matrix-vector work over the matrix */
    ALGORITHM_COUNT
};

/* An algorithm on an m x n matrix. k counts orgqr's reflectors, or an SVD's vectors of the longer side. */
struct factoring {
    enum algorithm algorithm;
    enum element element;
    int64_t m, n, k;
};

double factoring_seconds(const struct processor *processor, const struct factoring *factoring);

/* The name, size and work under which calibration stores the time. The name is that of the CPU's routine,
 * and ends in "_values" if that is to find no vectors. */
struct sample factoring_sample(const struct factoring *factoring, bool on_gpu);

/* One of the solver table's steps that are no factorization. */
double array_step_seconds(const struct processor *gpu, const struct step *step);

/* A kernel with a few columns, which waits for memory and for its own earlier rows. */
double thin_kernel_seconds(const struct processor *gpu, const struct call *call);

/* What a vendor's own factorizations take of OpenBLAS's time. */
static const double tuned_library_share = 0.4;

/* With cuSOLVER in the page cache. */
static const double usual_solver_setup_seconds = 0.12;
