/* The sparse table, through cuSPARSE's generic interface. */
#include "devmem/backend/sparse.h"
#include "devmem/cuda/backend.h"
#include "devmem/types/scalar.h"

#include <cusparse.h>
#include <dlfcn.h>

#define ENTRIES(X) \
    X(Create) \
    X(SetStream) \
    X(GetErrorString) \
    X(CreateCsr) \
    X(DestroySpMat) X(CreateDnMat) X(DestroyDnMat) X(SpMM_bufferSize) X(SpMM) X(SDDMM_bufferSize) X(SDDMM)

static struct {
    bool loaded;
#define DECLARE(name) __typeof__(cusparse##name) *name;
    ENTRIES(DECLARE)
} cusparse;

struct state {
    const struct device *device;
    cusparseHandle_t handle;
    void *workspace; /* a small fraction of the matrix, so it is kept like cuBLAS's own */
    size_t workspace_bytes;
};

struct descriptors {
    cusparseSpMatDescr_t s;
    cusparseDnMatDescr_t b, c;
};

static enum device_status load(void)
{
    void *library = cuda_library_open(CUSPARSE_SONAME);
    if (!library)
        return DEVICE_FAILED;
#define SLOT(name) {"cusparse" #name, &cusparse.name},
    const struct {
        const char *symbol;
        void *slot;
    } entries[] = {ENTRIES(SLOT)};
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        void *address = dlsym(library, entries[i].symbol);
        if (!address)
            return cuda_fail("cuSPARSE lacks %s", entries[i].symbol);
        memcpy(entries[i].slot, &address, sizeof address);
    }
    cusparse.loaded = true;
    return DEVICE_OK;
}

static enum device_status check(cusparseStatus_t status, const char *what)
{
    if (status == CUSPARSE_STATUS_SUCCESS)
        return DEVICE_OK;
    cuda_fail("%s: %s", what, cusparse.GetErrorString(status));
    return status == CUSPARSE_STATUS_ALLOC_FAILED ? DEVICE_NO_MEMORY : DEVICE_FAILED;
}

/* An engine has at most MAX_GPUS devices. */
static struct state *state_of(const struct device *device)
{
    static struct state states[MAX_GPUS];
    struct state *state = states;
    while (state < &states[MAX_GPUS - 1] && state->device && state->device != device)
        state++;
    state->device = device;
    return state;
}

static enum device_status sparse_prepare(struct device *device)
{
    struct state *state = state_of(device);
    if (state->handle)
        return DEVICE_OK;
    if ((!cusparse.loaded && load() != DEVICE_OK) || cuda_select(device) != DEVICE_OK)
        return DEVICE_FAILED;
    cusparseHandle_t handle;
    enum device_status status = check(cusparse.Create(&handle), "cusparseCreate");
    if (status == DEVICE_OK)
        state->handle = handle;
    return status;
}

static enum device_status reserve(struct state *state, size_t bytes)
{
    if (state->workspace && bytes <= state->workspace_bytes)
        return DEVICE_OK;
    if (state->workspace)
        cudaFree(state->workspace); /* waits for the kernels that use it */
    state->workspace_bytes = bytes + (1 << 20);
    enum device_status status =
        cuda_check(cudaMalloc(&state->workspace, state->workspace_bytes), "cudaMalloc");
    if (status != DEVICE_OK)
        state->workspace = NULL;
    return status;
}

static enum device_status describe(const struct sparse_kernel *kernel, struct descriptors *descriptors)
{
    const struct csr *s = &kernel->s;
    cudaDataType type = cuda_data_type(kernel->element);
    cusparseIndexType_t index = s->wide ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
    cusparseOrder_t order = kernel->row_major ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL;
    cusparseStatus_t status =
        cusparse.CreateCsr(&descriptors->s, s->rows, s->cols, s->entries, s->offsets, s->columns, s->values,
                           index, index, s->base ? CUSPARSE_INDEX_BASE_ONE : CUSPARSE_INDEX_BASE_ZERO, type);
    if (status == CUSPARSE_STATUS_SUCCESS)
        status = cusparse.CreateDnMat(&descriptors->b, sparse_b_rows(kernel), kernel->width, kernel->b.ld,
                                      kernel->b.data, type, order);
    if (status == CUSPARSE_STATUS_SUCCESS)
        status = cusparse.CreateDnMat(&descriptors->c, sparse_c_rows(kernel), kernel->width, kernel->c.ld,
                                      kernel->c.data, type, order);
    return check(status, "cuSPARSE descriptor");
}

/* cuSPARSE does not promise to leave the output unread when beta is zero. */
static enum device_status clear_output(const struct sparse_kernel *kernel, cudaStream_t stream)
{
    size_t size = element_size(kernel->element);
    if (kernel->operation == SPARSE_SDDMM)
        return cuda_check(cudaMemsetAsync(kernel->s.values, 0, kernel->s.entries * size, stream),
                          "cudaMemset");
    struct region stored = sparse_stored(kernel, sparse_c_rows(kernel));
    cudaError_t error = stored.rows == kernel->c.ld
                            ? cudaMemsetAsync(kernel->c.data, 0, stored.rows * stored.cols * size, stream)
                            : cudaMemset2DAsync(kernel->c.data, kernel->c.ld * size, 0, stored.rows * size,
                                                stored.cols, stream);
    return cuda_check(error, "cudaMemset");
}

