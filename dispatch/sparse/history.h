/* Times seen for recent shapes of product. A sparse product's speed depends on a pattern that the model
 * does not look at, and programs repeat their products. Safe from any thread and after fork. */
#pragma once

#include "devmem/backend/sparse.h"
#include "dispatch/report/report.h"

void history_add(const struct sparse_kernel *product, enum route route, double seconds);

/* What the route has taken, or `predicted` until it has been taken twice: a first run pays for starting
 * threads and loading kernels. Now and then a slow CPU is given the benefit of the doubt. */
double history_seconds(const struct sparse_kernel *product, enum route route, double predicted);
