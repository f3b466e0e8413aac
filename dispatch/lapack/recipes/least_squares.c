/* Least squares. Every recipe begins with the QR factorization of A, or of its adjoint if A is wide. */
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/lapack/steps/checks.h"
#include "dispatch/lapack/steps/reflectors.h"
#include "dispatch/lapack/steps/scaling.h"
#include "dispatch/lapack/steps/signs.h"
#include "dispatch/lapack/steps/svd.h"
#include "perfdb/model/arithmetic.h"

static const char rank_in_doubt[] = "the rank depends on rounding";

struct reduction {
    struct array a, b; /* b has room for the longer side */
    struct array tall;
    struct qr qr;
    bool wide;
    int64_t order;
};

static struct reduction reduce(struct lapack_job *job, int64_t given_rows)
{
    const struct problem *problem = job->problem;
    struct reduction r = {.wide = problem->m < problem->n, .order = problem_order(problem)};
    r.a = uploaded(job, problem->a, problem->m, problem->n, MASK_FULL);
    r.b = new_array(job, r.wide ? problem->n : problem->m, problem->k);
    input(job, problem->b, rows_of(r.b, 0, given_rows), MASK_FULL);
    clear(job, rows_of(r.b, given_rows, r.b.rows - given_rows));
    double size = largest(job, image_of(job, r.b));
    if (is_live(job) && size != 0 && !is_moderate(problem->element, size))
        refuse(job, extreme_input);
    r.tall = r.wide ? copy_of(job, r.a, 'C') : r.a;
    r.qr = factor_qr(job, r.tall);
    output(job, problem->b, r.b, MASK_FULL);
    on_cpu(job, 1, STEP_GEQRF, r.b.rows, r.order, 0);
    kernel_on_cpu(job, 2, FAMILY_GEMM, r.b.rows, problem->k, r.order);
    return r;
}

/* With a tall matrix b becomes its best fit, and otherwise the shortest solution. */
static void solve_by_qr(struct lapack_job *job, const struct reduction *r, bool tall)
{
    struct factors triangular = alone(r->qr.r);
    if (tall)
        apply_reflectors(job, &r->qr.q, 'C', r->b);
    solve(job, &triangular, tall ? 'N' : 'C', rows_of(r->b, 0, r->order));
    if (!tall)
        apply_reflectors(job, &r->qr.q, 'N', r->b);
}

void gels_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    double order = (double)problem_order(problem);
    require_workspace(job, order + greater(order, (double)problem->k), 0, 0);
    struct reduction r = reduce(job, problem->trans == 'N' ? problem->m : problem->n);
    expect_independent_columns(job, &r.qr, pivot_rounding(problem->element, r.b.rows), pivot_near_zero);
    solve_by_qr(job, &r, r.wide != (problem->trans == 'N'));
    /* gelqf stores the adjoint of what geqrf makes of the adjoint. */
    if (r.wide)
        copy_into(job, r.tall, 'C', r.a);
    output(job, problem->a, r.a, MASK_FULL);
}

/* How many singular values count. Refuses if rounding could change the answer. */
static int64_t clear_rank(struct lapack_job *job, const double *values, int64_t order)
{
    if (!is_live(job))
        return order;
    double cutoff = job->problem->cutoff * values[0];
    double noise = (2 + __builtin_sqrt((double)order)) * precision_of(job->problem->element) * values[0];
    int64_t rank = 0;
    for (int64_t i = 0; i < order; i++) {
        rank += values[i] > cutoff;
        if (__builtin_fabs(values[i] - cutoff) <= noise || greater(values[i], cutoff) <= noise)
            refuse(job, rank_in_doubt);
    }
    return rank;
}

static void solve_truncated(struct lapack_job *job, const struct reduction *r, const struct svd *svd,
                            int64_t rank)
{
    size_t mark = job->bytes;
    double *reciprocals = scratch(job, r->order, sizeof *reciprocals);
    for (int64_t i = 0; i < rank && is_live(job); i++)
        reciprocals[i] = 1 / svd->values[i];
    struct array top = rows_of(r->b, 0, r->order);
    if (!r->wide)
        apply_reflectors(job, &r->qr.q, 'C', r->b);
    struct array parts = product_of(job, r->wide ? svd->v : svd->u, 'C', top);
    scale_into(job, 'L', put_reals(job, reciprocals, r->order), parts, parts);
    product_into(job, 1, r->wide ? svd->u : svd->v, 'N', parts, 0, top);
    if (r->wide)
        apply_reflectors(job, &r->qr.q, 'N', r->b);
    job->bytes = mark;
}

