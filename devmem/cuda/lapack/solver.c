/* The solver table on cuSOLVER. */
#include "devmem/cuda/lapack/adapters.h"

#include <stdlib.h>

static bool offers(enum step_kind kind)
{
    return kind == STEP_GEEV ? cusolver.Xgeev && cusolver.Xgeev_bufferSize : solver_adapters[kind] != NULL;
}

static enum device_status create(struct device *device, struct solver **created)
{
    enum device_status status = cuda_select(device);
    if (status != DEVICE_OK)
        return status;
    struct solver *solver = calloc(1, sizeof *solver);
    if (!solver)
        return cuda_fail("no host memory for a cuSOLVER handle");
    solver->device = device;
    status = cusolver_check(cusolver.Create(&solver->handle), "creating a handle");
    if (status == DEVICE_OK) {
        status = cusolver_check(cusolver.CreateParams(&solver->params), "creating parameters");
        if (status != DEVICE_OK)
            cusolver.Destroy(solver->handle);
    }
    if (status == DEVICE_OK)
        *created = solver;
    else
        free(solver);
    return status;
}

static enum device_status reserve(struct solver *solver, const struct step *step, size_t *work_bytes)
{
    enum device_status status = cuda_select(solver->device);
    if (status != DEVICE_OK)
        return status;
    struct workspace_sizes sizes = {0};
    cusolverStatus_t answer = solver_adapters[step->kind](solver, step, &sizes);
    *work_bytes = sizes.device;
    status = cusolver_check(answer, "sizing a workspace");
    /* The arguments are valid, so this is how cuSOLVER says that a size is beyond it. */
    if (answer == CUSOLVER_STATUS_INVALID_VALUE || answer == CUSOLVER_STATUS_NOT_SUPPORTED)
        return DEVICE_NO_MEMORY;
    if (status == DEVICE_OK && sizes.host > solver->host_bytes) {
        free(solver->host_work);
        solver->host_work = malloc(sizes.host);
        solver->host_bytes = solver->host_work ? sizes.host : 0;
        if (!solver->host_work)
            return DEVICE_NO_MEMORY;
    }
    return status;
}

static enum device_status launch(struct solver *solver, struct stream *stream, const struct step *step)
{
    solver->stream = (cudaStream_t)stream;
    enum device_status status = cuda_blas_use(solver->device, stream, step->element);
    if (status != DEVICE_OK)
        return status;
    if (step->kind >= SOLVER_STEP_COUNT)
        return array_adapters[step->kind](solver, step);
    status = cusolver_check(cusolver.SetStream(solver->handle, solver->stream), "setting the stream");
    return status == DEVICE_OK
               ? cusolver_check(solver_adapters[step->kind](solver, step, NULL), "starting a solver")
               : status;
}

MODULE_EXPORT const struct solver_table ulms_solver_table = {
    .load = solver_library_load,
    .offers = offers,
    .create = create,
    .reserve = reserve,
    .launch = launch,
};
