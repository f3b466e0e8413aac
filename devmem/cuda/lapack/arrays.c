/* The steps that copy, scale, multiply and permute. */
#include "devmem/cuda/lapack/adapters.h"
#include "devmem/types/scalar.h"

#include <limits.h>

static enum device_status clear(struct solver *solver, const struct step *step)
{
    size_t size = element_size(step->element);
    return cuda_check(
        cudaMemset2DAsync(step->a.data, step->a.ld * size, 0, step->m * size, step->n, solver->stream),
        "clearing memory");
}

static enum device_status combine(struct solver *solver, const struct step *step)
{
    bool adds = step->kind == STEP_ADD;
    struct element_slot alpha = scalar_slot((struct scalar){adds ? step->alpha : 1, 0}, step->element);
    struct element_slot beta = scalar_slot((struct scalar){adds, 0}, step->element);
    struct matrix a = step->a, b = step->b;
    return cuda_blas_check(
        cusolver.typed[step->element].geam(solver->device->blas, cuda_operation(step->trans), CUBLAS_OP_N,
                                           step->trans ? step->n : step->m, step->trans ? step->m : step->n,
                                           alpha.parts, a.data, a.ld, beta.parts, b.data, b.ld, b.data, b.ld),
        "geam");
}

static enum device_status scale(struct solver *solver, const struct step *step)
{
    cublasSideMode_t side = step->side == 'R' ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT;
    return cuda_blas_check(cusolver.typed[step->element].dgmm(solver->device->blas, side, step->m, step->n,
                                                              step->a.data, step->a.ld, step->vector, 1,
                                                              step->b.data, step->b.ld),
                           "dgmm");
}

static enum device_status interchange(struct solver *solver, const struct step *step)
{
    /* laswp counts elements in 32 bits. */
    int64_t width = INT_MAX / step->a.ld;
    cusolverStatus_t status = cusolver.SetStream(solver->handle, solver->stream);
    for (int64_t col = 0; col < step->n && status == CUSOLVER_STATUS_SUCCESS; col += width)
        status = cusolver.typed[step->element].laswp(
            solver->handle, (int)smaller(width, step->n - col), matrix_at(step->a, step->element, 0, col),
            (int)step->a.ld, 1, (int)step->k, step->vector, step->trans ? -1 : 1);
    return cusolver_check(status, "laswp");
}

static enum device_status trmm(struct solver *solver, const struct step *step)
{
    struct element_slot one = scalar_slot((struct scalar){1, 0}, step->element);
    cublasDiagType_t diag = step->diag == 'U' ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    struct matrix a = step->a, b = step->b, c = step->c;
    return cuda_blas_check(cusolver.typed[step->element].trmm(solver->device->blas, CUBLAS_SIDE_LEFT,
                                                              fill_mode(step), cuda_operation(step->trans),
                                                              diag, step->m, step->k, one.parts, a.data, a.ld,
                                                              c.data, c.ld, b.data, b.ld),
                           "trmm");
}

static enum device_status swap(struct solver *solver, const struct step *step)
{
    return cuda_blas_check(cusolver.typed[step->element].swap(solver->device->blas, step->n, step->a.data,
                                                              step->a.ld, step->b.data, step->b.ld),
                           "swap");
}

static enum device_status exchange_with_host(struct solver *solver, const struct step *step)
{
    struct matrix host = {step->vector, step->m};
    bool up = step->kind == STEP_PUT;
    struct copy copy = copy_between(up ? step->a : host, up ? host : step->a, step->element,
                                    (struct region){0, 0, step->m, step->n});
    return cuda_copy(solver->device, (struct stream *)solver->stream, &copy);
}

/* iamax may pass over a NaN; a sum does not. */
static enum device_status largest(struct solver *solver, const struct step *step)
{
    enum element real = element_real(step->element);
    cublasHandle_t blas = solver->device->blas;
    int64_t count = step->m * step->n * (element_is_complex(step->element) ? 2 : 1), place = 0;
    enum device_status status =
        cuda_blas_check(cusolver.typed[real].asum(blas, count, step->a.data, 1, step->vector), "asum");
    if (status != DEVICE_OK || !__builtin_isfinite(real_at(step->vector, real, 0)))
        return status;
    status = cuda_blas_check(cusolver.typed[real].iamax(blas, count, step->a.data, 1, &place), "iamax");
    if (status != DEVICE_OK)
        return status;
    return cuda_check(cudaMemcpyAsync(step->vector, matrix_at(step->a, real, place - 1, 0),
                                      element_size(real), cudaMemcpyDeviceToHost, solver->stream),
                      "reading an element");
}

array_adapter *const array_adapters[STEP_COUNT] = {
    [STEP_CLEAR] = clear,
    [STEP_COPY] = combine,
    [STEP_ADD] = combine,
    [STEP_SCALE] = scale,
    [STEP_INTERCHANGE] = interchange,
    [STEP_TRMM] = trmm,
    [STEP_SWAP] = swap,
    [STEP_PUT] = exchange_with_host,
    [STEP_GET] = exchange_with_host,
    [STEP_LARGEST] = largest,
};
