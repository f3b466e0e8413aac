/* A solver's step on host memory, by a LAPACK with 32-bit integers. */
#pragma once

#include "devmem/backend/solver.h"

struct host_symbol {
    char text[16];
};

/* The Fortran symbol that does a factoring step or STEP_GETRS. Both SVD steps are gesdd. */
struct host_symbol host_step_symbol(const struct step *step);

/* Calls that routine, which leaves the adjoint of V in `c`, and stores its info. False without memory. */
bool host_step_run(const struct step *step, void *routine);
