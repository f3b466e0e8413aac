/* Positive definite linear systems, in full and in packed storage. */
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/lapack/steps/checks.h"
#include "dispatch/lapack/steps/cholesky.h"
#include "dispatch/lapack/steps/condition.h"

static struct factors factor_and_output(struct lapack_job *job, struct array a)
{
    struct factors factors = factor_cholesky(job, job->problem->a, a);
    output(job, job->problem->a, a, triangle_mask(job->problem));
    on_cpu(job, 1, STEP_POTRF, a.rows, a.rows, 0);
    return factors;
}

static void solve_and_output(struct lapack_job *job, struct factors factors, struct array b)
{
    solve(job, &factors, 'N', b);
    output(job, job->problem->b, b, MASK_FULL);
    kernel_on_cpu(job, 2, FAMILY_TRSM, b.rows, b.cols, b.rows);
}

void potrf_recipe(struct lapack_job *job)
{
    factor_and_output(job, uploaded_triangle(job, job->problem->a, hermitian_mask(job->problem)));
}

void potrs_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct array a = uploaded_triangle(job, job->problem->a, triangle_mask(problem));
    struct array b = uploaded(job, problem->b, problem->n, problem->k, MASK_FULL);
    solve_and_output(job, cholesky_factors(job, a), b);
}

void posv_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct array a = uploaded_triangle(job, job->problem->a, hermitian_mask(problem));
    struct array b = uploaded(job, problem->b, problem->n, problem->k, MASK_FULL);
    solve_and_output(job, factor_and_output(job, a), b);
}

void potri_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    int64_t n = problem->n;
    struct array a = uploaded_triangle(job, job->problem->a, triangle_mask(problem));
    expect_non_zero_diagonal(job);
    struct factors factors = cholesky_factors(job, a);
    struct array image = multiply(job, &factors, 'N', probes(job, n));
    take_step(job, (struct step){STEP_INVERSE, a.element, problem->uplo, .m = n, .n = n, .a = a.matrix});

    double size_of_inverse = largest(job, image_of_symmetric(job, FAMILY_HEMM, a));
    size_t mark = check_begin(job);
    expect_close(job, symmetric_product(job, FAMILY_HEMM, a, problem->uplo, image), probes(job, n),
                 size_of_inverse * expect_moderate(job, image), "the check found a wrong inverse");
    check_end(job, mark);
    output(job, problem->a, a, triangle_mask(problem));
    on_cpu(job, 1, STEP_INVERSE, n, n, 0);
}

void pocon_recipe(struct lapack_job *job)
{
    struct array a = uploaded_triangle(job, job->problem->a, triangle_mask(job->problem));
    expect_non_zero_diagonal(job);
    struct factors factors = cholesky_factors(job, a);
    estimate_condition(job, &factors, 'N', 'N', given_norm(job));
    on_cpu(job, 2 * ESTIMATE_PASSES, CPU_LEVEL2, a.rows, a.rows, 0);
}

static const double cholesky_passes = 1.0 / 12, inverse_passes = 1.0 / 6;

void pptrf_recipe(struct lapack_job *job)
{
    follow_packed(job, potrf_recipe, cholesky_passes);
}

void pptrs_recipe(struct lapack_job *job)
{
    follow_packed(job, potrs_recipe, 0);
}

void ppsv_recipe(struct lapack_job *job)
{
    follow_packed(job, posv_recipe, cholesky_passes);
}

void pptri_recipe(struct lapack_job *job)
{
    follow_packed(job, potri_recipe, inverse_passes);
}
