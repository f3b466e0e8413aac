/* The steps that are cuSOLVER's routines. */
#include "devmem/backend/quirks.h"
#include "devmem/cuda/lapack/adapters.h"
#include "devmem/types/scalar.h"

#include <limits.h>

#define HANDLES solver->handle, solver->params
#define TYPE cuda_data_type(step->element)
#define MATRIX(name) TYPE, step->name.data, step->name.ld
#define REAL_VECTOR cuda_data_type(element_real(step->element)), step->vector
#define SIZES TYPE, &sizes->device, &sizes->host
#define WORKSPACES TYPE, step->work, step->work_bytes, solver->host_work, solver->host_bytes, step->info

/* For the routines whose query takes the same arguments. */
#define QUERY_OR_RUN(name, ...) \
    (sizes ? cusolver.name##_bufferSize(HANDLES, __VA_ARGS__, SIZES) \
           : cusolver.name(HANDLES, __VA_ARGS__, WORKSPACES))

static bool exceeds(const struct step *step, int64_t elements)
{
    return step->a.ld > elements / step->n || (step->k > 0 && step->b.ld > elements / step->k);
}

static cusolverStatus_t getrf(struct solver *solver, const struct step *step, struct workspace_sizes *sizes)
{
    return sizes ? cusolver.Xgetrf_bufferSize(HANDLES, step->m, step->n, MATRIX(a), SIZES)
                 : cusolver.Xgetrf(HANDLES, step->m, step->n, MATRIX(a), step->vector, WORKSPACES);
}

static cusolverStatus_t potrf(struct solver *solver, const struct step *step, struct workspace_sizes *sizes)
{
    return QUERY_OR_RUN(Xpotrf, fill_mode(step), step->n, MATRIX(a));
}

/* potri and sytrf count in 32 bits, and their workspaces in elements. */
static int work_length(const struct step *step)
{
    return (int)smaller((int64_t)(step->work_bytes / element_size(step->element)), INT_MAX);
}

static cusolverStatus_t counted(cusolverStatus_t status, const int *length, const struct step *step,
                                struct workspace_sizes *sizes)
{
    sizes->device = (size_t)*length * element_size(step->element);
    return *length < 0 || exceeds(step, INT_MAX) ? CUSOLVER_STATUS_NOT_SUPPORTED : status;
}

static cusolverStatus_t potri(struct solver *solver, const struct step *step, struct workspace_sizes *sizes)
{
    const struct typed_entries *typed = &cusolver.typed[step->element];
    int n = (int)step->n, lda = (int)step->a.ld, length = 0;
    if (sizes)
        return counted(
            typed->potri_bufferSize(solver->handle, fill_mode(step), n, step->a.data, lda, &length), &length,
            step, sizes);
    return typed->potri(solver->handle, fill_mode(step), n, step->a.data, lda, step->work, work_length(step),
                        step->info);
}

static cusolverStatus_t sytrf(struct solver *solver, const struct step *step, struct workspace_sizes *sizes)
{
    const struct typed_entries *typed = &cusolver.typed[step->element];
    int n = (int)step->n, lda = (int)step->a.ld, length = 0;
    if (sizes)
        return counted(typed->sytrf_bufferSize(solver->handle, n, step->a.data, lda, &length), &length, step,
                       sizes);
    return typed->sytrf(solver->handle, fill_mode(step), n, step->a.data, lda, step->vector, step->work,
                        work_length(step), step->info);
}

static cusolverStatus_t geqrf(struct solver *solver, const struct step *step, struct workspace_sizes *sizes)
{
    return QUERY_OR_RUN(Xgeqrf, step->m, step->n, MATRIX(a), TYPE, step->vector);
}

static cusolverStatus_t syevd(struct solver *solver, const struct step *step, struct workspace_sizes *sizes)
{
    return QUERY_OR_RUN(Xsyevd, CUSOLVER_EIG_MODE_VECTOR, fill_mode(step), step->n, MATRIX(a), REAL_VECTOR);
}

