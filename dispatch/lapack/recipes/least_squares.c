/* Least squares. Every recipe begins with a QR factorization. */
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/lapack/steps/checks.h"
#include "dispatch/lapack/steps/pivoting.h"
#include "dispatch/lapack/steps/rank.h"
#include "dispatch/lapack/steps/scaling.h"
#include "dispatch/lapack/steps/signs.h"
#include "dispatch/lapack/steps/svd.h"
#include "perfdb/model/arithmetic.h"

struct reduction {
    struct array a, b; /* b has room for the longer side */
    struct array tall;
    struct qr qr;
    bool wide;
    int64_t order;
};

static struct reduction upload_system(struct lapack_job *job, int64_t given_rows)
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
    output(job, problem->b, r.b, MASK_FULL);
    kernel_on_cpu(job, 2, FAMILY_GEMM, r.b.rows, problem->k, r.order);
    return r;
}

/* Factors A, or its adjoint if A is wide. */
static struct reduction reduce(struct lapack_job *job, int64_t given_rows)
{
    struct reduction r = upload_system(job, given_rows);
    r.tall = r.wide ? copy_of(job, r.a, 'C') : r.a;
    r.qr = factor_qr(job, r.tall);
    on_cpu(job, 1, STEP_GEQRF, r.b.rows, r.order, 0);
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
    int64_t rank = rank_of_values(job, svd.values, r->order);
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

static void reverse_rows(struct lapack_job *job, struct array a)
{
    size_t mark = job->bytes;
    int32_t *swaps = new_swaps(job, a.rows);
    for (int64_t i = 0; swaps && i < a.rows / 2; i++)
        swaps[i] = (int32_t)(a.rows - i);
    struct factor reversal = interchanges(job, swaps, a.rows, 'N');
    undo_factor(job, &reversal, 'N', a);
    job->bytes = mark;
}

/* Replaces b by the shortest solution for the trapezoid in `top`, and that by its factors as tzrzf leaves
 * them. With its triangle reversed in both directions, they are the QR factors of its adjoint. */
static void solve_by_trapezoid(struct lapack_job *job, struct array top, struct array b)
{
    int64_t rank = top.rows, more = top.cols - rank;
    struct array trapezoid = copy_of(job, top, 'N'), known = rows_of(b, 0, rank);
    copy_triangle(job, (struct triangle){top, 'U', 'N'}, columns_of(trapezoid, 0, rank));
    add_into(job, -1, trapezoid, 'N', top); /* Q's reflectors stay */
    reverse_rows(job, trapezoid);
    struct array adjoint = copy_of(job, trapezoid, 'C'), triangle = rows_of(adjoint, 0, rank);
    reverse_rows(job, triangle);
    struct reduction r = {.b = b, .qr = factor_qr(job, adjoint), .order = rank};

    clear(job, rows_of(b, rank, more));
    reverse_rows(job, known);
    solve_by_qr(job, &r, false);
    reverse_rows(job, known);

    reverse_rows(job, triangle);
    copy_into(job, triangle, 'C', columns_of(trapezoid, 0, rank));
    copy_into(job, rows_of(adjoint, rank, more), 'T', columns_of(trapezoid, rank, more));
    reverse_rows(job, trapezoid);
    add_into(job, 1, trapezoid, 'N', top);
}

/* The shortest solution mixes the unknowns' units. */
static void expect_even_scale(struct lapack_job *job)
{
    if (is_unevenly_scaled(job))
        refuse(job, badly_scaled);
}

void gelsy_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    int64_t m = problem->m, n = problem->n;
    double order = (double)problem_order(problem), cols = (double)n, k = (double)problem->k;
    double pivoting = element_is_complex(problem->element) ? greater(2 * order, cols + 1) : 3 * cols + 1;
    require_workspace(job, order + greater(pivoting, order + k), 0, 0);
    if (m < n)
        expect_even_scale(job);
    struct reduction r = upload_system(job, m);
    struct pivoted_qr pivoted = factor_pivoted_qr(job, r.a);
    int64_t rank = rank_of_triangle(job, r.a);
    struct array x = rows_of(r.b, 0, n);
    apply_reflectors(job, &pivoted.qr.q, 'C', rows_of(r.b, 0, m));
    if (rank == n)
        solve(job, &(struct factors){1, .list = {pivoted.qr.r}}, 'N', x);
    if (m >= n && rank < n)
        expect_even_scale(job);
    /* A dry run makes room for both ways. */
    if (rank < n || (!job->live && n > 1))
        solve_by_trapezoid(job, rows_of(r.a, 0, smaller(rank, n - 1)), x);
    undo_factor(job, &pivoted.p, 'T', x);
    output(job, problem->a, r.a, MASK_FULL);
    output_integers(job, problem->rank, &rank, 1);
}
