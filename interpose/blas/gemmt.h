/* gemmt on the CPU. Many libraries lack it, and some have it wrong. */
#pragma once

#include "interpose/entry/arguments.h"

/* Computes a part of a call. The library's own gemmt will not do: OpenBLAS's may conjugate B in place while
 * the GPUs are reading it. */
void gemmt_by_gemm(const struct binding *binding, void *gemm, const struct call *call);

/* If the binding lacks its routine, does all that the routine would, for any arguments, and returns true. */
bool gemmt_stand_in(const struct binding *binding, const struct arguments *arguments);

/* Whether the library may fill the other triangle, which a program that works with it has allowed for. */
bool gemmt_may_be_mirrored(const struct binding *binding, const struct arguments *arguments,
                           enum element element);
