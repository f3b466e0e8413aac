/* Facts about a call's data that its shape does not tell. */
#pragma once

#include "devmem/backend/device.h"

/* When alpha or k is 0 the inputs are not referenced, and the call becomes a gemm or rank-k update with
 * k = 0, which only scales its output. */
struct call without_void_product(const struct call *call);

/* Exact for submatrices of one array. Otherwise any two operands whose address ranges meet count. */
bool output_overlaps_input(const struct call *call);

/* Whether the output is large, dense and mostly in pages that do not exist yet. */
bool output_is_untouched(const struct call *call);

/* As far as the CUDA hooks know. */
void locate_operands(const struct call *call, struct placement placements[OPERAND_COUNT]);
