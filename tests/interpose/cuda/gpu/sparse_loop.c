/* A workload: SDDMM then SpMM with cuSPARSE, as in sparse attention, timed with events. Its numbers are
 * small integers, so the result does not depend on the order of summation. */
#include "tests/interpose/cuda/gpu/check.h"

#include <cuda_runtime_api.h>
#include <cusparse.h>

enum { ROWS = 16384, WIDTH = 64, PER_ROW = 32, ENTRIES = ROWS * PER_ROW, STEPS = 100 };

static const float one = 1, zero = 0;
static cusparseHandle_t handle;
static cusparseSpMatDescr_t scores;
static cusparseDnMatDescr_t queries, keys, output;
static void *sddmm_buffer, *spmm_buffer;
static cudaEvent_t start, end;

#define SDDMM_OPERANDS \
    handle, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE, &one, queries, keys, &zero, \
        scores, CUDA_R_32F, CUSPARSE_SDDMM_ALG_DEFAULT
#define SPMM_OPERANDS \
    handle, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, scores, keys, &zero, \
        output, CUDA_R_32F, CUSPARSE_SPMM_ALG_DEFAULT

static void *upload(const void *host, size_t bytes)
{
    void *memory = NULL;
    CHECK(cudaMalloc(&memory, bytes));
    CHECK(cudaMemcpy(memory, host, bytes, cudaMemcpyHostToDevice));
    return memory;
}

static double slice(void)
{
    CHECK(cudaEventRecord(start, NULL));
    for (int step = 0; step < STEPS; step++) {
        CHECK(cusparseSDDMM(SDDMM_OPERANDS, sddmm_buffer));
        CHECK(cusparseSpMM(SPMM_OPERANDS, spmm_buffer));
    }
    CHECK(cudaEventRecord(end, NULL));
    CHECK(cudaEventSynchronize(end));
    float milliseconds = 0;
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    return milliseconds / 1e3;
}

int main(void)
{
    static int offsets[ROWS + 1], columns[ENTRIES];
    static float dense[ROWS * WIDTH];
    for (int row = 0; row <= ROWS; row++)
        offsets[row] = row * PER_ROW;
    for (int i = 0; i < ENTRIES; i++)
        columns[i] = i % PER_ROW * (ROWS / PER_ROW) + i / PER_ROW * 7 % (ROWS / PER_ROW);
    for (int i = 0; i < ROWS * WIDTH; i++)
        dense[i] = (float)(i % 7 % 3);

    CHECK(cusparseCreate(&handle));
    CHECK(cusparseCreateCsr(&scores, ROWS, ROWS, ENTRIES, upload(offsets, sizeof offsets),
                            upload(columns, sizeof columns), upload(dense, ENTRIES * sizeof(float)),
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    cusparseDnMatDescr_t *matrices[] = {&queries, &keys, &output};
    void *latest = NULL;
    for (int i = 0; i < 3; i++) {
        latest = upload(dense, sizeof dense);
        CHECK(cusparseCreateDnMat(matrices[i], ROWS, WIDTH, WIDTH, latest, CUDA_R_32F, CUSPARSE_ORDER_ROW));
    }
    size_t bytes = 0;
    CHECK(cusparseSDDMM_bufferSize(SDDMM_OPERANDS, &bytes));
    CHECK(cudaMalloc(&sddmm_buffer, bytes + 1));
    CHECK(cusparseSpMM_bufferSize(SPMM_OPERANDS, &bytes));
    CHECK(cudaMalloc(&spmm_buffer, bytes + 1));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));

    serve_slices(slice);

    CHECK(cudaMemcpy(dense, latest, sizeof dense, cudaMemcpyDeviceToHost));
    double sum = 0;
    for (int i = 0; i < ROWS * WIDTH; i++)
        sum += (double)dense[i] * (i % 13 + 1);
    printf("result %.0f\n", sum);
    return 0;
}
