/* Level-3 kernels through cuBLAS's 64-bit interface. */
#include "devmem/cuda/backend.h"
#include "devmem/types/scalar.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

/* The four precisions of a routine differ only in what their pointers point to, so the double-precision
 * prototype serves them all. */
union routine {
    void *address;
    __typeof__(cublasDgemm_v2_64) *gemm;
    __typeof__(cublasDsymm_v2_64) *symm;
    __typeof__(cublasDsyrk_v2_64) *syrk;
    __typeof__(cublasDsyr2k_v2_64) *syr2k;
    __typeof__(cublasDtrmm_v2_64) *trmm;
    __typeof__(cublasDtrsm_v2_64) *trsm;
    __typeof__(cublasDgeam_64) *geam;
};

static struct {
    void *library;
    __typeof__(cublasCreate_v2) *create;
    __typeof__(cublasSetStream_v2) *set_stream;
    __typeof__(cublasSetMathMode) *set_math_mode;
    __typeof__(cublasGetStatusString) *status_text;
    union routine routines[FAMILY_ADD + 1][ELEMENT_COUNT];
} cublas;

void *cuda_blas_library(void)
{
    return cublas.library;
}

static bool find(void *slot, const char *name)
{
    *(void **)slot = dlsym(cublas.library, name);
    if (!*(void **)slot)
        cuda_fail("cuBLAS lacks %s", name);
    return *(void **)slot;
}

enum device_status cuda_load_kernels(void)
{
    static const char *const families[] = {
        "gemm_v2",  "symm_v2",  "hemm_v2", "syrk_v2", "herk_v2",
        "syr2k_v2", "her2k_v2", "trmm_v2", "trsm_v2", [FAMILY_ADD] = "geam"};
    cublas.library = cuda_library_open("libcublas.so." AS_TEXT(CUBLAS_VER_MAJOR));
    bool found = cublas.library && find(&cublas.create, "cublasCreate_v2") &&
                 find(&cublas.set_stream, "cublasSetStream_v2") &&
                 find(&cublas.set_math_mode, "cublasSetMathMode") &&
                 find(&cublas.status_text, "cublasGetStatusString");
    for (enum family family = 0; family <= FAMILY_ADD; family++) {
        if (family_is_gemmt(family))
            continue;
        for (enum element element = families[family][0] == 'h' ? ELEMENT_C : 0; element < ELEMENT_COUNT;
             element++) {
            char name[32];
            snprintf(name, sizeof name, "cublas%c%s_64", "SDCZ"[element], families[family]);
            found = found && find(&cublas.routines[family][element], name);
        }
    }
    return found ? DEVICE_OK : DEVICE_FAILED;
}

enum device_status cuda_blas_check(cublasStatus_t status, const char *what)
{
    if (status == CUBLAS_STATUS_SUCCESS)
        return DEVICE_OK;
    cuda_fail("%s: %s", what, cublas.status_text(status));
    return status == CUBLAS_STATUS_ALLOC_FAILED ? DEVICE_NO_MEMORY : DEVICE_FAILED;
}

enum device_status cuda_prepare(struct device *device)
{
    return cuda_select(device) == DEVICE_OK &&
                   cuda_blas_check(cublas.create(&device->blas), "cublasCreate") == DEVICE_OK
               ? DEVICE_OK
               : DEVICE_FAILED;
}

/* cuBLAS lets the environment trade digits for speed in every mode but the pedantic one. That mode is free in
 * single precision, but in double it costs up to a quarter, so there it is used only when it is needed.
 * cuBLAS reads its variables once, and so do we. */
static cublasMath_t full_precision_mode(enum element element)
{
    static _Atomic enum { UNREAD, NATIVE, EMULATED } doubles;
    if (element_real(element) == ELEMENT_S)
        return CUBLAS_PEDANTIC_MATH;
    if (doubles == UNREAD) {
        const char *emulate = getenv("CUBLAS_EMULATE_DOUBLE_PRECISION");
        doubles = emulate && strcmp(emulate, "0") != 0 ? EMULATED : NATIVE;
    }
    return doubles == EMULATED ? CUBLAS_PEDANTIC_MATH : CUBLAS_DEFAULT_MATH;
}