static enum device_status spmm(struct state *state, const struct sparse_kernel *kernel,
                               struct descriptors with, const void *alpha, const void *beta)
{
    const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    cusparseOperation_t trans = kernel->trans == 'C'   ? CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE
                                : kernel->trans == 'T' ? CUSPARSE_OPERATION_TRANSPOSE
                                                       : plain;
    cusparseSpMMAlg_t algorithm = kernel->reproducible ? CUSPARSE_SPMM_CSR_ALG3
                                  : kernel->row_major  ? CUSPARSE_SPMM_CSR_ALG2
                                                       : CUSPARSE_SPMM_CSR_ALG1;
    cudaDataType type = cuda_data_type(kernel->element);
    size_t bytes = 0;
    enum device_status status = check(cusparse.SpMM_bufferSize(state->handle, trans, plain, alpha, with.s,
                                                               with.b, beta, with.c, type, algorithm, &bytes),
                                      "cusparseSpMM_bufferSize");
    if (status != DEVICE_OK || (status = reserve(state, bytes)) != DEVICE_OK)
        return status;
    return check(cusparse.SpMM(state->handle, trans, plain, alpha, with.s, with.b, beta, with.c, type,
                               algorithm, state->workspace),
                 "cusparseSpMM");
}

static enum device_status sddmm(struct state *state, const struct sparse_kernel *kernel,
                                struct descriptors with, const void *alpha, const void *beta)
{
    const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE, trans = CUSPARSE_OPERATION_TRANSPOSE;
    cudaDataType type = cuda_data_type(kernel->element);
    size_t bytes = 0;
    enum device_status status =
        check(cusparse.SDDMM_bufferSize(state->handle, plain, trans, alpha, with.b, with.c, beta, with.s,
                                        type, CUSPARSE_SDDMM_ALG_DEFAULT, &bytes),
              "cusparseSDDMM_bufferSize");
    if (status != DEVICE_OK || (status = reserve(state, bytes)) != DEVICE_OK)
        return status;
    return check(cusparse.SDDMM(state->handle, plain, trans, alpha, with.b, with.c, beta, with.s, type,
                                CUSPARSE_SDDMM_ALG_DEFAULT, state->workspace),
                 "cusparseSDDMM");
}

static enum device_status sparse_launch(struct device *device, struct stream *stream,
                                        const struct sparse_kernel *kernel)
{
    struct state *state = state_of(device);
    struct element_slot alpha = scalar_slot(kernel->alpha, kernel->element);
    struct element_slot beta = scalar_slot(kernel->beta, kernel->element);
    struct descriptors descriptors = {0};
    enum device_status status = cuda_select(device);
    if (status == DEVICE_OK)
        status = check(cusparse.SetStream(state->handle, (cudaStream_t)stream), "cusparseSetStream");
    if (status == DEVICE_OK)
        status = describe(kernel, &descriptors);
    if (status == DEVICE_OK && scalar_is_zero(kernel->beta))
        status = clear_output(kernel, (cudaStream_t)stream);
    if (status == DEVICE_OK)
        status = (kernel->operation == SPARSE_SPMM ? spmm : sddmm)(state, kernel, descriptors, &alpha, &beta);
    if (descriptors.s)
        cusparse.DestroySpMat(descriptors.s);
    if (descriptors.b)
        cusparse.DestroyDnMat(descriptors.b);
    if (descriptors.c)
        cusparse.DestroyDnMat(descriptors.c);
    return status;
}

static enum device_status sparse_time(struct device *device, struct stream *stream,
                                      const struct sparse_kernel *kernels, int count, double *seconds)
{
    cudaEvent_t marks[2] = {0};
    enum device_status status = cuda_select(device);
    for (int i = 0; i < 2 && status == DEVICE_OK; i++)
        status = cuda_check(cudaEventCreate(&marks[i]), "cudaEventCreate");
    if (status == DEVICE_OK)
        status = cuda_check(cudaEventRecord(marks[0], (cudaStream_t)stream), "cudaEventRecord");
    for (int i = 0; i < count && status == DEVICE_OK; i++)
        status = sparse_launch(device, stream, &kernels[i]);
    if (status == DEVICE_OK)
        status = cuda_check(cudaEventRecord(marks[1], (cudaStream_t)stream), "cudaEventRecord");
    cudaError_t waited = cudaStreamSynchronize((cudaStream_t)stream);
    if (status == DEVICE_OK)
        status = cuda_check(waited, "cudaStreamSynchronize");
    float milliseconds = 0;
    if (status == DEVICE_OK)
        status = cuda_check(cudaEventElapsedTime(&milliseconds, marks[0], marks[1]), "cudaEventElapsedTime");
    *seconds = milliseconds / 1e3;
    for (int i = 0; i < 2 && marks[i]; i++)
        cudaEventDestroy(marks[i]);
    return status;
}

MODULE_EXPORT const struct sparse_table ulms_sparse_table = {
    .prepare = sparse_prepare, .kernel = sparse_launch, .time = sparse_time};
