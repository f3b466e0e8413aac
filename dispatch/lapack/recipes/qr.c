/* The QR factorization, and its Q. */
#include "devmem/backend/quirks.h"
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/lapack/steps/checks.h"
#include "dispatch/lapack/steps/pivoting.h"
#include "dispatch/lapack/steps/reflectors.h"
#include "perfdb/model/arithmetic.h"

/* The signs of Q and R must not depend on the route. Returns tau, on the host. */
static struct array expect_lapacks_signs(struct lapack_job *job, const struct qr *qr)
{
    const struct problem *problem = job->problem;
    struct array tau = fetch(job, qr->q.extra), diagonal = fetch_diagonal(job, qr->r.a);
    for (int64_t i = 0; i < tau.rows && is_live(job); i++)
        if (reflects_the_other_way(creal(given_entry(problem, problem->a, i, i)), creal(entry(tau, i, 0)),
                                   creal(entry(diagonal, i, 0))))
            refuse(job, "a zero leaves a sign to the library's choice");
    return tau;
}

void geqrf_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    require_workspace(job, (double)problem->n, 0, 0);
    struct array a = uploaded(job, problem->a, problem->m, problem->n, MASK_FULL);
    struct qr qr = factor_qr(job, a);
    expect_lapacks_signs(job, &qr);
    output(job, problem->a, a, MASK_FULL);
    output(job, host_vector(problem->tau, qr.q.extra.rows), qr.q.extra, MASK_FULL);
    on_cpu(job, 1, STEP_GEQRF, a.rows, a.cols, 0);
}

void geqp3_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    require_workspace(job, (element_is_complex(problem->element) ? 1 : 3) * (double)problem->n + 1, 0, 0);
    struct array a = uploaded(job, problem->a, problem->m, problem->n, MASK_FULL);
    struct array tau = factor_pivoted_qr(job, a).qr.q.extra;
    output(job, problem->a, a, MASK_FULL);
    output(job, host_vector(problem->tau, tau.rows), tau, MASK_FULL);
}

/* Only the reflectors are read; the rest of A may hold anything. */
static struct factor given_reflectors(struct lapack_job *job, struct array room)
{
    const struct problem *problem = job->problem;
    input(job, problem->a, room, MASK_LOWER | MASK_NO_DIAGONAL);
    return reflectors(room, uploaded(job, host_vector(problem->tau, problem->k), problem->k, 1, MASK_FULL));
}

void orgqr_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    require(job, problem->k <= problem->n && problem->n <= problem->m);
    require_workspace(job, (double)problem->n, 0, 0);
    struct array a = new_array(job, problem->m, problem->n);
    struct factor q = given_reflectors(job, columns_of(a, 0, problem->k));
    expand_reflectors(job, &q, a);
    check_orthonormal(job, a);
    output(job, problem->a, a, MASK_FULL);
    on_cpu(job, 1, CPU_ORGQR, a.rows, a.cols, problem->k);
}

void ormqr_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    bool left = problem->side == 'L', adjoint = (problem->trans == 'N') != left;
    int64_t length = left ? problem->m : problem->n, count = left ? problem->n : problem->m;
    require(job, problem->k <= length);
    require_workspace(job, (double)count, 0, 0);
    struct factor q = given_reflectors(job, new_array(job, length, problem->k));
    struct array c = uploaded(job, problem->b, problem->m, problem->n, MASK_FULL);
    struct array columns = left ? c : copy_of(job, c, 'C'), image = image_of(job, columns);
    apply_reflectors(job, &q, adjoint ? 'C' : 'N', columns);

    struct array turned = image_of(job, columns);
    size_t mark = check_begin(job);
    double size = greater(expect_moderate(job, image), largest(job, turned));
    apply_reflectors(job, &q, adjoint ? 'N' : 'C', turned);
    expect_close(job, turned, image, size, "the check found a product that is not orthogonal");
    check_end(job, mark);
    if (!left)
        copy_into(job, columns, 'C', c);
    output(job, problem->b, c, MASK_FULL);
    kernel_on_cpu(job, 2, FAMILY_GEMM, length - problem->k / 2, count, problem->k);
    on_cpu(job, 8, CPU_LEVEL2, length, problem->k, 0);
}

/* LINPACK's reflectors are LAPACK's times tau, and it keeps tau as their first elements. R's variant moves a
 * column to the end once little is left of it, judging by a length that it only updates; hence the margin. */
void qrdc2_recipe(struct lapack_job *job)
{
    const double margin = 100;
    const struct problem *problem = job->problem;
    int64_t m = problem->m, n = problem->n;
    on_cpu(job, (double)n, CPU_LEVEL2, m - smaller(m, n) / 3, n, 0);
    struct array a = uploaded(job, problem->a, m, n, MASK_FULL);
    if (m < n) {
        refuse(job, "more columns than rows");
        return;
    }
    struct qr qr = factor_qr(job, a);
    expect_independent_columns(job, &qr, greater(margin * problem->cutoff, pivot_rounding(a.element, m)),
                               "the tolerance might move a column");
    struct array tau = expect_lapacks_signs(job, &qr), r = copy_of(job, qr.r.a, 'N');
    struct array diagonal = fetch_diagonal(job, r);
    double *firsts = scratch(job, n, sizeof *firsts);
    for (int64_t i = 0; i < n && is_live(job); i++) {
        /* The last row is not reflected, and keeps its length there. */
        firsts[i] = i == m - 1 ? modulus(entry(diagonal, i, 0)) : creal(entry(tau, i, 0));
        if (firsts[i] == 0)
            refuse(job, "a column that LINPACK reflects and LAPACK does not");
    }
    scale_into(job, 'R', qr.q.extra, a, a);
    output(job, problem->a, a, MASK_LOWER | MASK_NO_DIAGONAL);
    output(job, problem->a, r, MASK_UPPER);
    output_reals(job, problem->tau, firsts, n);
    output_integers(job, problem->rank, &n, 1);
}
