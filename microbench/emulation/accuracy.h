/* Products that are hard for fixed-point arithmetic, and the error of their results. */
#pragma once

#include "devmem/types/call.h"

enum { HARD_PRODUCT_COUNT = 10 };

/* Both take a square, packed, untransposed dgemm or zgemm in host memory. */
void hard_product_fill(const struct call *call, int which);

/* The worst in a few columns of the output, as a fraction of the sum of the terms' magnitudes. Infinite where
 * a NaN or an infinity was lost or made. */
double product_error(const struct call *call);
