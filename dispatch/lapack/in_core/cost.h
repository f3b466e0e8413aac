/* Predicted times of LAPACK work. Pure. */
#pragma once

#include "dispatch/lapack/job/job.h"
#include "dispatch/route/route.h"

/* What calibration records for loading the solvers and running the first one. */
#define LAPACK_SETUP_SAMPLE "lapack_setup"

struct in_core_prediction {
    struct prediction call; /* on the machine's first GPU; the obstacle holds whatever its memory */
    size_t device_bytes;    /* without the solver's workspace */
    bool has_alternative;
};

struct in_core_prediction predict_in_core(const struct problem *problem, bool careful,
                                          const struct machine *machine);
