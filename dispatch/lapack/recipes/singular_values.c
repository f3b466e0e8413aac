/* The singular value decomposition. */
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/lapack/steps/scaling.h"
#include "dispatch/lapack/steps/signs.h"
#include "dispatch/lapack/steps/svd.h"
#include "perfdb/model/arithmetic.h"

struct wanted_vectors {
    struct host_vectors u, v;
};

static struct host_vectors vectors_for(const struct problem *problem, char job, struct matrix own,
                                       bool in_rows)
{
    int64_t length = in_rows ? problem->n : problem->m;
    int64_t count = job == 'N' ? 0 : job == 'A' ? length : problem_order(problem);
    return (struct host_vectors){job == 'O' ? problem->a : own, length, count, in_rows};
}

static struct wanted_vectors wanted_by(const struct problem *problem)
{
    char left = problem->job, right = (char)(problem->right_job ? problem->right_job : left);
    /* gesdd has one option, and overwrites A with the vectors that have its shape. */
    if (!problem->right_job && left == 'O')
        *(problem->m >= problem->n ? &right : &left) = 'S';
    return (struct wanted_vectors){vectors_for(problem, left, problem->z, false),
                                   vectors_for(problem, right, problem->v, true)};
}

/* U follows V as far as they are paired, so that asking for more of U changes nothing. */
static int64_t followers_in_u(struct wanted_vectors wanted)
{
    return smaller(wanted.u.count, wanted.v.count);
}

static void standardise(const struct problem *problem)
{
    struct wanted_vectors wanted = wanted_by(problem);
    struct host_vectors rest = wanted.u;
    rest.count -= followers_in_u(wanted);
    standardise_on_host(problem->element, wanted.v, wanted.u, false);
    if (rest.count > 0) {
        rest.matrix = matrix_from(rest.matrix, problem->element, 0, followers_in_u(wanted));
        standardise_on_host(problem->element, rest, (struct host_vectors){0}, false);
    }
}

/* A wide matrix's adjoint is tall, and has U and V exchanged. */
static void decompose_and_output(struct lapack_job *job, double vector_cost)
{
    const struct problem *problem = job->problem;
    struct wanted_vectors wanted = wanted_by(problem);
    bool wide = problem->m < problem->n;
    int64_t order = problem_order(problem), long_vectors = (wide ? wanted.v : wanted.u).count;
    struct array a = uploaded(job, problem->a, problem->m, problem->n, MASK_FULL);
    screen_rectangular(job, widest_for_singular_values(problem->element));
    struct svd svd =
        decompose_svd(job, wide ? copy_of(job, a, 'C') : a, long_vectors > order ? long_vectors : order);
    struct array u = columns_of(wide ? svd.v : svd.u, 0, wanted.u.count);
    struct array v = columns_of(wide ? svd.u : svd.v, 0, wanted.v.count);
    standardise_on_device(job, v, u);
    standardise_on_device(job, columns_of(u, followers_in_u(wanted), u.cols - followers_in_u(wanted)),
                          (struct array){0});
    output_reals(job, problem->values, svd.values, order);
    if (u.cols > 0)
        output(job, wanted.u.matrix, u, MASK_FULL);
    if (v.cols > 0)
        output(job, wanted.v.matrix, copy_of(job, v, 'C'), MASK_FULL);
    if (problem->job != 'O' && problem->right_job != 'O')
        mark_destroyed(job, &svd);
    job->standardise = standardise;
    if (u.cols + v.cols > 0)
        on_cpu(job, vector_cost, STEP_POLAR_SVD, problem->m, problem->n, long_vectors);
    else
        on_cpu(job, 1, CPU_SINGULAR_VALUES, problem->m, problem->n, 0);
}

void gesvd_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    double order = (double)problem_order(problem), length = greater((double)problem->m, (double)problem->n);
    require(job, problem->job != 'O' || problem->right_job != 'O');
    require_workspace(job,
                      element_is_complex(problem->element) ? 2 * order + length
                                                           : greater(3 * order + length, 5 * order),
                      0, 0);
    decompose_and_output(job, 2); /* it finds vectors by QR iteration */
}

static double least_gesdd_work(const struct problem *problem)
{
    bool is_complex = element_is_complex(problem->element);
    double order = (double)problem_order(problem), length = greater((double)problem->m, (double)problem->n);
    double square = order * order;
    switch (problem->job) {
    case 'N':
        return is_complex ? 2 * order + length : 3 * order + greater(length, 7 * order);
    case 'O':
        return is_complex ? 2 * square + 2 * order + length
                          : 3 * order + greater(length, 5 * square + 4 * order);
    case 'S':
        return is_complex ? square + 3 * order : 4 * square + 7 * order;
    default:
        return is_complex ? square + 2 * order + length : 4 * square + 6 * order + length;
    }
}

void gesdd_recipe(struct lapack_job *job)
{
    require_workspace(job, least_gesdd_work(job->problem), 0, 0);
    decompose_and_output(job, 1);
}
