#include "dispatch/lapack/steps/checks.h"

#include "perfdb/model/arithmetic.h"

const char wrong_factors[] = "the check found wrong factors",
           extreme_input[] = "input that is not finite, or is near overflow or underflow",
           pivot_near_zero[] = "a pivot is within rounding of zero";

size_t check_begin(struct lapack_job *job)
{
    if (job->actions->checking)
        job->actions->checking(job, true);
    return job->bytes;
}

void check_end(struct lapack_job *job, size_t mark)
{
    job->bytes = mark;
    if (job->actions->checking)
        job->actions->checking(job, false);
}

struct array image_of(struct lapack_job *job, struct array a)
{
    check_begin(job);
    struct array image = product_of(job, a, 'N', probes(job, a.cols));
    check_end(job, job->bytes);
    return image;
}

struct array image_of_symmetric(struct lapack_job *job, enum family family, struct array a)
{
    check_begin(job);
    struct array image = symmetric_product(job, family, a, job->problem->uplo, probes(job, a.cols));
    check_end(job, job->bytes);
    return image;
}

/* The narrowest of LAPACK's ranges, the SVD's: the root of the least normal number over the precision. */
bool is_moderate(enum element element, double size)
{
    double bound = element_real(element) == ELEMENT_S ? 0x1p40 : 0x1p459;
    return size <= bound && size >= 1 / bound;
}

double expect_moderate(struct lapack_job *job, struct array image)
{
    double size = largest(job, image);
    if (is_live(job) && !is_moderate(image.element, size))
        refuse(job, extreme_input);
    return size;
}

void expect_close(struct lapack_job *job, struct array actual, struct array expected, double size,
                  const char *reason)
{
    /* Rounding errors of either sign add up like the root of their number. */
    const struct problem *problem = job->problem;
    double terms = (double)(problem->m > problem->n ? problem->m : problem->n);
    double limit = 16 * (4 + __builtin_sqrt(terms)) * precision_of(actual.element) * size;
    add_into(job, -1, expected, 'N', actual);
    double error = largest(job, actual);
    if (!is_live(job))
        return;
    if (!__builtin_isfinite(error + limit))
        refuse(job, "a result that is not finite");
    else if (error > limit)
        refuse(job, reason);
    else if (error > 0)
        job->worst_error = greater(job->worst_error, error / limit);
}

void check_factors(struct lapack_job *job, const struct factors *factors, struct array image)
{
    size_t mark = check_begin(job);
    struct array product = multiply(job, factors, 'N', probes(job, job->problem->n));
    expect_close(job, product, image, greater(factors->growth, 1) * expect_moderate(job, image),
                 wrong_factors);
    check_end(job, mark);
}

void check_orthonormal(struct lapack_job *job, struct array columns)
{
    size_t mark = check_begin(job);
    struct array x = probes(job, columns.cols);
    expect_close(job, product_of(job, columns, 'C', product_of(job, columns, 'N', x)), x, 1,
                 "the check found vectors that are not orthonormal");
    check_end(job, mark);
}

double pivoting_growth(int64_t order)
{
    return greater(1, __builtin_sqrt((double)order) / 16);
}

double pivot_rounding(enum element element, int64_t order)
{
    return (8 + __builtin_sqrt((double)order)) * precision_of(element);
}

void expect_clear_pivots(struct lapack_job *job, struct array pivots, struct array image, double share,
                         const char *reason)
{
    struct array rows = fetch(job, rows_of(image, 0, pivots.rows));
    for (int64_t row = 0; row < pivots.rows && is_live(job); row++) {
        double size = 0;
        for (int64_t col = 0; col < rows.cols; col++)
            size = greater(size, modulus(entry(rows, row, col)));
        if (modulus(entry(pivots, row, 0)) <= share * size)
            refuse(job, reason);
    }
}

void expect_non_zero_diagonal(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    for (int64_t i = 0; i < problem->n && problem->diag != 'U' && is_inspecting(job); i++)
        if (given_entry(problem, problem->a, i, i) == 0)
            refuse(job, "singular");
}
