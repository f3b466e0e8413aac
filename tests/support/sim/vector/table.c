/* The simulated device's vector table. */
#include "devmem/backend/vector.h"

#include "tests/support/element.h"
#include "tests/support/sim/sim.h"

#include <math.h>
#include <stdlib.h>

struct work {
    struct vector_call call;
    void *result;
};

/* The vector as one row, so that a negative step walks backwards from its highest address. */
static struct matrix as_row(struct vector vector, enum element element, int64_t length)
{
    struct matrix row = {vector.data, vector.step};
    if (vector.step < 0 && length > 0)
        row.data = matrix_at(row, element, 0, 1 - length);
    return row;
}

static double complex gemv_element(const struct vector_call *call, struct matrix x, int64_t i)
{
    bool transposed = vector_call_transposes(call);
    double complex sum = 0;
    for (int64_t j = 0; j < vector_x_length(call); j++) {
        double complex a = element_get(call->a, call->element, transposed ? j : i, transposed ? i : j);
        sum += (call->trans == 'C' || call->trans == 'R' ? conj(a) : a) * element_get(x, call->element, 0, j);
    }
    return sum;
}

/* As level 3, on one column. That reads only what the reference BLAS reads, and is quick. */
static void run_as_level3(const struct vector_call *call)
{
    static const enum family families[] = {[VECTOR_GEMV] = FAMILY_GEMM,
                                           [VECTOR_SYMV] = FAMILY_SYMM,
                                           [VECTOR_TRMV] = FAMILY_TRMM,
                                           [VECTOR_TRSV] = FAMILY_TRSM};
    enum element element = call->element;
    int64_t x_length = vector_x_length(call), y_length = vector_y_length(call);
    struct matrix x = as_row(call->x, element, x_length), y = as_row(call->y, element, y_length);
    struct matrix packed = {malloc((size_t)(x_length + y_length) * element_size(element)),
                            x_length + y_length};
    if (!packed.data)
        abort();
    for (int64_t i = 0; i < packed.ld; i++)
        element_set(packed, element, i, 0,
                    i < y_length ? element_get(y, element, 0, i) : element_get(x, element, 0, i - y_length));
    bool gemv = call->operation == VECTOR_GEMV,
         hermitian = call->operation == VECTOR_SYMV && element_is_complex(element);
    sim_compute(&(struct call){hermitian ? FAMILY_HEMM : families[call->operation],
                               element,
                               call->trans,
                               gemv ? 'N' : 0,
                               gemv ? 0 : 'L',
                               call->uplo,
                               call->diag,
                               y_length,
                               1,
                               x_length ? x_length : y_length,
                               call->alpha,
                               call->beta,
                               {call->a, matrix_from(packed, element, y_length, 0), packed}});
    for (int64_t i = 0; i < y_length; i++)
        element_set(y, element, 0, i, element_get(packed, element, i, 0));
    free(packed.data);
}

static void run(void *arguments)
{
    const struct work *work = arguments;
    const struct vector_call *call = &work->call;
    if (vector_call_has_matrix(call) && call->trans != 'R') {
        run_as_level3(call);
        return;
    }
    enum element element = call->element;
    int64_t x_length = vector_x_length(call), y_length = vector_y_length(call);
    struct matrix x = as_row(call->x, element, x_length), y = as_row(call->y, element, y_length);
    double complex alpha = scalar_value(call->alpha), beta = scalar_value(call->beta), total = 0;
    for (int64_t i = 0; i < (y_length ? y_length : x_length); i++) {
        double complex xi = i < x_length ? element_get(x, element, 0, i) : 0;
        double complex yi = y_length ? element_get(y, element, 0, i) : 0;
        switch (call->operation) {
        case VECTOR_GEMV:
            element_set(y, element, 0, i, alpha * gemv_element(call, x, i) + (beta == 0 ? 0 : beta * yi));
            break;
        case VECTOR_AXPY:
            element_set(y, element, 0, i, alpha * xi + yi);
            break;
        case VECTOR_DOT:
        case VECTOR_DOTC:
            total += (call->operation == VECTOR_DOTC ? conj(xi) : xi) * yi;
            break;
        case VECTOR_NRM2:
            total = hypot(creal(total), cabs(xi));
            break;
        case VECTOR_COPY:
            element_set(y, element, 0, i, xi);
            break;
        default:
            element_set(y, element, 0, i, alpha * yi);
        }
    }
    if (vector_call_reduces(call))
        element_set((struct matrix){work->result, 1}, element, 0, 0, total);
}

static void check_vector(const struct device *device, const struct vector_call *call, struct vector vector,
                         int64_t length)
{
    if (length == 0)
        return;
    bool forwards_only =
        vector_call_has_matrix(call) ? call->trans == 'R' : !vector_x_length(call) || !vector_y_length(call);
    if (vector.step == 0 || (vector.step < 0 && forwards_only))
        sim_misuse("a vector step that cuBLAS does not take");
    sim_check_matrix(device, (struct matrix){vector.data, labs(vector.step)}, call->element, 1, length,
                     "vector");
}

static enum device_status vector_kernel(struct device *device, struct stream *stream,
                                        const struct vector_call *call, void *result)
{
    if (!device->prepared || call->n < 1)
        sim_misuse("a vector kernel that is empty, or on an unprepared device");
    if (vector_call_has_matrix(call))
        sim_check_matrix(device, call->a, call->element, call->m, call->n, "a vector kernel's A");
    check_vector(device, call, call->x, vector_x_length(call));
    check_vector(device, call, call->y, vector_y_length(call));
    struct work work = {*call, result};
    return sim_enqueue(device, stream, SIM_EXTENSION, run, &work, sizeof work);
}

MODULE_EXPORT const struct vector_table ulms_vector_table = {.kernel = vector_kernel};
