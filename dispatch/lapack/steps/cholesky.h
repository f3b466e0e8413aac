/* Cholesky's factorization, of the problem's triangle. */
#pragma once

#include "dispatch/lapack/steps/factors.h"

/* G and its adjoint, where G is lower triangular whichever triangle is stored. */
struct factors cholesky_factors(const struct lapack_job *job, struct array a);

/* Factors `a`, which holds the program's matrix `host`, in place, and checks that. */
struct factors factor_cholesky(struct lapack_job *job, struct matrix host, struct array a);
