/* What the parts of the CUDA back end share. Its runtime is linked statically and is private to it. */
#pragma once

#include "devmem/backend/device.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#define QUOTED(token) #token
#define AS_TEXT(macro) QUOTED(macro)

#define CUSPARSE_SONAME "libcusparse.so.12"

/* A struct stream is a cudaStream_t, and a struct event a cudaEvent_t. */
struct device {
    int card;
    cublasHandle_t blas;
    int64_t emulated_from;
    void *workspace;
    cudaEvent_t workspace_used; /* NULL until the first emulated kernel */
};

static inline cublasOperation_t cuda_operation(char trans)
{
    return trans == 'C' ? CUBLAS_OP_C : trans == 'T' ? CUBLAS_OP_T : CUBLAS_OP_N;
}

static inline cudaDataType cuda_data_type(enum element element)
{
    return (const cudaDataType[]){CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F}[element];
}

/* Keeps the message for error_text. Returns DEVICE_FAILED. */
enum device_status cuda_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

enum device_status cuda_check(cudaError_t error, const char *what);

/* Makes the device's card current on this thread. */
enum device_status cuda_select(const struct device *device);

/* Opens a toolkit library such as "libcusolver.so.12", from beside the CUDA libraries that the process
 * already has where there are any, and never one of another major version of CUDA. NULL after cuda_fail. */
void *cuda_library_open(const char *soname);

/* The cuBLAS that load_kernels opened. */
void *cuda_blas_library(void);

/* Makes the card current, points the device's cuBLAS handle at the stream, and sees to it that the
 * environment cannot lower the precision of this element type. */
enum device_status cuda_blas_use(struct device *device, struct stream *stream, enum element element);

enum device_status cuda_blas_check(cublasStatus_t status, const char *what);

/* Launches a kernel on the handle as it is set up. */
enum device_status cuda_blas_launch(struct device *device, const struct call *call);

/* After cuda_blas_use. */
enum device_status cuda_emulated_gemm(struct device *device, struct stream *stream, const struct call *call);

/* Entries of the device table that other files define or use. */
enum device_status cuda_copy(struct device *device, struct stream *stream, const struct copy *copy);
enum device_status cuda_describe(int card, struct device_properties *properties);
enum device_status cuda_load_kernels(void);
enum device_status cuda_prepare(struct device *device);
const char *cuda_can_emulate(const struct device_properties *card, size_t *workspace_bytes);
void cuda_emulate(struct device *device, int64_t least_side, void *workspace);
enum device_status cuda_kernel(struct device *device, struct stream *stream, const struct call *call);
