/* Where gemv, axpy, dot, scal, nrm2 and copy enter from the shim. */
#pragma once

#include "devmem/backend/vector.h"

/* Computes and reports a valid, non-empty call that has an operand in device or managed memory. False if it
 * is for the real routine instead, and then nothing was written. Ends the program with a message if device
 * memory cannot be reached. Keeps errno and the floating-point environment. */
bool dispatch_vector(const struct vector_call *call, struct scalar *result);

/* The plain routine name, such as "dgemv", in static storage. */
const char *vector_name(const struct vector_call *call);

/* The sizes, for the log. */
void vector_describe(const struct vector_call *call, char *text, size_t size);
