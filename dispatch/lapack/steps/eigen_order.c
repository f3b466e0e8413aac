#include "dispatch/lapack/steps/eigen_order.h"

#include "dispatch/lapack/steps/signs.h"
#include "perfdb/model/arithmetic.h"

#include <stdlib.h>

struct ranked {
    double distance;
    int64_t from;
};

static double complex eigenvalue(const struct problem *problem, int64_t index)
{
    double complex value = entry((struct array){{problem->values, 1}, problem->element, 1, 1}, index, 0);
    return problem->imaginary ? CMPLX(creal(value), real_at(problem->imaginary, problem->element, index))
                              : value;
}

/* The members of a pair are equally distant, and neighbours already. */
static int compare_ranks(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;
    return a->distance != b->distance ? (a->distance < b->distance ? 1 : -1)
                                      : (a->from > b->from) - (a->from < b->from);
}

static void swap_columns(struct matrix matrix, enum element element, int64_t rows, int64_t i, int64_t j)
{
    char *first = matrix_at(matrix, element, 0, i), *second = matrix_at(matrix, element, 0, j), held[512];
    for (size_t done = 0, bytes = (size_t)rows * element_size(element); done < bytes; done += sizeof held) {
        size_t piece = bytes - done < sizeof held ? bytes - done : sizeof held;
        memcpy(held, first + done, piece);
        memcpy(first + done, second + done, piece);
        memcpy(second + done, held, piece);
    }
}

static void swap_eigenpairs(const struct problem *problem, int64_t i, int64_t j)
{
    swap_columns((struct matrix){problem->values, 1}, problem->element, 1, i, j);
    if (problem->imaginary)
        swap_columns((struct matrix){problem->imaginary, 1}, problem->element, 1, i, j);
    if (problem->job == 'V')
        swap_columns(problem->z, problem->element, problem->n, i, j);
    if (problem->left_job == 'V')
        swap_columns(problem->v, problem->element, problem->n, i, j);
}

static void permute(const struct problem *problem, struct ranked *order)
{
    for (int64_t start = 0; start < problem->n; start++) {
        int64_t place = start;
        for (int64_t from; (from = order[place].from) != start; place = from) {
            swap_eigenpairs(problem, place, from);
            order[place].from = place;
        }
        order[place].from = place;
    }
}

/* LAPACK has made each vector's largest element real, so only its sign is free. A conjugate pair's is that of
 * the real part. */
static void standardise_signs(const struct problem *problem)
{
    for (int64_t i = 0; i < problem->n; i++) {
        bool paired = problem->imaginary && cimag(eigenvalue(problem, i)) > 0 && i + 1 < problem->n;
        struct host_vectors lead = {matrix_from(problem->z, problem->element, 0, i), problem->n, 1, false};
        struct host_vectors partner = {matrix_from(lead.matrix, problem->element, 0, paired), problem->n,
                                       paired, false};
        standardise_on_host(problem->element, lead, partner, true);
        i += paired;
    }
}

void put_eigenpairs_in_order(const struct problem *problem)
{
    double radius = 0;
    for (int64_t i = 0; i < problem->n; i++)
        radius = greater(radius, modulus(eigenvalue(problem, i)));
    struct ranked *order = __builtin_isfinite(radius) ? malloc((size_t)problem->n * sizeof *order) : NULL;
    if (!order)
        return;
    double complex centre = radius * CMPLX(-0.00713, problem->imaginary ? 0 : -0.00271);
    for (int64_t i = 0; i < problem->n; i++)
        order[i] = (struct ranked){modulus(eigenvalue(problem, i) - centre), i};
    qsort(order, (size_t)problem->n, sizeof *order, compare_ranks);
    permute(problem, order);
    free(order);
    if (problem->job == 'V')
        standardise_signs(problem);
}
