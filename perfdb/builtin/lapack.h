/* The times of LAPACK's algorithms on a CPU or a GPU: calibrated where they have been, else built in. Pure.
 */
#pragma once

#include "devmem/backend/solver.h"
#include "perfdb/model/measured.h"

/* One of the first SOLVER_STEP_COUNT steps. Stored profiles hold times relative to these figures, so only
 * `cpu.uncalibrated` may change. */
struct step_row {
    const char *name;         /* of the CPU's routine, and "_values" if that is to find no vectors */
    const char *complex_name; /* if it differs */
    const char *failure;      /* what a non-zero info means; NULL if no back end takes the step */
    enum { NOT_CALIBRATED, ON_ANY_MATRIX, ON_DEFINITE_MATRIX, ON_REFLECTORS } calibration;
    double long_flops, cube_flops; /* times long side x order^2, and times order^3 */
    bool iterates;                 /* on the square part of a long matrix only */
    /* Efficiencies are against gemm, the CPU's on one thread. A CPU is held up by work on each element, such
     * as panels, and by the serial share of the operations. Until calibration it is taken to need only a
     * share of that time, since doubt must keep a call on the CPU. */
    struct {
        double efficiency, serial_share, element_seconds, uncalibrated;
    } cpu;
    /* A GPU is held up by a chain of small kernels for each column, and by passes over the matrix. */
    struct {
        double efficiency, element_seconds, column_seconds, passes, column_passes;
    } gpu;
};

extern const struct step_row step_rows[SOLVER_STEP_COUNT];

/* A step on an m x n matrix. k counts orgqr's reflectors, or an SVD's vectors of the longer side. */
struct factoring {
    enum step_kind kind;
    enum element element;
    int64_t m, n, k;
};

double factoring_seconds(const struct processor *processor, const struct factoring *factoring);

/* The name, size and work under which calibration stores the time. */
struct sample factoring_sample(const struct factoring *factoring, bool on_gpu);

/* One of the solver table's steps that are no factorization. */
double array_step_seconds(const struct processor *gpu, const struct step *step);

/* A kernel with a few columns, which waits for memory and for its own earlier rows. */
double thin_kernel_seconds(const struct processor *gpu, const struct call *call);

/* What a vendor's own factorizations take of OpenBLAS's time. */
static const double tuned_library_share = 0.4;

/* With cuSOLVER in the page cache. */
static const double usual_solver_setup_seconds = 0.12;
