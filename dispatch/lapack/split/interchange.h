/* Row interchanges in the program's memory. */
#pragma once

#include "dispatch/lapack/job/problem.h"

#include <signal.h>

/* The problem's pivots from `first`, applied to the first columns of a matrix that has the problem's rows. */
struct interchanges {
    const struct problem *problem;
    struct matrix matrix;
    int64_t cols, first, count;
    bool backwards;
};

/* On the copy threads, or on this one if they cannot be had. The mask is as in struct pace. */
void interchange_rows(const struct interchanges *interchanges, int threads, const sigset_t *signal_mask);

/* Whether the problem's pivots are such as getrf gives. */
bool pivots_are_valid(const struct problem *problem);