/* Outputs the solution, the singular values and the rank. Returns the decomposition of R. */
static struct svd solve_by_svd(struct lapack_job *job, struct reduction *r)
{
    const struct problem *problem = job->problem;
    /* The documented lengths depend on the library's block sizes. */
    require_workspace(job, __builtin_inf(), 0, 0);
    if (!(problem->cutoff < 1))
        refuse(job, "a cutoff of 1 or more");
    bool uneven = screen_rectangular(job, widest_spread(problem->element));
    *r = reduce(job, problem->m);
    struct svd svd = decompose_svd(job, copy_of_r(job, &r->qr), r->order);
    int64_t rank = clear_rank(job, svd.values, r->order);
    /* Singular vectors mix the unknowns' units, and R does not. A dry run makes room for both ways. */
    if (rank < r->order && uneven)
        refuse(job, badly_scaled);
    if (rank < r->order || !job->live)
        solve_truncated(job, r, &svd, rank);
    if (rank == r->order)
        solve_by_qr(job, r, !r->wide);
    if (!__builtin_isfinite(largest(job, image_of(job, r->b))))
        refuse(job, "a result that is not finite");
    output_reals(job, problem->values, svd.values, r->order);
    output_integers(job, problem->rank, &rank, 1);
    on_cpu(job, 1, CPU_SINGULAR_VALUES, r->order, r->order, 0);
    return svd;
}

void gelsd_recipe(struct lapack_job *job)
{
    struct reduction r;
    struct svd svd = solve_by_svd(job, &r);
    mark_destroyed(job, &svd);
}

static void standardise_gelss(const struct problem *problem)
{
    struct host_vectors v = {problem->a, problem->n, problem_order(problem), true};
    standardise_on_host(problem->element, v, (struct host_vectors){0}, false);
}

/* Unlike gelsd, it leaves the right singular vectors in A. */
void gelss_recipe(struct lapack_job *job)
{
    struct reduction r;
    struct svd svd = solve_by_svd(job, &r);
    struct array v = svd.v;
    if (r.wide)
        v = multiply(job, &(struct factors){1, .list = {r.qr.q}}, 'N', svd.u);
    standardise_on_device(job, v, (struct array){0});
    output(job, job->problem->a, copy_of(job, v, 'C'), MASK_FULL);
    /* For a very wide matrix, what the real routine leaves there is not the vectors that it promises. */
    job->standardise = r.wide ? NULL : standardise_gelss;
    on_cpu(job, 1, STEP_POLAR_SVD, r.order, r.order, 0);
}

/* A GPU has no QR with column pivoting. But R has the same pivots, rank and solution as A, and fewer rows, so
 * the real routine is left with R. */
void gelsy_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    int64_t order = problem_order(problem);
    require_workspace(job, __builtin_inf(), 0, 0);
    on_cpu(job, (double)order / 4, CPU_LEVEL2, problem->m, problem->n, 0);
    if (problem->m <= problem->n)
        refuse(job, "its pivots can be had only from a tall matrix");
    bool uneven = is_unevenly_scaled(job);
    struct reduction r = reduce(job, problem->m);
    /* Pivoting keeps heavy rows from swamping the others. Without it they show as nearly dependent columns.
     */
    if (uneven || !job->live)
        expect_independent_columns(job, &r.qr, 1.0 / HARMLESS_SPREAD, badly_scaled);
    double noise = 10 * pivot_rounding(problem->element, problem->m);
    if (problem->cutoff < noise)
        expect_independent_columns(job, &r.qr, noise, rank_in_doubt);
    apply_reflectors(job, &r.qr.q, 'C', r.b);
    output(job, problem->a, copy_of_r(job, &r.qr), MASK_FULL);
    job->leaves_square = true;
}
