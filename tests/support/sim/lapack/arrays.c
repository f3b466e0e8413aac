#include "tests/support/sim/lapack/arrays.h"

#include "tests/support/element.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool sim_is_wrong(const char *result)
{
    const char *wrong = getenv("ULMSSIM_WRONG");
    return wrong && strcmp(wrong, result) == 0;
}

void sim_adjoint_in_place(struct matrix matrix, enum element element, int64_t order)
{
    for (int64_t j = 0; j < order; j++) {
        for (int64_t i = j; i < order; i++) {
            double complex value = element_get(matrix, element, i, j);
            element_set(matrix, element, i, j, conj(element_get(matrix, element, j, i)));
            element_set(matrix, element, j, i, conj(value));
        }
    }
}

/* COPY, ADD and SCALE. */
static void map(const struct step *step)
{
    for (int64_t j = 0; j < step->n; j++) {
        for (int64_t i = 0; i < step->m; i++) {
            double complex value = element_get(step->a, step->element, i, j);
            int64_t row = step->trans ? j : i, col = step->trans ? i : j;
            value = step->trans == 'C' ? conj(value) : value;
            if (step->kind == STEP_ADD)
                value = step->alpha * value + element_get(step->b, step->element, row, col);
            if (step->kind == STEP_SCALE)
                value *= element_get((struct matrix){step->vector, 1}, step->element,
                                     step->side == 'R' ? j : i, 0);
            element_set(step->b, step->element, row, col, value);
        }
    }
}

static void swap_rows(const struct step *step, struct matrix first, struct matrix second)
{
    for (int64_t j = 0; j < step->n; j++) {
        double complex value = element_get(first, step->element, 0, j);
        element_set(first, step->element, 0, j, element_get(second, step->element, 0, j));
        element_set(second, step->element, 0, j, value);
    }
}

static void interchange(const struct step *step)
{
    bool to_skip = sim_is_wrong("interchange");
    for (int64_t i = 0; i < step->k; i++) {
        int64_t row = step->trans ? step->k - 1 - i : i, other = ((const int32_t *)step->vector)[row] - 1;
        if (other < 0 || other >= step->m)
            sim_misuse("a pivot outside the matrix");
        if (!to_skip)
            swap_rows(step, matrix_from(step->a, step->element, row, 0),
                      matrix_from(step->a, step->element, other, 0));
        to_skip &= other == row;
    }
}

static void find_largest(const struct step *step)
{
    double most = 0;
    for (int64_t i = 0; i < step->m * step->n * (element_is_complex(step->element) ? 2 : 1) && !isnan(most);
         i++)
        if (!(fabs(real_at(step->a.data, step->element, i)) <= fabs(most)))
            most = real_at(step->a.data, step->element, i);
    element_set((struct matrix){step->vector, 1}, element_real(step->element), 0, 0, most);
}

/* CLEAR, PUT and GET, which move bits. */
static void move_columns(const struct step *step)
{
    size_t bytes = (size_t)step->m * element_size(step->element);
    for (int64_t j = 0; j < step->n; j++) {
        void *column = matrix_at(step->a, step->element, 0, j);
        if (step->kind == STEP_CLEAR)
            memset(column, 0, bytes);
        else if (step->kind == STEP_PUT)
            memcpy(column, (char *)step->vector + j * bytes, bytes);
        else
            memcpy((char *)step->vector + j * bytes, column, bytes);
    }
}

static void trmm(const struct step *step)
{
    map(&(struct step){STEP_COPY, step->element, .m = step->m, .n = step->k, .a = step->c, .b = step->b});
    sim_compute(&(struct call){FAMILY_TRMM, step->element, (char)(step->trans ? step->trans : 'N'),
                               .side = 'L', .uplo = step->uplo, .diag = step->diag, .m = step->m,
                               .n = step->k, .k = step->m, .alpha = {1, 0},
                               .operands = {step->a, step->a, step->b}});
}

static void run(void *arguments)
{
    const struct step *step = arguments;
    if (step->kind == STEP_COPY || step->kind == STEP_ADD || step->kind == STEP_SCALE)
        map(step);
    else if (step->kind == STEP_INTERCHANGE)
        interchange(step);
    else if (step->kind == STEP_TRMM)
        trmm(step);
    else if (step->kind == STEP_SWAP)
        swap_rows(step, step->a, step->b);
    else if (step->kind == STEP_LARGEST)
        find_largest(step);
    else
        move_columns(step);
}

enum device_status sim_launch_array_step(struct device *device, struct stream *stream,
                                         const struct step *step)
{
    if (step->kind == STEP_COPY || step->kind == STEP_ADD || step->kind == STEP_SCALE ||
        step->kind == STEP_SWAP)
        sim_check_matrix(device, step->b, step->element, step->trans ? step->n : step->m,
                         step->trans ? step->m : step->n, "a step's result");
    if (step->kind == STEP_SCALE)
        sim_check_range(device, step->vector,
                        (size_t)(step->side == 'R' ? step->n : step->m) * element_size(step->element),
                        "factors");
    for (int i = 0; step->kind == STEP_TRMM && i < 2; i++)
        sim_check_matrix(device, i ? step->b : step->c, step->element, step->m, step->k, "trmm's columns");
    if (step->kind == STEP_INTERCHANGE)
        sim_check_range(device, step->vector, (size_t)step->k * sizeof(int32_t), "pivots");
    if ((step->kind == STEP_LARGEST && step->a.ld != step->m) || (step->kind == STEP_SWAP && step->m != 1))
        sim_misuse("a step that a solver does not take");
    return sim_enqueue(device, stream, SIM_EXTENSION, run, step, sizeof *step);
}
