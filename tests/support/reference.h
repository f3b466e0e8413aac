/* The level-3 routines by their definitions. It shares no arithmetic with the simulated device. */
#pragma once

#include "devmem/types/call.h"

/* Whether the standard lets the call read this stored element. */
bool reference_reads(const struct call *call, enum operand operand, int64_t row, int64_t col);

/* Whether this element of the output is the call's to write. */
bool reference_writes(const struct call *call, int64_t row, int64_t col);

/* Whether the imaginary parts on the operand's diagonal count as zero, whatever they hold. */
bool reference_has_real_diagonal(const struct call *call, enum operand operand);

/* Touches nothing else. Exact on small integers. */
void reference_compute(const struct call *call);
