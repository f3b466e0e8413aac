/* Where the solver table cannot be relied on, because cuSOLVER cannot. They are asked before it is loaded. */
#pragma once

#include "devmem/types/call.h"

/* Whether singular values that span this range are too far apart for STEP_POLAR_SVD. */
static inline bool numerically_singular(enum element element, double largest, double smallest)
{
    return !(smallest > largest * (element_real(element) == ELEMENT_S ? 0x1p-21 : 0x1p-48));
}

/* For a host matrix. Exact zeros can stall the QR iteration, and the complex one then faults, which ends all
 * use of CUDA in the process. A cyclic shift does it; any rounding noise prevents it. */
static inline bool geev_may_fault(struct matrix a, enum element element, int64_t n)
{
    int64_t zeros = 0;
    for (int64_t i = 0; element_is_complex(element) && i < n; i++)
        zeros += real_at(a.data, element, 2 * i) == 0 && real_at(a.data, element, 2 * i + 1) == 0;
    return 2 * zeros > n;
}

/* STEP_GEQRF may reflect a column that begins with an exact zero the other way than LAPACK. */
static inline bool reflects_the_other_way(double first, double tau, double diagonal)
{
    return first == 0 && tau == 1 && diagonal > 0;
}
