/* Predicted times of LAPACK work. Pure. */
#pragma once

#include "dispatch/lapack/job/job.h"

/* What calibration records for loading the solvers and running the first one. */
#define LAPACK_SETUP_SAMPLE "lapack_setup"

struct in_core_prediction {
    const char *refusal;             /* why a GPU cannot take the problem, whatever its memory */
    double cpu_seconds, gpu_seconds; /* whole calls, warm, on the machine's first GPU */
    double cpu_joules, gpu_joules;
    double setup_seconds; /* once, beyond the cold start */
    double kernel_seconds, bytes_up, bytes_down;
    size_t device_bytes; /* without the solver's workspace */
    bool has_alternative;
};

struct in_core_prediction predict_in_core(const struct problem *problem, bool careful,
                                          const struct machine *machine);
