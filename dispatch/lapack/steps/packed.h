/* The program's triangular and Hermitian matrices, in full or in packed storage. On the device they are full.
 */
#pragma once

#include "dispatch/lapack/steps/arrays.h"

struct array uploaded_triangle(struct lapack_job *job, struct matrix host, unsigned mask);

/* `a` must not change afterwards. */
void output_triangle(struct lapack_job *job, struct matrix host, struct array a);
