/* The entries of cuSOLVER and cuBLAS that the solver uses, found when first needed. */
#pragma once

#include "devmem/cuda/backend.h"

#include <cusolverDn.h>

// clang-format off
#define CUSOLVER_ENTRIES(X) \
    X(Create) X(Destroy) X(CreateParams) X(SetStream) \
    X(Xgetrf) X(Xgetrf_bufferSize) \
    X(Xpotrf) X(Xpotrf_bufferSize) \
    X(Xgeqrf) X(Xgeqrf_bufferSize) \
    X(Xsyevd) X(Xsyevd_bufferSize) \
    X(Xgesvd) X(Xgesvd_bufferSize) \
    X(Xgesvdp) X(Xgesvdp_bufferSize)
/* The four precisions of these differ only in what their pointers point to. */
#define TYPED_CUSOLVER_ENTRIES(X) X(potri) X(potri_bufferSize) X(sytrf) X(sytrf_bufferSize) X(laswp)
#define TYPED_CUBLAS_ENTRIES(X) X(trmm, _v2_64) X(geam, _64) X(dgmm, _64) X(swap, _v2_64)
// clang-format on

/* Xgeev came with CUDA 12.6.2, so older headers lack it. */
#define GEEV_PARAMETERS \
    cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t left, cusolverEigMode_t right, int64_t n, \
        cudaDataType, void *a, int64_t lda, cudaDataType, void *values, cudaDataType, void *vl, \
        int64_t ldvl, cudaDataType, void *vr, int64_t ldvr, cudaDataType

struct solver_library {
#define DECLARE(name) __typeof__(cusolverDn##name) *name;
    CUSOLVER_ENTRIES(DECLARE)
#undef DECLARE
    /* NULL in an older library. */
    cusolverStatus_t (*Xgeev_bufferSize)(GEEV_PARAMETERS, size_t *device_bytes, size_t *host_bytes);
    cusolverStatus_t (*Xgeev)(GEEV_PARAMETERS, void *work, size_t device_bytes, void *host_work,
                              size_t host_bytes, int *info);

    struct typed_entries {
#define DECLARE(name) __typeof__(cusolverDnD##name) *name;
        TYPED_CUSOLVER_ENTRIES(DECLARE)
#undef DECLARE
#define DECLARE(name, suffix) __typeof__(cublasD##name##suffix) *name;
        TYPED_CUBLAS_ENTRIES(DECLARE)
#undef DECLARE
        __typeof__(cublasDasum_v2_64) *asum;   /* real only */
        __typeof__(cublasIdamax_v2_64) *iamax; /* likewise */
    } typed[ELEMENT_COUNT];
};

extern struct solver_library cusolver;

enum device_status solver_library_load(void);

enum device_status cusolver_check(cusolverStatus_t status, const char *what);
