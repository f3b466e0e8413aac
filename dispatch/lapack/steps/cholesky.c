#include "dispatch/lapack/steps/cholesky.h"

#include "dispatch/lapack/steps/checks.h"
#include "perfdb/model/arithmetic.h"

struct factors cholesky_factors(const struct lapack_job *job, struct array a)
{
    char uplo = job->problem->uplo;
    return (struct factors){2, .list = {triangle(a, uplo, 'N', uplo == 'L' ? 'N' : 'C'),
                                        triangle(a, uplo, 'N', uplo == 'L' ? 'C' : 'N')}};
}

/* An estimate, from above, of the least eigenvalue that the matrix has once its diagonal is scaled to ones.
 */
static double least_scaled_eigenvalue(struct lapack_job *job, const struct factors *factors,
                                      struct array diagonal, struct array x)
{
    struct array start = new_host_array(job, x.element, x.rows, 1);
    for (int64_t i = 0; i < x.rows && is_live(job); i++)
        set_entry(start, i, 0, __builtin_sqrt(creal(entry(diagonal, i, 0))) * probe_value(i, 0));
    put_into(job, start, x);
    undo_factor(job, &factors->list[0], 'N', x);
    struct array half = fetch(job, x);
    undo_factor(job, &factors->list[1], 'N', x);
    struct array whole = fetch(job, x);
    double above = 0, below = 0;
    for (int64_t i = 0; i < x.rows && is_live(job); i++) {
        double y = modulus(entry(half, i, 0)), z = modulus(entry(whole, i, 0));
        above += y * y;
        below += z * creal(entry(diagonal, i, 0)) * z;
    }
    return above / below;
}

/* Whether rounding alone could make the matrix indefinite. Its pivots can then still be n times the precision
 * and more, so they only say when to look closer. */
static void expect_clearly_definite(struct lapack_job *job, const struct factors *factors,
                                    struct array diagonal)
{
    /* A dry run must reserve what the closer look needs. */
    struct array roots = fetch_diagonal(job, factors->list[0].a), room = new_array(job, roots.rows, 1);
    double least = 1, n = (double)roots.rows;
    for (int64_t i = 0; i < roots.rows && is_live(job); i++) {
        double root = creal(entry(roots, i, 0));
        least = lesser(least, root * root / creal(entry(diagonal, i, 0)));
    }
    double rounding = pivot_rounding(roots.element, roots.rows);
    if (least > lesser(n * n * rounding, 1e-2))
        return;
    if (least <= rounding || !(least_scaled_eigenvalue(job, factors, diagonal, room) > rounding))
        refuse(job, pivot_near_zero);
}

struct factors factor_cholesky(struct lapack_job *job, struct matrix host, struct array a)
{
    for (int64_t i = 0; i < a.rows && is_inspecting(job); i++)
        if (!(creal(given_entry(job->problem, host, i, i)) > 0))
            refuse(job, "not positive definite");
    struct array diagonal = fetch_diagonal(job, a), image = image_of_symmetric(job, FAMILY_HEMM, a);
    take_step(job, (struct step){STEP_POTRF, a.element, job->problem->uplo, .m = a.rows, .n = a.rows,
                                 .a = a.matrix});
    struct factors factors = cholesky_factors(job, a);
    check_factors(job, &factors, image);
    expect_clearly_definite(job, &factors, diagonal);
    return factors;
}
