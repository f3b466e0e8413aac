/* The vector table, through cuBLAS's 64-bit interface. */
#include "devmem/backend/vector.h"
#include "devmem/cuda/backend.h"
#include "devmem/types/scalar.h"

#include <dlfcn.h>
#include <stdio.h>

/* The double-precision prototypes serve all four precisions. */
union routine {
    void *address;
    __typeof__(cublasDgemv_v2_64) *gemv;
    __typeof__(cublasDaxpy_v2_64) *axpy;
    __typeof__(cublasDdot_v2_64) *dot;
    __typeof__(cublasDscal_v2_64) *scal;
    __typeof__(cublasDnrm2_v2_64) *nrm2;
    __typeof__(cublasDcopy_v2_64) *copy;
    __typeof__(cublasDsymv_v2_64) *symv;
    __typeof__(cublasDtrmv_v2_64) *triangular; /* trsv has the same parameters */
};

static union routine find_routine(enum vector_operation operation, enum element element)
{
    static const char *const names[VECTOR_OPERATION_COUNT][ELEMENT_COUNT] = {
        [VECTOR_GEMV] = {"Sgemv", "Dgemv", "Cgemv", "Zgemv"},
        [VECTOR_AXPY] = {"Saxpy", "Daxpy", "Caxpy", "Zaxpy"},
        [VECTOR_DOT] = {"Sdot", "Ddot", "Cdotu", "Zdotu"},
        [VECTOR_DOTC] = {"Sdot", "Ddot", "Cdotc", "Zdotc"},
        [VECTOR_SCAL] = {"Sscal", "Dscal", "Cscal", "Zscal"},
        [VECTOR_SCAL_REAL] = {"Sscal", "Dscal", "Csscal", "Zdscal"},
        [VECTOR_NRM2] = {"Snrm2", "Dnrm2", "Scnrm2", "Dznrm2"},
        [VECTOR_COPY] = {"Scopy", "Dcopy", "Ccopy", "Zcopy"},
        [VECTOR_SYMV] = {"Ssymv", "Dsymv", "Chemv", "Zhemv"},
        [VECTOR_TRMV] = {"Strmv", "Dtrmv", "Ctrmv", "Ztrmv"},
        [VECTOR_TRSV] = {"Strsv", "Dtrsv", "Ctrsv", "Ztrsv"},
    };
    static union routine routines[VECTOR_OPERATION_COUNT][ELEMENT_COUNT];
    union routine *routine = &routines[operation][element];
    if (!routine->address) {
        char symbol[32];
        snprintf(symbol, sizeof symbol, "cublas%s_v2_64", names[operation][element]);
        routine->address = dlsym(cuda_blas_library(), symbol);
        if (!routine->address)
            cuda_fail("cuBLAS lacks %s", symbol);
    }
    return *routine;
}

/* gemv cannot conjugate without transposing, but gemm can treat the vectors as rows: y' = x' A^H. */
static enum device_status conjugated_gemv(struct device *device, struct stream *stream,
                                          const struct vector_call *call)
{
    const struct call product = {
        .family = FAMILY_GEMM,
        .element = call->element,
        .trans_a = 'N',
        .trans_b = 'C',
        .m = 1,
        .n = call->m,
        .k = call->n,
        .alpha = call->alpha,
        .beta = call->beta,
        .operands = {{call->x.data, call->x.step}, call->a, {call->y.data, call->y.step}},
    };
    return cuda_kernel(device, stream, &product);
}

static cublasStatus_t launch(cublasHandle_t handle, union routine routine, const struct vector_call *call,
                             void *result)
{
    struct element_slot alpha = scalar_slot(call->alpha, call->element);
    struct element_slot beta = scalar_slot(call->beta, call->element);
    struct vector x = call->x, y = call->y;
    cublasOperation_t trans = cuda_operation(call->trans);
    cublasFillMode_t uplo = call->uplo == 'U' ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    cublasDiagType_t diag = call->diag == 'U' ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    switch (call->operation) {
    case VECTOR_SYMV:
        return routine.symv(handle, uplo, call->n, alpha.parts, call->a.data, call->a.ld, x.data, x.step,
                            beta.parts, y.data, y.step);
    case VECTOR_TRMV:
    case VECTOR_TRSV:
        return routine.triangular(handle, uplo, trans, diag, call->n, call->a.data, call->a.ld, y.data,
                                  y.step);
    case VECTOR_GEMV:
        return routine.gemv(handle, trans, call->m, call->n, alpha.parts, call->a.data, call->a.ld, x.data,
                            x.step, beta.parts, y.data, y.step);
    case VECTOR_AXPY:
        return routine.axpy(handle, call->n, alpha.parts, x.data, x.step, y.data, y.step);
    case VECTOR_DOT:
    case VECTOR_DOTC:
        return routine.dot(handle, call->n, x.data, x.step, y.data, y.step, result);
    case VECTOR_SCAL:
    case VECTOR_SCAL_REAL:
        return routine.scal(handle, call->n, alpha.parts, y.data, y.step);
    case VECTOR_NRM2:
        return routine.nrm2(handle, call->n, x.data, x.step, result);
    default:
        return routine.copy(handle, call->n, x.data, x.step, y.data, y.step);
    }
}

static enum device_status vector_kernel(struct device *device, struct stream *stream,
                                        const struct vector_call *call, void *result)
{
    if (call->operation == VECTOR_GEMV && call->trans == 'R')
        return conjugated_gemv(device, stream, call);
    union routine routine = find_routine(call->operation, call->element);
    if (!routine.address || cuda_blas_use(device, stream, call->element) != DEVICE_OK)
        return DEVICE_FAILED;
    return cuda_blas_check(launch(device->blas, routine, call, result), "cuBLAS vector kernel");
}

MODULE_EXPORT const struct vector_table ulms_vector_table = {.kernel = vector_kernel};
