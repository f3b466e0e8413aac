/* Elements of any type as `double complex`. */
#pragma once

#include "devmem/types/call.h"

#include <complex.h>

static inline double complex scalar_value(struct scalar scalar)
{
    return CMPLX(scalar.real, scalar.imag);
}

static inline double complex element_get(struct matrix matrix, enum element element, int64_t row, int64_t col)
{
    const void *at = matrix_at(matrix, element, row, col);
    switch (element) {
    case ELEMENT_S:
        return *(const float *)at;
    case ELEMENT_D:
        return *(const double *)at;
    case ELEMENT_C:
        return *(const float complex *)at;
    default:
        return *(const double complex *)at;
    }
}

static inline void element_set(struct matrix matrix, enum element element, int64_t row, int64_t col,
                               double complex value)
{
    void *at = matrix_at(matrix, element, row, col);
    switch (element) {
    case ELEMENT_S:
        *(float *)at = (float)creal(value);
        break;
    case ELEMENT_D:
        *(double *)at = creal(value);
        break;
    case ELEMENT_C:
        *(float complex *)at = (float complex)value;
        break;
    default:
        *(double complex *)at = value;
    }
}
