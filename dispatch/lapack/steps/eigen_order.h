/* geev returns its eigenvalues in no particular order, and the two sides' orders differ. */
#pragma once

#include "dispatch/lapack/job/problem.h"

/* Sorts the program's eigenpairs by falling distance from a point near zero, which is placed so that values
 * of one modulus do not tie, and gives the vectors their standard signs. Conjugate pairs stay together. */
void put_eigenpairs_in_order(const struct problem *problem);
