/* Facts about a call's data that its shape does not tell. */
#pragma once

#include "devmem/backend/device.h"

/* When alpha or k is 0 the inputs are not referenced, and the call becomes a gemm or rank-k update with
 * k = 0, which only scales its output. */
struct call without_void_product(const struct call *call);

/* For a call without a void product. */
static inline bool call_is_empty(const struct call *call)
{
    return call->m == 0 || call->n == 0 || (call->k == 0 && call->beta.real == 1 && call->beta.imag == 0);
}

/* Exact for submatrices of one array. Otherwise any two operands whose address ranges meet count. */
bool output_overlaps_input(const struct call *call);

/* Whether these calls' output, taken together, is large, dense and mostly in pages that do not exist yet. */
bool output_is_untouched(const struct call *calls, int32_t count);

/* As far as the CUDA hooks know. */
void locate_operands(const struct call *call, struct placement placements[OPERAND_COUNT]);
