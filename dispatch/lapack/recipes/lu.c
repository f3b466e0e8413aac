/* General linear systems. */
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/lapack/steps/checks.h"
#include "dispatch/lapack/steps/condition.h"

static struct factors lu_factors(struct lapack_job *job, struct array a, const int32_t *pivots)
{
    int64_t order = smaller(a.rows, a.cols);
    return (struct factors){3,
                            .list = {interchanges(job, pivots, order, 'N'),
                                     triangle(columns_of(a, 0, order), 'L', 'U', 'N'),
                                     triangle(rows_of(a, 0, order), 'U', 'N', 'N')},
                            pivoting_growth(order)};
}

static int32_t valid_pivot(struct lapack_job *job, int64_t index, int64_t pivot)
{
    if (pivot <= index || pivot > job->problem->m || pivot > INT32_MAX)
        refuse(job, "pivots that getrf would not give");
    return (int32_t)pivot;
}

/* Factors the program's A, checks that, and outputs the factors and pivots. */
static struct factors factor_lu(struct lapack_job *job, struct array a)
{
    const struct problem *problem = job->problem;
    int64_t order = problem_order(problem);
    /* Pivots travel as doubles, which have their size. */
    struct array image = image_of(job, a), found = new_array_of(job, ELEMENT_D, order, 1);
    take_step(job, (struct step){STEP_GETRF, a.element, .m = a.rows, .n = a.cols, .a = a.matrix,
                                 .vector = found.matrix.data});
    const int64_t *wide = fetch(job, found).matrix.data;
    int32_t *pivots = scratch(job, order, sizeof *pivots);
    for (int64_t i = 0; i < order && is_live(job); i++)
        pivots[i] = valid_pivot(job, i, wide[i]);
    struct factors plu = lu_factors(job, a, pivots);

    undo_factor(job, &plu.list[0], 'N', image);
    check_factors(job, &(struct factors){2, .list = {plu.list[1], plu.list[2]}, plu.growth}, image);
    expect_clear_pivots(job, fetch_diagonal(job, a), image, pivot_rounding(a.element, order),
                        pivot_near_zero);
    output(job, problem->a, a, MASK_FULL);
    output_integers(job, problem->pivots, wide, order);
    on_cpu(job, 1, STEP_GETRF, a.rows, a.cols, 0);
    return plu;
}

/* The factors that an earlier getrf left in A. */
static struct factors given_lu(struct lapack_job *job, struct array a)
{
    const struct problem *problem = job->problem;
    int32_t *pivots = scratch(job, a.rows, sizeof *pivots);
    for (int64_t i = 0; i < a.rows && is_live(job); i++)
        pivots[i] = valid_pivot(job, i, problem_integer(problem, problem->pivots, i));
    return lu_factors(job, a, pivots);
}

static void solve_lu(struct lapack_job *job, const struct factors *plu, char trans, struct array b)
{
    solve(job, plu, trans, b);
    output(job, job->problem->b, b, MASK_FULL);
    kernel_on_cpu(job, 2, FAMILY_TRSM, b.rows, b.cols, b.rows);
}

void getrf_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    factor_lu(job, uploaded(job, problem->a, problem->m, problem->n, MASK_FULL));
}

void getrs_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct array a = uploaded(job, problem->a, problem->n, problem->n, MASK_FULL);
    struct array b = uploaded(job, problem->b, problem->n, problem->k, MASK_FULL);
    struct factors plu = given_lu(job, a);
    solve_lu(job, &plu, problem->trans, b);
}

void gesv_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct array a = uploaded(job, problem->a, problem->n, problem->n, MASK_FULL);
    struct array b = uploaded(job, problem->b, problem->n, problem->k, MASK_FULL);
    struct factors plu = factor_lu(job, a);
    solve_lu(job, &plu, 'N', b);
}

/* Like LAPACK's, this inverse X makes X A - I small, which solving A X = I would not. */
void getri_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    int64_t n = problem->n;
    require_workspace(job, (double)n, 0, 0);
    struct array a = uploaded(job, problem->a, n, n, MASK_FULL);
    expect_non_zero_diagonal(job);
    struct factors plu = given_lu(job, a);
    struct array transposed = new_identity(job, n);
    solve(job, &plu, 'T', transposed);
    copy_into(job, transposed, 'T', a);
    output(job, problem->a, a, MASK_FULL);
    on_cpu(job, 2, STEP_INVERSE, n, n, 0);
}

void gecon_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct array a = uploaded(job, problem->a, problem->n, problem->n, MASK_FULL);
    expect_non_zero_diagonal(job);
    estimate_condition_in_norm(
        job,
        &(struct factors){2, .list = {triangle(a, 'L', 'U', 'N'), triangle(a, 'U', 'N', 'N')},
                          pivoting_growth(a.rows)},
        given_norm(job));
    on_cpu(job, 2 * ESTIMATE_PASSES, CPU_LEVEL2, a.rows, a.rows, 0);
}
