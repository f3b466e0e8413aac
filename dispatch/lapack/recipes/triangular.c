/* Triangular linear systems. */
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/lapack/steps/checks.h"
#include "dispatch/lapack/steps/condition.h"
#include "dispatch/lapack/steps/scaling.h"

static struct factors given_triangle(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct array a = uploaded_triangle(job, problem->a, triangle_mask(problem));
    expect_non_zero_diagonal(job);
    return alone(triangle(a, problem->uplo, problem->diag, 'N'));
}

void trtrs_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct factors t = given_triangle(job);
    struct array b = uploaded(job, problem->b, problem->n, problem->k, MASK_FULL);
    solve(job, &t, problem->trans, b);
    output(job, problem->b, b, MASK_FULL);
    kernel_on_cpu(job, 1, FAMILY_TRSM, b.rows, b.cols, b.rows);
}

void trtri_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct factors t = given_triangle(job);
    struct array inverse = new_identity(job, problem->n);
    solve(job, &t, 'N', inverse);
    output(job, problem->a, inverse, triangle_mask(problem));
    on_cpu(job, 0.5, STEP_INVERSE, problem->n, problem->n, 0);
}

void trcon_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct factors t = given_triangle(job);
    estimate_condition_in_norm(job, &t, matrix_norm(job, triangle_mask(problem), problem->norm));
    on_cpu(job, ESTIMATE_PASSES, CPU_LEVEL2, problem->n, problem->n, 0);
}
