/* The solver table on the simulated device. It takes every liberty that cuSOLVER has been seen to, or that
 * its documentation allows. ULMSSIM_WRONG makes it subtly wrong, though it still reports success:
 *
 *   matrix, vector, left, right   one element of that result is off by about a hundred times the checks'
 * limit pivot                         one pivot names the wrong row interchange                   one
 * interchange of a matrix's rows is left out */
#include "devmem/backend/quirks.h"
#include "microbench/lapack/host_call.h"
#include "tests/support/element.h"
#include "tests/support/sim/lapack/arrays.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct solver {
    struct device *device;
};

static enum device_status load(void)
{
    return sim_openblas("dgetrf_") ? DEVICE_OK : sim_fail("the simulated solver needs OpenBLAS");
}

static bool offers(enum step_kind kind)
{
    return kind < SOLVER_STEP_COUNT;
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
    return (size_t)step->n * 64;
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

static bool has_real_vector(const struct step *step)
{
    return is_svd(step) || step->kind == STEP_SYEVD;
}

static void call_openblas(const struct step *step)
{
    static const enum routine routines[SOLVER_STEP_COUNT] = {
        [STEP_GETRF] = ROUTINE_getrf, [STEP_POTRF] = ROUTINE_potrf,     [STEP_INVERSE] = ROUTINE_potri,
        [STEP_SYTRF] = ROUTINE_sytrf, [STEP_GEQRF] = ROUTINE_geqrf,     [STEP_SYEVD] = ROUTINE_syevd,
        [STEP_GESVD] = ROUTINE_gesdd, [STEP_POLAR_SVD] = ROUTINE_gesdd, [STEP_GEEV] = ROUTINE_geev};
    struct problem problem = problem_of_shape(routines[step->kind], step->element, step->m, step->n, 0);
    problem.uplo = step->uplo;
    problem.job = (char)(!is_svd(step) ? 'V' : step->k > step->n ? 'A' : 'S');
    problem.a = step->a;
    problem.z = step->b;
    problem.v = is_svd(step) ? step->c : problem.v;
    problem.pivots = problem.tau = problem.values = step->vector;
    if (step->kind == STEP_GEEV)
        problem.imaginary = (char *)step->vector + (size_t)step->n * element_size(step->element);
    problem.info = step->info;
    if (!host_call(problem, sim_openblas(host_symbol_of(&problem).text)) || *step->info < 0)
        sim_misuse("%s could not run", host_symbol_of(&problem).text);
    /* From the last, so that none is overwritten before it is read. */
    for (int64_t i = smaller(step->m, step->n) - 1; step->kind == STEP_GETRF && i >= 0; i--) {
        int32_t narrow;
        memcpy(&narrow, (int32_t *)step->vector + i, sizeof narrow);
        memcpy((int64_t *)step->vector + i, &(int64_t){narrow}, sizeof(int64_t));
    }
}

static void spoil(const struct step *step, char spared_triangle, double value)
{
    for (int64_t col = 0; col < step->n; col++)
        for (int64_t row = 0; row < step->m; row++)
            if (!(spared_triangle == 'L' && row >= col) && !(spared_triangle == 'U' && row <= col))
                element_set(step->a, step->element, row, col, value);
}

static double precision_of(const struct step *step)
{
    return element_real(step->element) == ELEMENT_S ? 0x1p-23 : 0x1p-52;
}

/* Neighbours that are within rounding of each other change places. */
static void unsort(const struct step *step)
{
    struct matrix values = {step->vector, step->n};
    enum element real = element_real(step->element);
    for (int64_t i = 0; i + 1 < step->n; i += 2) {
        double low = creal(element_get(values, real, i, 0)),
               high = creal(element_get(values, real, i + 1, 0));
        if (high - low <= 4 * precision_of(step) * fabs(high)) {
            element_set(values, real, i, 0, high);
            element_set(values, real, i + 1, 0, low);
        }
    }
}

/* Gives every third vector another sign or phase. */
static void turn(const struct step *step, struct matrix vectors, int64_t length)
{
    double complex phase = element_is_complex(step->element) ? I : -1;
    for (int64_t col = 0; col < step->n; col += 3)
        for (int64_t row = 0; row < length; row++)
            element_set(vectors, step->element, row, col,
                        phase * element_get(vectors, step->element, row, col));
}

static void finish_svd(const struct step *step)
{
    spoil(step, 0, NAN);
    sim_adjoint_in_place(step->c, step->element, step->n);
    turn(step, step->b, step->m);
    turn(step, step->c, step->n);
    if (step->kind == STEP_GESVD) {
        sim_adjoint_in_place(step->c, step->element, step->n);
    } else if (numerically_singular(step->element, real_at(step->vector, step->element, 0),
                                    real_at(step->vector, step->element, step->n - 1))) {
        *step->info = 1;
        element_set(step->b, step->element, 0, 0, 7);
    }
}

/* By a share of the largest element in its column. */
static void nudge(const struct step *step, struct matrix matrix, enum element element, int64_t rows,
                  int64_t row, int64_t col)
{
    double size = 0;
    for (int64_t i = 0; i < rows; i++)
        if (step->kind == STEP_SYEVD || !step->uplo || (step->uplo == 'L' ? i >= col : i <= col))
            size = fmax(size, cabs(element_get(matrix, element, i, col)));
    double share = 2000 * (4 + sqrt((double)step->m)) * precision_of(step) * sqrt((double)step->m);
    element_set(matrix, element, row, col, element_get(matrix, element, row, col) + share * size);
}

static void go_wrong(const struct step *step)
{
    int64_t middle = smaller(step->m, step->n) / 2;
    bool has_pivots = step->kind == STEP_GETRF || step->kind == STEP_SYTRF;
    if (sim_is_wrong("matrix") && !is_svd(step) && step->kind != STEP_GEEV)
        nudge(step, step->a, step->element, step->m, middle + (step->uplo == 'U' ? -1 : 1), middle);
    if (sim_is_wrong("vector") && step->vector && !has_pivots)
        nudge(step, (struct matrix){step->vector, step->n},
              has_real_vector(step) ? element_real(step->element) : step->element, smaller(step->m, step->n),
              middle, 0);
    if (sim_is_wrong("left") && step->b.data)
        nudge(step, step->b, step->element, step->m, 0, step->n - 1);
    if (sim_is_wrong("right") && step->c.data)
        nudge(step, step->c, step->element, step->n, 0, 0);
    if (sim_is_wrong("pivot") && has_pivots && step->vector) {
        int32_t *pivot = (int32_t *)step->vector + (step->kind == STEP_GETRF ? 2 : 1) * middle;
        *pivot = *pivot == middle + 1 ? *pivot + (step->uplo == 'U' ? -1 : 1) : (int32_t)middle + 1;
    }
}

static void solve(void *arguments)
{
    const struct step *step = arguments;
    memset(step->work, 0xff, work_needed(step));
    call_openblas(step);
    if (step->kind == STEP_POTRF || step->kind == STEP_INVERSE || step->kind == STEP_SYTRF)
        spoil(step, step->uplo, 7);
    if (step->kind == STEP_SYEVD) {
        unsort(step);
        turn(step, step->a, step->n);
    }
    if (is_svd(step))
        finish_svd(step);
    go_wrong(step);
}

static size_t vector_bytes(const struct step *step)
{
    size_t order = (size_t)smaller(step->m, step->n);
    if (step->kind == STEP_GETRF || step->kind == STEP_SYTRF)
        return order * (step->kind == STEP_GETRF ? sizeof(int64_t) : sizeof(int32_t));
    if (step->kind == STEP_GEEV)
        return 2 * order * element_size(element_real(step->element));
    if (step->kind == STEP_POTRF || step->kind == STEP_INVERSE)
        return 0;
    return order * element_size(has_real_vector(step) ? element_real(step->element) : step->element);
}

static enum device_status launch(struct solver *solver, struct stream *stream, const struct step *step)
{
    struct device *device = solver->device;
    sim_check_matrix(device, step->a, step->element, step->m, step->n, "a step's matrix");
    if (step->kind >= SOLVER_STEP_COUNT)
        return sim_launch_array_step(device, stream, step);
    if ((is_svd(step) && step->m < step->n) || step->work_bytes < work_needed(step))
        sim_misuse("a step that a solver does not take");
    sim_check_range(device, step->info, sizeof *step->info, "info");
    sim_check_range(device, step->work, step->work_bytes, "a solver's workspace");
    if (vector_bytes(step))
        sim_check_range(device, step->vector, vector_bytes(step), "a solver's vector");
    if (is_svd(step) || step->kind == STEP_GEEV)
        sim_check_matrix(device, step->b, step->element, step->m, is_svd(step) ? step->k : step->n,
                         "vectors");
    if (is_svd(step))
        sim_check_matrix(device, step->c, step->element, step->n, step->n, "V");
    return sim_enqueue(device, stream, SIM_EXTENSION, solve, step, sizeof *step);
}

MODULE_EXPORT const struct solver_table ulms_solver_table = {
    .load = load,
    .offers = offers,
    .create = create,
    .reserve = reserve,
    .launch = launch,
};
