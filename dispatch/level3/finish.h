/* Computes a part of a call's output with another BLAS: the CPU's share, or what a device left undone. */
#pragma once

#include "dispatch/level3/cpu_blas.h"

/* The region must still hold what it held before the call. For trsm, the rows or columns that it draws
 * on must be finished; for trmm, untouched. */
void finish_region(const struct call *call, struct region region, struct cpu_blas *blas);
