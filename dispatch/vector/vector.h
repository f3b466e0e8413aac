/* Where gemv, axpy, dot, scal, nrm2 and copy enter from the shim. */
#pragma once

#include "devmem/backend/vector.h"
#include "dispatch/report/report.h"

/* Computes and reports a valid, non-empty call that has an operand in device or managed memory. False if it
 * is for the real routine instead, and then nothing was written. Ends the program with a message if device
 * memory cannot be reached. Keeps errno and the floating-point environment. */
bool dispatch_vector(const struct vector_call *call, struct scalar *result);

/* The plain routine name, such as "dgemv", in static storage. */
const char *vector_name(const struct vector_call *call);

static inline struct call_shape shape_of_vector_call(const struct vector_call *call)
{
    return (struct call_shape){.sizes = {call->operation == VECTOR_GEMV ? call->m : 0, call->n}};
}

/* The sizes, for the log. */
void vector_describe(const struct vector_call *call, char *text, size_t size);
