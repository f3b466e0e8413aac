/* Has a CPU's LAPACK with 32-bit integers solve a problem. */
#pragma once

#include "dispatch/lapack/job/problem.h"

struct host_symbol {
    char text[16];
};

/* The Fortran symbol of the problem's routine. */
struct host_symbol host_symbol_of(const struct problem *problem);

/* For a problem without real arguments, whose arrays and info are set. Finds the workspaces itself. False
 * without memory. */
bool host_call(struct problem problem, void *routine);