static cusolverStatus_t gesvd(struct solver *solver, const struct step *step, struct workspace_sizes *sizes)
{
    /* Wrong results with a zero info have been reported from 19000 x 19000: stay well below that. */
    if (exceeds(step, 1 << 28))
        return CUSOLVER_STATUS_NOT_SUPPORTED;
    signed char job = step->k > step->n ? 'A' : 'S';
    return QUERY_OR_RUN(Xgesvd, job, job, step->m, step->n, MATRIX(a), REAL_VECTOR, MATRIX(b), MATRIX(c));
}

/* Makes the step's info non-zero. */
static cusolverStatus_t give_up(cudaStream_t stream, const struct step *step)
{
    return cudaMemsetAsync(step->info, 1, sizeof *step->info, stream) == cudaSuccess
               ? CUSOLVER_STATUS_SUCCESS
               : CUSOLVER_STATUS_EXECUTION_FAILED;
}

/* cuSOLVER perturbs a matrix that is close to singular, by more than rounding would, and calls that
 * success. */
static cusolverStatus_t judge_polar(cudaStream_t stream, const struct step *step, const double *perturbation)
{
    size_t size = element_size(element_real(step->element));
    const char *values = step->vector;
    struct element_slot largest, smallest;
    cudaError_t error = cudaMemcpyAsync(&largest, values, size, cudaMemcpyDeviceToHost, stream);
    if (error == cudaSuccess)
        error =
            cudaMemcpyAsync(&smallest, values + (step->n - 1) * size, size, cudaMemcpyDeviceToHost, stream);
    cudaError_t waited = cudaStreamSynchronize(stream);
    if (error == cudaSuccess)
        error = waited;
    if (cuda_check(error, "polar decomposition") != DEVICE_OK)
        return CUSOLVER_STATUS_EXECUTION_FAILED;
    bool singular = numerically_singular(step->element, real_at(&largest, step->element, 0),
                                         real_at(&smallest, step->element, 0));
    return *perturbation != 0 || singular ? give_up(stream, step) : CUSOLVER_STATUS_SUCCESS;
}

static cusolverStatus_t polar_svd(struct solver *solver, const struct step *step,
                                  struct workspace_sizes *sizes)
{
#define ARGUMENTS \
    CUSOLVER_EIG_MODE_VECTOR, step->k == step->n, step->m, step->n, MATRIX(a), REAL_VECTOR, MATRIX(b), \
        MATRIX(c)
    if (exceeds(step, 1 << 29))
        return CUSOLVER_STATUS_NOT_SUPPORTED;
    if (sizes)
        return cusolver.Xgesvdp_bufferSize(HANDLES, ARGUMENTS, SIZES);
    double perturbation = 0;
    cusolverStatus_t status = cusolver.Xgesvdp(HANDLES, ARGUMENTS, WORKSPACES, &perturbation);
    return status == CUSOLVER_STATUS_SUCCESS ? judge_polar(solver->stream, step, &perturbation) : status;
#undef ARGUMENTS
}

static cusolverStatus_t geev(struct solver *solver, const struct step *step, struct workspace_sizes *sizes)
{
    cusolverStatus_t status = QUERY_OR_RUN(Xgeev, CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_VECTOR,
                                           step->n, MATRIX(a), TYPE, step->vector, TYPE, NULL, 1, MATRIX(b));
    /* It answers so for some defective matrices. A device that has really failed shows in the next call. */
    return status == CUSOLVER_STATUS_INTERNAL_ERROR && !sizes ? give_up(solver->stream, step) : status;
}

solver_adapter *const solver_adapters[SOLVER_STEP_COUNT] = {
    [STEP_GETRF] = getrf, [STEP_POTRF] = potrf,         [STEP_INVERSE] = potri,
    [STEP_SYTRF] = sytrf, [STEP_GEQRF] = geqrf,         [STEP_SYEVD] = syevd,
    [STEP_GESVD] = gesvd, [STEP_POLAR_SVD] = polar_svd, [STEP_GEEV] = geev,
};
