/* One function for each step, which makes the call to cuSOLVER or cuBLAS. */
#pragma once

#include "devmem/backend/solver.h"
#include "devmem/cuda/lapack/library.h"

struct solver {
    struct device *device;
    cusolverDnHandle_t handle;
    cusolverDnParams_t params;
    cudaStream_t stream; /* of the step that is being launched */
    void *host_work;
    size_t host_bytes;
};

static inline cublasFillMode_t fill_mode(const struct step *step)
{
    return step->uplo == 'U' ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

struct workspace_sizes {
    size_t device, host;
};

/* With `sizes`, only fills them in. */
typedef cusolverStatus_t solver_adapter(struct solver *solver, const struct step *step,
                                        struct workspace_sizes *sizes);
typedef enum device_status array_adapter(struct solver *solver, const struct step *step);

extern solver_adapter *const solver_adapters[SOLVER_STEP_COUNT];
extern array_adapter *const array_adapters[STEP_COUNT];
