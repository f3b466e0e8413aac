/* The solver table on the simulated device. It takes every liberty that cuSOLVER's documentation allows. */
#include "microbench/lapack/host_step.h"
#include "tests/support/element.h"
#include "tests/support/sim/sim.h"

#include <math.h>
#include <string.h>

struct solver {
    struct device *device;
};

static enum device_status load(void)
{
    return sim_openblas("dgetrf_") ? DEVICE_OK : sim_fail("the simulated solver needs OpenBLAS");
}

static enum device_status create(struct device *device, struct solver **solver)
{
    static struct solver solvers[MAX_GPUS];
    enum device_status status = sim_attempt(SIM_EXTENSION);
    if (status == DEVICE_OK) {
        solvers[device->card].device = device;
        *solver = &solvers[device->card];
    }
    return status;
}

static size_t work_needed(const struct step *step)
{
    return step->kind < STEP_FACTORING_COUNT ? (size_t)step->n * 64 : 0;
}

static enum device_status reserve(struct solver *solver, const struct step *step, size_t *work_bytes)
{
    (void)solver;
    *work_bytes = work_needed(step);
    return sim_attempt(SIM_EXTENSION);
}

static bool is_svd(const struct step *step)
{
    return step->kind == STEP_GESVD || step->kind == STEP_POLAR_SVD;
}

static void spoil(const struct step *step, char spared_triangle, double value)
{
    for (int64_t col = 0; col < step->n; col++)
        for (int64_t row = 0; row < step->m; row++)
            if (!(spared_triangle == 'L' && row >= col) && !(spared_triangle == 'U' && row <= col))
                element_set(step->a, step->element, row, col, value);
}

static void sum(const struct step *step)
{
    double total = 0;
    for (int64_t i = 0; i < step->m; i++)
        total += fabs(real_at(step->a.data, step->element, i));
    element_set((struct matrix){step->vector, 1}, step->element, 0, 0, total);
}

/* In place too, if square. */
static void adjoint(enum element element, struct matrix from, struct matrix to, int64_t rows, int64_t cols)
{
    bool in_place = from.data == to.data;
    for (int64_t j = 0; j < cols; j++) {
        for (int64_t i = in_place ? j : 0; i < rows; i++) {
            double complex value = element_get(from, element, i, j);
            if (in_place)
                element_set(to, element, i, j, conj(element_get(from, element, j, i)));
            element_set(to, element, j, i, conj(value));
        }
    }
}

static void solve(const struct step *step)
{
    memset(step->work, 0xff, work_needed(step));
    if (!host_step_run(step, sim_openblas(host_step_symbol(step).text)) || *step->info < 0)
        sim_misuse("%s could not run", host_step_symbol(step).text);
    if (step->kind == STEP_POTRF || step->kind == STEP_POTRI)
        spoil(step, step->uplo, 7);
    else if (is_svd(step) || step->job == 'N')
        spoil(step, 0, NAN);
    if (step->kind != STEP_POLAR_SVD)
        return;
    adjoint(step->element, step->c, step->c, step->n, step->n);
    if (numerically_singular(step->element, real_at(step->vector, step->element, 0),
                             real_at(step->vector, step->element, step->n - 1))) {
        *step->info = 1;
        element_set(step->b, step->element, 0, 0, 7);
    }
}

static void run(void *arguments)
{
    const struct step *step = arguments;
    if (step->kind == STEP_CLEAR)
        memset(step->a.data, 0, (size_t)step->m);
    else if (step->kind == STEP_SUM)
        sum(step);
    else if (step->kind == STEP_ADJOINT)
        adjoint(step->element, step->a, step->b, step->m, step->n);
    else
        solve(step);
}

static size_t vector_bytes(const struct step *step)
{
    size_t order = (size_t)(step->kind == STEP_ORGQR ? step->k : step->m < step->n ? step->m : step->n);
    if (step->kind == STEP_GETRF || step->kind == STEP_GETRS)
        return order * sizeof(int64_t);
    if (step->kind == STEP_POTRF || step->kind == STEP_POTRI)
        return 0;
    return order * element_size(step->job ? element_real(step->element) : step->element);
}

static void check_solver_step(const struct device *device, const struct step *step)
{
    if (step->kind == STEP_TRSM || (is_svd(step) && step->m < step->n) ||
        (step->kind == STEP_POLAR_SVD && step->job == 'N') || step->work_bytes < work_needed(step))
        sim_misuse("a step that a solver does not take");
    sim_check_range(device, step->info, sizeof *step->info, "info");
    if (step->work_bytes)
        sim_check_range(device, step->work, step->work_bytes, "a solver's workspace");
    if (vector_bytes(step))
        sim_check_range(device, step->vector, vector_bytes(step), "a solver's vector");
    if (step->kind == STEP_GETRS)
        sim_check_matrix(device, step->b, step->element, step->n, step->k, "right-hand sides");
    if (is_svd(step) && step->job != 'N') {
        sim_check_matrix(device, step->b, step->element, step->m, step->job == 'A' ? step->m : step->n, "U");
        sim_check_matrix(device, step->c, step->element, step->n, step->n, "V");
    }
}

static enum device_status launch(struct solver *solver, struct stream *stream, const struct step *step)
{
    struct device *device = solver->device;
    if (step->kind == STEP_CLEAR) {
        sim_check_range(device, step->a.data, (size_t)step->m, "cleared memory");
    } else if (step->kind == STEP_SUM) {
        sim_check_range(device, step->a.data, (size_t)step->m * element_size(step->element), "summands");
        sim_check_range(device, step->vector, element_size(step->element), "a sum");
    } else {
        sim_check_matrix(device, step->a, step->element, step->m, step->n, "a solver's matrix");
        if (step->kind == STEP_ADJOINT)
            sim_check_matrix(device, step->b, step->element, step->n, step->m, "an adjoint");
        else
            check_solver_step(device, step);
    }
    return sim_enqueue(device, stream, SIM_EXTENSION, run, step, sizeof *step);
}

MODULE_EXPORT const struct solver_table ulms_solver_table = {
    .load = load,
    .create = create,
    .reserve = reserve,
    .launch = launch,
};
