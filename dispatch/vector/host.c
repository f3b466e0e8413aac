#include "dispatch/vector/host.h"

#include "devmem/types/scalar.h"
#include "perfdb/model/arithmetic.h"

#include <float.h>

static void *address_of(const struct vector_call *call, struct vector vector, int64_t length, int64_t i)
{
    return matrix_at((struct matrix){vector.data, vector.step}, call->element, 0,
                     vector.step < 0 ? i - (length - 1) : i);
}

static struct scalar x_at(const struct vector_call *call, int64_t i)
{
    return scalar_load(address_of(call, call->x, vector_x_length(call), i), call->element);
}

/* sum + a b, with a conjugated on request. Real elements skip the imaginary parts, where an infinity
 * would make a NaN. */
static struct scalar add_product(const struct vector_call *call, struct scalar sum, struct scalar a,
                                 bool conjugate, struct scalar b)
{
    if (!element_is_complex(call->element))
        return (struct scalar){sum.real + a.real * b.real, 0};
    double imag = conjugate ? -a.imag : a.imag;
    return (struct scalar){sum.real + a.real * b.real - imag * b.imag,
                           sum.imag + a.real * b.imag + imag * b.real};
}

static struct scalar gemv_element(const struct vector_call *call, int64_t i, struct scalar y)
{
    const struct scalar zero = {0};
    struct scalar scaled = scalar_is_zero(call->beta) ? zero : add_product(call, zero, call->beta, false, y),
                  sum = zero;
    if (scalar_is_zero(call->alpha))
        return scaled;
    bool transposed = vector_call_transposes(call), conjugate = call->trans == 'C' || call->trans == 'R';
    for (int64_t j = 0; j < vector_x_length(call); j++) {
        const void *a = matrix_at(call->a, call->element, transposed ? j : i, transposed ? i : j);
        sum = add_product(call, sum, scalar_load(a, call->element), conjugate, x_at(call, j));
    }
    return add_product(call, scaled, call->alpha, false, sum);
}

/* Scales by the largest part, so that no square overflows or vanishes. */
static double norm(const struct vector_call *call)
{
    double scale = DBL_MIN, sum = 0;
    for (int64_t i = 0; i < call->n; i++) {
        struct scalar x = x_at(call, i);
        scale = lesser(greater(greater(__builtin_fabs(x.real), __builtin_fabs(x.imag)), scale), DBL_MAX);
    }
    for (int64_t i = 0; i < call->n; i++) {
        struct scalar x = x_at(call, i);
        sum += (x.real / scale) * (x.real / scale) + (x.imag / scale) * (x.imag / scale);
    }
    return scale * __builtin_sqrt(sum);
}

static struct scalar new_y(const struct vector_call *call, int64_t i, struct scalar y)
{
    switch (call->operation) {
    case VECTOR_GEMV:
        return gemv_element(call, i, y);
    case VECTOR_AXPY:
        return add_product(call, y, call->alpha, false, x_at(call, i));
    case VECTOR_SCAL:
        return add_product(call, (struct scalar){0}, call->alpha, false, y);
    case VECTOR_SCAL_REAL:
        return (struct scalar){call->alpha.real * y.real, call->alpha.real * y.imag};
    default:
        return x_at(call, i);
    }
}

struct scalar vector_compute(const struct vector_call *call)
{
    struct scalar result = {call->operation == VECTOR_NRM2 ? norm(call) : 0, 0};
    int64_t length = vector_y_length(call);
    for (int64_t i = 0; i < length; i++) {
        void *at = address_of(call, call->y, length, i);
        struct scalar y = scalar_load(at, call->element);
        if (vector_call_reduces(call))
            result = add_product(call, result, x_at(call, i), call->operation == VECTOR_DOTC, y);
        else
            scalar_store(at, call->element, new_y(call, i, y));
    }
    return result;
}
