/* Double-precision gemm on integer tensor cores. cuBLAS chooses the mantissa's length from the data, and
 * computes natively when they need more bits than it has. */
#include "devmem/cuda/backend.h"

#include <dlfcn.h>
#include <stdlib.h>

/* cuBLAS 13.1's values, which older headers lack. */
enum { FIXED_POINT_MATH = 8, EAGER_STRATEGY = 2, DYNAMIC_MANTISSA = 0, ALL_SPECIAL_VALUES = 0xFFFF };

/* cuBLAS's documented bound on the workspace is 430 MiB for these blocks, at its longest default mantissa. */
enum { WORKSPACE_BYTES = 512 << 20, REAL_SIDE = 2048, COMPLEX_SIDE = 1024, DEPTH = 2048 };

static struct option {
    const char *setter;
    int value;
    cublasStatus_t (*set)(cublasHandle_t handle, int value);
} options[] = {
    {"cublasSetFixedPointEmulationMantissaControl", DYNAMIC_MANTISSA, NULL},
    {"cublasSetEmulationSpecialValuesSupport", ALL_SPECIAL_VALUES, NULL},
    {"cublasSetEmulationStrategy", EAGER_STRATEGY, NULL},
    /* The next cuda_blas_use undoes this one, without which the others do nothing. */
    {"cublasSetMathMode", FIXED_POINT_MATH, NULL},
};
enum { OPTION_COUNT = sizeof options / sizeof *options };

static __typeof__(cublasSetWorkspace_v2) *set_workspace;

/* These variables override a handle's options. */
static const char *overriding_variable(void)
{
    if (getenv("CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT"))
        return "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT is set, and could cost digits";
    if (getenv("CUBLAS_EMULATION_SPECIAL_VALUES_SUPPORT_MASK"))
        return "CUBLAS_EMULATION_SPECIAL_VALUES_SUPPORT_MASK is set, and could lose NaN and infinity";
    return NULL;
}

const char *cuda_can_emulate(const struct device_properties *card, size_t *workspace_bytes)
{
    if (card->major < 8)
        return "the card is older than Ampere (compute capability 8.0)";
    /* NVIDIA's release notes for CUDA 13.2 list this as known, for cards with tensor memory. */
    if (card->major == 10 || card->major == 11)
        return "on this card cuBLAS's emulation can corrupt results while other kernels run";
    bool found = (*(void **)&set_workspace = dlsym(cuda_blas_library(), "cublasSetWorkspace_v2"));
    for (struct option *option = options; found && option < options + OPTION_COUNT; option++)
        found = (*(void **)&option->set = dlsym(cuda_blas_library(), option->setter));
    *workspace_bytes = WORKSPACE_BYTES;
    return found ? overriding_variable() : "this cuBLAS is older than 13.1 (CUDA 13.0 update 2)";
}

void cuda_emulate(struct device *device, int64_t least_side, void *workspace)
{
    device->emulated_from = least_side;
    device->workspace = workspace;
}

/* The streams take turns at the one workspace. The next cublasSetStream takes it from the handle again. */
static enum device_status begin_turn(struct device *device, cudaStream_t stream)
{
    enum device_status status =
        device->workspace_used
            ? cuda_check(cudaStreamWaitEvent(stream, device->workspace_used, 0), "cudaStreamWaitEvent")
            : cuda_check(cudaEventCreateWithFlags(&device->workspace_used, cudaEventDisableTiming),
                         "cudaEventCreateWithFlags");
    for (const struct option *option = options; status == DEVICE_OK && option < options + OPTION_COUNT;
         option++)
        status = cuda_blas_check(option->set(device->blas, option->value), option->setter);
    return status == DEVICE_OK
               ? cuda_blas_check(set_workspace(device->blas, device->workspace, WORKSPACE_BYTES),
                                 "cublasSetWorkspace")
               : status;
}

/* The length of the fewest equal parts within a limit, rounded up to suit tensor cores. */
static int64_t part_length(int64_t whole, int64_t limit)
{
    return divide_up(divide_up(whole, divide_up(whole, limit)), 128) * 128;
}

/* The part of the product for this region of the output and this stretch of k, clipped at the edges. */
static struct call gemm_block(const struct call *call, struct region region, int64_t inner, int64_t depth)
{
    struct call block = *call;
    block.m = smaller(region.rows, call->m - region.row);
    block.n = smaller(region.cols, call->n - region.col);
    block.k = smaller(depth, call->k - inner);
    block.beta = inner == 0 ? call->beta : (struct scalar){1, 0};
    struct matrix *a = &block.operands[OPERAND_A], *b = &block.operands[OPERAND_B],
                  *c = &block.operands[OPERAND_C];
    *a = call->trans_a == 'N' ? matrix_from(*a, call->element, region.row, inner)
                              : matrix_from(*a, call->element, inner, region.row);
    *b = call->trans_b == 'N' ? matrix_from(*b, call->element, inner, region.col)
                              : matrix_from(*b, call->element, region.col, inner);
    *c = matrix_from(*c, call->element, region.row, region.col);
    return block;
}

static enum device_status launch_blocks(struct device *device, const struct call *call)
{
    int64_t side = element_is_complex(call->element) ? COMPLEX_SIDE : REAL_SIDE;
    int64_t rows = part_length(call->m, side), cols = part_length(call->n, side),
            depth = part_length(call->k, DEPTH);
    enum device_status status = DEVICE_OK;
    for (int64_t col = 0; col < call->n; col += cols) {
        for (int64_t row = 0; row < call->m; row += rows) {
            for (int64_t inner = 0; status == DEVICE_OK && inner < call->k; inner += depth) {
                struct call block = gemm_block(call, (struct region){row, col, rows, cols}, inner, depth);
                status = cuda_blas_launch(device, &block);
            }
        }
    }
    return status;
}

enum device_status cuda_emulated_gemm(struct device *device, struct stream *stream, const struct call *call)
{
    /* The program may have set one since the start, and cuBLAS may not have read it yet. */
    if (overriding_variable())
        return cuda_blas_launch(device, call);
    enum device_status status = begin_turn(device, (cudaStream_t)stream);
    if (status != DEVICE_OK)
        return status;
    status = launch_blocks(device, call);
    enum device_status ended =
        cuda_check(cudaEventRecord(device->workspace_used, (cudaStream_t)stream), "cudaEventRecord");
    return status == DEVICE_OK ? ended : status;
}
