/* The solver table on cuSOLVER. */
#include "devmem/backend/solver.h"
#include "devmem/cuda/lapack/library.h"

#include <limits.h>
#include <stdlib.h>

struct solver {
    struct device *device;
    cusolverDnHandle_t handle;
    cusolverDnParams_t params;
    void *host_work;
    size_t host_bytes;
    double perturbation; /* that the latest polar decomposition needed */
};

static enum device_status check(cusolverStatus_t status, const char *what)
{
    if (status == CUSOLVER_STATUS_SUCCESS)
        return DEVICE_OK;
    cuda_fail("%s: cuSOLVER status %d", what, (int)status);
    return status == CUSOLVER_STATUS_ALLOC_FAILED ? DEVICE_NO_MEMORY : DEVICE_FAILED;
}

static cublasFillMode_t fill_mode(const struct step *step)
{
    return step->uplo == 'U' ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

static cusolverEigMode_t eigen_mode(const struct step *step)
{
    return step->job == 'N' ? CUSOLVER_EIG_MODE_NOVECTOR : CUSOLVER_EIG_MODE_VECTOR;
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
    status = check(cusolver.Create(&solver->handle), "creating a handle");
    if (status == DEVICE_OK) {
        status = check(cusolver.CreateParams(&solver->params), "creating parameters");
        if (status != DEVICE_OK)
            cusolver.Destroy(solver->handle);
    }
    if (status == DEVICE_OK)
        *created = solver;
    else
        free(solver);
    return status;
}

/* For the routines that count in 32 bits. */
static cusolverStatus_t query_typed(struct solver *solver, const struct step *step, size_t *device_bytes)
{
    /* orgqr's workspace grows with a block of rows times m, and its count wraps. */
    if (step->a.ld > INT_MAX / step->n || step->m > INT_MAX / 256)
        return CUSOLVER_STATUS_NOT_SUPPORTED;
    const struct typed_entries *typed = &cusolver.typed[step->element];
    int m = (int)step->m, n = (int)step->n, lda = (int)step->a.ld, count = 0;
    cusolverStatus_t status = CUSOLVER_STATUS_SUCCESS;
    if (step->kind == STEP_POTRI)
        status = typed->potri_size(solver->handle, fill_mode(step), n, step->a.data, lda, &count);
    else if (step->kind == STEP_ORGQR)
        status =
            typed->orgqr_size(solver->handle, m, n, (int)step->k, step->a.data, lda, step->vector, &count);
    *device_bytes = (size_t)count * element_size(step->element);
    return count < 0 ? CUSOLVER_STATUS_NOT_SUPPORTED : status;
}

static cusolverStatus_t query(struct solver *solver, const struct step *step, size_t *device, size_t *host)
{
    cusolverDnHandle_t handle = solver->handle;
    cusolverDnParams_t params = solver->params;
    cudaDataType type = cuda_data_type(step->element), real = cuda_data_type(element_real(step->element));
    struct matrix a = step->a, b = step->b, c = step->c;
    switch (step->kind) {
    case STEP_GETRF:
        return cusolver.Xgetrf_bufferSize(handle, params, step->m, step->n, type, a.data, a.ld, type, device,
                                          host);
    case STEP_POTRF:
        return cusolver.Xpotrf_bufferSize(handle, params, fill_mode(step), step->n, type, a.data, a.ld, type,
                                          device, host);
    case STEP_GEQRF:
        return cusolver.Xgeqrf_bufferSize(handle, params, step->m, step->n, type, a.data, a.ld, type,
                                          step->vector, type, device, host);
    case STEP_SYEVD:
        return cusolver.Xsyevd_bufferSize(handle, params, eigen_mode(step), fill_mode(step), step->n, type,
                                          a.data, a.ld, real, step->vector, type, device, host);
    case STEP_GESVD:
        /* Wrong results with a zero info have been reported from 19000 x 19000: stay well below that. */
        if (a.ld * step->n > (1 << 28) || (step->job == 'A' && b.ld * step->m > (1 << 28)))
            return CUSOLVER_STATUS_NOT_SUPPORTED;
        return cusolver.Xgesvd_bufferSize(handle, params, (signed char)step->job, (signed char)step->job,
                                          step->m, step->n, type, a.data, a.ld, real, step->vector, type,
                                          b.data, b.ld, type, c.data, c.ld, type, device, host);
    case STEP_POLAR_SVD:
        if (a.ld * step->n > (1 << 29) || (step->job == 'A' && b.ld * step->m > (1 << 29)))
            return CUSOLVER_STATUS_NOT_SUPPORTED;
        return cusolver.Xgesvdp_bufferSize(handle, params, CUSOLVER_EIG_MODE_VECTOR, step->job == 'S',
                                           step->m, step->n, type, a.data, a.ld, real, step->vector, type,
                                           b.data, b.ld, type, c.data, c.ld, type, device, host);
    case STEP_POTRI:
    case STEP_ORGQR:
    case STEP_ADJOINT:
        return query_typed(solver, step, device);
    default:
        return CUSOLVER_STATUS_SUCCESS;
    }
}

static enum device_status reserve(struct solver *solver, const struct step *step, size_t *work_bytes)
{
    enum device_status status = cuda_select(solver->device);
    if (status != DEVICE_OK)
        return status;
    size_t host_bytes = 0;
    *work_bytes = 0;
    cusolverStatus_t answer = query(solver, step, work_bytes, &host_bytes);
    status = check(answer, "sizing a workspace");
    /* The arguments are valid, so this is how cuSOLVER says that a size is beyond it. */
    if (answer == CUSOLVER_STATUS_INVALID_VALUE || answer == CUSOLVER_STATUS_NOT_SUPPORTED)
        return DEVICE_NO_MEMORY;
    if (status == DEVICE_OK && host_bytes > solver->host_bytes) {
        free(solver->host_work);
        solver->host_work = malloc(host_bytes);
        solver->host_bytes = solver->host_work ? host_bytes : 0;
        if (!solver->host_work)
            return DEVICE_NO_MEMORY;
    }
    return status;
}

static cusolverStatus_t start(struct solver *solver, const struct step *step)
{
    cusolverDnHandle_t handle = solver->handle;
    cusolverDnParams_t params = solver->params;
    cudaDataType type = cuda_data_type(step->element), real = cuda_data_type(element_real(step->element));
    const struct typed_entries *typed = &cusolver.typed[step->element];
    struct matrix a = step->a, b = step->b, c = step->c;
    size_t elements = step->work_bytes / element_size(step->element);
    int lwork = elements > INT_MAX ? INT_MAX : (int)elements;
#define WORKSPACES step->work, step->work_bytes, solver->host_work, solver->host_bytes
    switch (step->kind) {
    case STEP_GETRF:
        return cusolver.Xgetrf(handle, params, step->m, step->n, type, a.data, a.ld, step->vector, type,
                               WORKSPACES, step->info);
    case STEP_GETRS:
        return cusolver.Xgetrs(handle, params, cuda_operation(step->trans), step->n, step->k, type, a.data,
                               a.ld, step->vector, type, b.data, b.ld, step->info);
    case STEP_POTRF:
        return cusolver.Xpotrf(handle, params, fill_mode(step), step->n, type, a.data, a.ld, type, WORKSPACES,
                               step->info);
    case STEP_POTRI:
        return typed->potri(handle, fill_mode(step), (int)step->n, a.data, (int)a.ld, step->work, lwork,
                            step->info);
    case STEP_GEQRF:
        return cusolver.Xgeqrf(handle, params, step->m, step->n, type, a.data, a.ld, type, step->vector, type,
                               WORKSPACES, step->info);
    case STEP_ORGQR:
        return typed->orgqr(handle, (int)step->m, (int)step->n, (int)step->k, a.data, (int)a.ld, step->vector,
                            step->work, lwork, step->info);
    case STEP_SYEVD:
        return cusolver.Xsyevd(handle, params, eigen_mode(step), fill_mode(step), step->n, type, a.data, a.ld,
                               real, step->vector, type, WORKSPACES, step->info);
    case STEP_GESVD:
        return cusolver.Xgesvd(handle, params, (signed char)step->job, (signed char)step->job, step->m,
                               step->n, type, a.data, a.ld, real, step->vector, type, b.data, b.ld, type,
                               c.data, c.ld, type, WORKSPACES, step->info);
    case STEP_POLAR_SVD:
        solver->perturbation = 0;
        return cusolver.Xgesvdp(handle, params, CUSOLVER_EIG_MODE_VECTOR, step->job == 'S', step->m, step->n,
                                type, a.data, a.ld, real, step->vector, type, b.data, b.ld, type, c.data,
                                c.ld, type, WORKSPACES, step->info, &solver->perturbation);
    default:
        return CUSOLVER_STATUS_NOT_SUPPORTED;
    }
#undef WORKSPACES
}

/* cuSOLVER perturbs a matrix that is close to singular, by more than rounding would, and calls that
 * success. */
static enum device_status judge_polar(struct solver *solver, cudaStream_t stream, const struct step *step)
{
    size_t size = element_size(element_real(step->element));
    const char *values = step->vector;
    union {
        float s;
        double d;
    } largest, smallest;
    cudaError_t error = cudaMemcpyAsync(&largest, values, size, cudaMemcpyDeviceToHost, stream);
    if (error == cudaSuccess)
        error =
            cudaMemcpyAsync(&smallest, values + (step->n - 1) * size, size, cudaMemcpyDeviceToHost, stream);
    cudaError_t waited = cudaStreamSynchronize(stream);
    if (error == cudaSuccess)
        error = waited;
    if (error == cudaSuccess &&
        (solver->perturbation != 0 || numerically_singular(step->element, real_at(&largest, step->element, 0),
                                                           real_at(&smallest, step->element, 0))))
        error = cudaMemsetAsync(step->info, 1, sizeof *step->info, stream);
    return cuda_check(error, "polar decomposition");
}

static enum device_status adjoint(cublasHandle_t blas, const struct step *step)
{
    _Alignas(16) static const float single_one[2] = {1, 0};
    _Alignas(16) static const double double_one[2] = {1, 0}, zero[2] = {0, 0};
    const void *one = element_real(step->element) == ELEMENT_S ? (const void *)single_one : double_one;
    cublasOperation_t flip = element_is_complex(step->element) ? CUBLAS_OP_C : CUBLAS_OP_T;
    return cuda_blas_check(cusolver.typed[step->element].geam(blas, flip, CUBLAS_OP_N, (int)step->n,
                                                              (int)step->m, one, step->a.data,
                                                              (int)step->a.ld, zero, step->b.data,
                                                              (int)step->b.ld, step->b.data, (int)step->b.ld),
                           "geam");
}

static enum device_status sum(cublasHandle_t blas, const struct step *step)
{
    cublasStatus_t status = cusolver.set_pointer_mode(blas, CUBLAS_POINTER_MODE_DEVICE);
    if (status == CUBLAS_STATUS_SUCCESS)
        status =
            cusolver.typed[element_real(step->element)].asum(blas, step->m, step->a.data, 1, step->vector);
    cusolver.set_pointer_mode(blas, CUBLAS_POINTER_MODE_HOST);
    return cuda_blas_check(status, "asum");
}

static enum device_status launch(struct solver *solver, struct stream *stream, const struct step *step)
{
    cudaStream_t cuda_stream = (cudaStream_t)stream;
    enum device_status status = cuda_blas_use(solver->device, stream);
    if (status != DEVICE_OK)
        return status;
    if (step->kind == STEP_CLEAR)
        return cuda_check(cudaMemsetAsync(step->a.data, 0, (size_t)step->m, cuda_stream), "clearing memory");
    if (step->kind == STEP_SUM)
        return sum(solver->device->blas, step);
    if (step->kind == STEP_ADJOINT)
        return adjoint(solver->device->blas, step);

    status = check(cusolver.SetStream(solver->handle, cuda_stream), "setting the stream");
    if (status == DEVICE_OK)
        status = check(start(solver, step), "starting a solver");
    if (status == DEVICE_OK && step->kind == STEP_POLAR_SVD)
        status = judge_polar(solver, cuda_stream, step);
    return status;
}

MODULE_EXPORT const struct solver_table ulms_solver_table = {
    .load = solver_library_load,
    .create = create,
    .reserve = reserve,
    .launch = launch,
};
