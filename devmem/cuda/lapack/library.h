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
// clang-format on

/* Xgeev came with CUDA 12.6, so older headers lack it. */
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

    /* The four precisions of these differ only in what their pointers point to. */
    struct typed_entries {
        __typeof__(cusolverDnDpotri_bufferSize) *potri_size;
        __typeof__(cusolverDnDpotri) *potri;
        __typeof__(cusolverDnDsytrf_bufferSize) *sytrf_size;
        __typeof__(cusolverDnDsytrf) *sytrf;
        __typeof__(cusolverDnDlaswp) *laswp;
        __typeof__(cublasDtrmm_v2_64) *trmm;
        __typeof__(cublasDgeam_64) *geam;
        __typeof__(cublasDdgmm_64) *dgmm;
        __typeof__(cublasDswap_v2_64) *swap;
        __typeof__(cublasDasum_v2_64) *asum;   /* real only */
        __typeof__(cublasIdamax_v2_64) *iamax; /* likewise */
    } typed[ELEMENT_COUNT];
};

extern struct solver_library cusolver;

enum device_status solver_library_load(void);

enum device_status cusolver_check(cusolverStatus_t status, const char *what);
