/* Condition numbers, by Higham's refinement of Hager's method, which is LAPACK's too. The same steps on the
 * same factors give the same estimate, to rounding. */
#pragma once

#include "dispatch/lapack/steps/factors.h"

/* What the real routine spends on each triangular factor, in passes of CPU_LEVEL2 over a square. */
enum { ESTIMATE_PASSES = 18 };

/* Outputs rcond for a matrix of this norm. The estimate solves with `trans` for the matrix whose 1-norm is
 * meant, and with `back` for its adjoint. */
void estimate_condition(struct lapack_job *job, const struct factors *matrix, char trans, char back,
                        double norm);

/* The same for the problem's `norm` option, and a matrix of no symmetry. */
void estimate_condition_in_norm(struct lapack_job *job, const struct factors *matrix, double norm);

/* The problem's anorm. Zero, NaN and the like have special answers, which the real routine gives. */
double given_norm(struct lapack_job *job);
