/* Vector operations, and the table by which a back end offers them. */
#pragma once

#include "devmem/backend/device.h"

#define VECTOR_TABLE_SYMBOL "ulms_vector_table"

enum vector_operation {
    VECTOR_GEMV,
    VECTOR_AXPY,
    VECTOR_DOT,
    VECTOR_DOTC, /* conjugates x */
    VECTOR_SCAL,
    VECTOR_SCAL_REAL, /* a complex vector by a real number */
    VECTOR_NRM2,
    VECTOR_COPY,
    VECTOR_SYMV, /* hemv, for complex elements */
    VECTOR_TRMV,
    VECTOR_TRSV,
    VECTOR_OPERATION_COUNT
};

/* As in BLAS, `data` is the lowest address, so with a negative step it is the last element. */
struct vector {
    void *data;
    int64_t step;
};

/* Column-major. The output is always y: scal, trmv and trsv have no x, and nrm2 no y. A is m x n, and
 * square but for gemv; the other operations work on n elements. */
struct vector_call {
    enum vector_operation operation;
    enum element element;
    char trans; /* 'N', 'T', and for complex elements 'C', or in gemv 'R' to conjugate without transposing */
    char uplo, diag;
    int64_t m, n;
    struct scalar alpha, beta;
    struct matrix a;
    struct vector x, y;
};

struct vector_table {
    /* Like device_table.kernel, and nothing is written if it fails at once. The call is not empty, its
     * steps are not zero, and they are positive for scal, nrm2 and 'R'. `result` is host memory for one
     * element, valid once the stream is drained: a dot product, or a norm in its real part. */
    enum device_status (*kernel)(struct device *device, struct stream *stream, const struct vector_call *call,
                                 void *result);
};

static inline bool vector_call_transposes(const struct vector_call *call)
{
    return call->operation == VECTOR_GEMV && (call->trans == 'T' || call->trans == 'C');
}

static inline bool vector_call_is_triangular(const struct vector_call *call)
{
    return call->operation == VECTOR_TRMV || call->operation == VECTOR_TRSV;
}

static inline bool vector_call_has_matrix(const struct vector_call *call)
{
    return call->operation == VECTOR_GEMV || call->operation == VECTOR_SYMV ||
           vector_call_is_triangular(call);
}

static inline bool vector_call_reads_output(const struct vector_call *call)
{
    bool has_beta = call->operation == VECTOR_GEMV || call->operation == VECTOR_SYMV;
    return call->operation != VECTOR_COPY && !(has_beta && scalar_is_zero(call->beta));
}

static inline int64_t vector_x_length(const struct vector_call *call)
{
    if (call->operation == VECTOR_SCAL || call->operation == VECTOR_SCAL_REAL ||
        vector_call_is_triangular(call))
        return 0;
    return vector_call_transposes(call) ? call->m : call->n;
}

static inline int64_t vector_y_length(const struct vector_call *call)
{
    if (call->operation == VECTOR_NRM2)
        return 0;
    return call->operation == VECTOR_GEMV && !vector_call_transposes(call) ? call->m : call->n;
}

/* Whether the operation gives a number and writes no operand. */
static inline bool vector_call_reduces(const struct vector_call *call)
{
    return call->operation == VECTOR_DOT || call->operation == VECTOR_DOTC || call->operation == VECTOR_NRM2;
}