enum device_status cuda_blas_use(struct device *device, struct stream *stream, enum element element)
{
    if (cuda_select(device) != DEVICE_OK ||
        cuda_blas_check(cublas.set_math_mode(device->blas, full_precision_mode(element)),
                        "cublasSetMathMode") != DEVICE_OK)
        return DEVICE_FAILED;
    return cuda_blas_check(cublas.set_stream(device->blas, (cudaStream_t)stream), "cublasSetStream");
}

static cublasStatus_t launch(cublasHandle_t handle, const struct call *call)
{
    union routine routine = cublas.routines[call->family][call->element];
    struct element_slot typed_alpha = scalar_slot(call->alpha, call->element);
    struct element_slot typed_beta = scalar_slot(call->beta, call->element);
    struct element_slot one = scalar_slot((struct scalar){1, 0}, call->element);
    const double *alpha = typed_alpha.parts, *beta = typed_beta.parts;
    struct matrix a = call->operands[OPERAND_A], b = call->operands[OPERAND_B], c = call->operands[OPERAND_C];
    cublasOperation_t trans = cuda_operation(call->trans_a);
    cublasSideMode_t side = call->side == 'R' ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT;
    cublasFillMode_t uplo = call->uplo == 'U' ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    cublasDiagType_t diag = call->diag == 'U' ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    int64_t m = call->m, n = call->n, k = call->k;

    switch (call->family) {
    case FAMILY_GEMM:
        return routine.gemm(handle, trans, cuda_operation(call->trans_b), m, n, k, alpha, a.data, a.ld,
                            b.data, b.ld, beta, c.data, c.ld);
    case FAMILY_SYMM:
    case FAMILY_HEMM:
        return routine.symm(handle, side, uplo, m, n, alpha, a.data, a.ld, b.data, b.ld, beta, c.data, c.ld);
    case FAMILY_SYRK:
    case FAMILY_HERK:
        return routine.syrk(handle, uplo, trans, n, k, alpha, a.data, a.ld, beta, c.data, c.ld);
    case FAMILY_SYR2K:
    case FAMILY_HER2K:
        return routine.syr2k(handle, uplo, trans, n, k, alpha, a.data, a.ld, b.data, b.ld, beta, c.data,
                             c.ld);
    case FAMILY_TRMM:
        return routine.trmm(handle, side, uplo, trans, diag, m, n, alpha, a.data, a.ld, c.data, c.ld, c.data,
                            c.ld);
    case FAMILY_TRSM:
        return routine.trsm(handle, side, uplo, trans, diag, m, n, alpha, a.data, a.ld, c.data, c.ld);
    default:
        return routine.geam(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, one.parts, c.data, c.ld, one.parts,
                            a.data, a.ld, c.data, c.ld);
    }
}

/* The standard ignores the imaginary part of a Hermitian output's diagonal; cuBLAS's her2k does not. */
static enum device_status clear_imaginary_diagonal(struct stream *stream, const struct call *call)
{
    struct matrix output = call->operands[OPERAND_C];
    size_t size = element_size(call->element);
    return cuda_check(cudaMemset2DAsync((char *)output.data + size / 2, (output.ld + 1) * size, 0, size / 2,
                                        call->n, (cudaStream_t)stream),
                      "cudaMemset2DAsync");
}

enum device_status cuda_blas_launch(struct device *device, const struct call *call)
{
    cublasStatus_t launched = launch(device->blas, call);
    char what[96] = "";
    if (launched != CUBLAS_STATUS_SUCCESS)
        snprintf(what, sizeof what, "cuBLAS kernel of %lld x %lld x %lld", (long long)call->m,
                 (long long)call->n, (long long)call->k);
    return cuda_blas_check(launched, what);
}

enum device_status cuda_kernel(struct device *device, struct stream *stream, const struct call *call)
{
    enum device_status status = cuda_blas_use(device, stream, call->element);
    if (status == DEVICE_OK && (call->family == FAMILY_HERK || call->family == FAMILY_HER2K))
        status = clear_imaginary_diagonal(stream, call);
    if (status != DEVICE_OK)
        return status;
    return kernel_is_emulated(call, device->emulated_from) ? cuda_emulated_gemm(device, stream, call)
                                                           : cuda_blas_launch(device, call);
}
