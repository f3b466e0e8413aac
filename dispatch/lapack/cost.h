/* Predicted times of LAPACK work. Pure. */
#pragma once

#include "dispatch/lapack/recipe.h"
#include "perfdb/model/measured.h"

/* What calibration records for loading the solvers and running the first one. */
#define LAPACK_SETUP_SAMPLE "lapack_setup"

struct lapack_estimate {
    double cpu_seconds, gpu_seconds; /* whole calls, warm, on the machine's first GPU */
    double cpu_joules, gpu_joules;
    double setup_seconds; /* once, beyond the cold start */
};

struct lapack_estimate lapack_estimate(const struct problem *problem, const struct recipe *recipe,
                                       const struct machine *machine);

/* The name, size and work under which calibration stores the time of a factoring step. */
struct sample step_sample(const struct step *step, bool on_gpu);
