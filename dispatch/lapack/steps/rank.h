/* The numerical rank of a least-squares problem. Both refuse if rounding could change the answer. */
#pragma once

#include "dispatch/lapack/steps/arrays.h"

/* How many of these singular values, on the host, count. */
int64_t rank_of_values(struct lapack_job *job, const double *values, int64_t order);

/* As gelsy has it: the order of R's largest leading triangle whose estimated condition is within the cutoff.
 */
int64_t rank_of_triangle(struct lapack_job *job, struct array r);
