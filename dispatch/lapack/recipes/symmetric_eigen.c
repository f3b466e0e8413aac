/* Symmetric and Hermitian eigenproblems, plain and generalised. The whole spectrum and its vectors are always
 * found: that takes a GPU little longer than a part does, and the check needs them. */
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/lapack/steps/checks.h"
#include "dispatch/lapack/steps/cholesky.h"
#include "dispatch/lapack/steps/scaling.h"
#include "dispatch/lapack/steps/signs.h"
#include "dispatch/lapack/steps/svd.h"
#include "perfdb/model/arithmetic.h"

/* Eigenvalues, ascending and on the host, with their vectors. */
struct spectrum {
    const double *values;
    struct array vectors;
    double size; /* of the whole spectrum */
};

static struct spectrum decompose(struct lapack_job *job, struct array a)
{
    int64_t n = a.rows;
    struct array image = image_of_symmetric(job, FAMILY_HEMM, a),
                 found = new_array_of(job, element_real(a.element), n, 1);
    /* An iteration on NaN need not end. */
    expect_moderate(job, image);
    take_step(job, (struct step){STEP_SYEVD, a.element, job->problem->uplo, .m = n, .n = n, .a = a.matrix,
                                 .vector = found.matrix.data});
    const double *values = fetch_sorted(job, found, false);
    double size = is_live(job) ? greater(-values[0], values[n - 1]) : 0;

    check_orthonormal(job, a);
    size_t mark = check_begin(job);
    struct factors product = {3,
                              .list = {general(a, 'N'), bands(put_reals(job, values, n)), general(a, 'C')}};
    expect_close(job, multiply(job, &product, 'N', probes(job, n)), image, size,
                 "the check found wrong eigenpairs");
    check_end(job, mark);
    return (struct spectrum){values, a, size};
}

/* How many eigenvalues are no larger than the bound. */
static int64_t count_up_to(struct lapack_job *job, struct spectrum spectrum, double bound)
{
    int64_t n = spectrum.vectors.cols, count = 0;
    for (int64_t i = 0; i < n && is_live(job); i++) {
        count += spectrum.values[i] <= bound;
        if (__builtin_fabs(spectrum.values[i] - bound) <=
            pivot_rounding(spectrum.vectors.element, n) * spectrum.size)
            refuse(job, "an eigenvalue is within rounding of the range's end");
    }
    return count;
}

static struct spectrum subset_of(struct lapack_job *job, struct spectrum spectrum)
{
    const struct problem *problem = job->problem;
    int64_t begin = 0, end = problem->n;
    if (problem->range == 'I') {
        begin = problem_integer(problem, problem->first, 0) - 1;
        end = problem_integer(problem, problem->last, 0);
        require(job, 0 <= begin && begin < end && end <= problem->n);
    } else if (problem->range == 'V') {
        double lower = real_at(problem->lower, problem->element, 0),
               upper = real_at(problem->upper, problem->element, 0);
        require(job, lower < upper);
        begin = count_up_to(job, spectrum, lower);
        end = job->live ? count_up_to(job, spectrum, upper) : end;
    }
    if (job->refusal)
        return spectrum;
    return (struct spectrum){job->live ? spectrum.values + begin : NULL,
                             columns_of(spectrum.vectors, begin, end - begin), spectrum.size};
}

/* Routines that take a range or a packed matrix put their vectors in Z, and the others over A. */
static struct matrix home_of_vectors(const struct problem *problem)
{
    return problem->range || problem_is_packed(problem) ? problem->z : problem->a;
}

static void standardise(const struct problem *problem)
{
    int64_t count = problem->range ? problem_integer(problem, problem->found, 0) : problem->n;
    standardise_on_host(problem->element,
                        (struct host_vectors){home_of_vectors(problem), problem->n, count, false},
                        (struct host_vectors){0}, false);
}

static void output_spectrum(struct lapack_job *job, struct spectrum spectrum)
{
    const struct problem *problem = job->problem;
    int64_t count = spectrum.vectors.cols;
    output_reals(job, problem->values, spectrum.values, count);
    if (problem->range)
        output_integers(job, problem->found, &count, 1);
    if (problem->job == 'N')
        return;
    standardise_on_device(job, spectrum.vectors, (struct array){0});
    output(job, home_of_vectors(problem), spectrum.vectors, MASK_FULL);
    job->standardise = standardise;

    int64_t *integers = scratch(job, 2 * count, sizeof *integers);
    if (problem->failed)
        output_integers(job, problem->failed, integers, count);
    for (int64_t i = 0; integers && i < 2 * count; i++)
        integers[i] = i % 2 ? problem->n : 1;
    /* LAPACK promises the supports only for the whole spectrum, and programs size the array for that. */
    if (problem->support && count == problem->n && problem->range != 'V')
        output_integers(job, problem->support, integers, 2 * count);
}

/* `vector_cost` is that of all vectors, relative to divide and conquer. */
static void note_cpu_time(struct lapack_job *job, struct spectrum spectrum, double vector_cost)
{
    const struct problem *problem = job->problem;
    int64_t n = problem->n;
    /* How many values a range holds is not known beforehand. */
    double share =
        problem->job == 'N' || problem->range == 'V' ? 0 : (double)spectrum.vectors.cols / (double)n;
    on_cpu(job, 1 - share, CPU_EIGENVALUES, n, n, 0);
    on_cpu(job, share * vector_cost, STEP_SYEVD, n, n, 0);
}

static void solve_plain(struct lapack_job *job, double vector_cost)
{
    struct array a = uploaded_triangle(job, job->problem->a, hermitian_mask(job->problem));
    screen_hermitian(job);
    struct spectrum spectrum = subset_of(job, decompose(job, a));
    output_spectrum(job, spectrum);
    note_cpu_time(job, spectrum, vector_cost);
}

/* Small pivots of B make a graded matrix of A. */
static void screen_pivots(struct lapack_job *job, struct array factor)
{
    struct array roots = fetch_diagonal(job, factor);
    double least = __builtin_inf(), most = 0;
    for (int64_t i = 0; i < roots.rows && is_live(job); i++) {
        least = lesser(least, creal(entry(roots, i, 0)));
        most = greater(most, creal(entry(roots, i, 0)));
    }
    if (most > least * __builtin_sqrt(widest_spread(roots.element)))
        refuse(job, badly_scaled);
}

/* With B = G G', type 1 is the plain problem of inverse(G) A inverse(G'), and the others that of G' A G. */
static void reduce_to_plain(struct lapack_job *job, struct array a, struct factor g)
{
    size_t mark = job->bytes;
    struct array full = copy_of(job, a, 'C'), diagonal = copy_of(job, diagonal_of(a), 'N');
    add_into(job, 1, a, 'N', full);
    copy_into(job, diagonal, 'N', diagonal_of(full));
    for (int side = 0; side < 2; side++) {
        if (side > 0)
            copy_into(job, a, 'C', full);
        if (job->problem->type == 1) {
            copy_into(job, full, 'N', a);
            solve(job, &(struct factors){1, .list = {g}}, 'N', a);
        } else {
            triangle_product_into(job, triangle_of(&g), g.trans == 'N' ? 'C' : 'N', full, a);
        }
    }
    /* Each solve errs only as a small change of A would, and so does the mean of the triangles. One triangle
     * alone would err by the condition of B. */
    clear(job, full);
    add_into(job, 0.5, a, 'N', full);
    add_into(job, 0.5, a, 'C', full);
    copy_into(job, full, 'N', a);
    job->bytes = mark;
}

static void solve_generalised(struct lapack_job *job, double vector_cost)
{
    const struct problem *problem = job->problem;
    require(job, problem->type <= 3);
    struct array a = uploaded_triangle(job, problem->a, hermitian_mask(problem)),
                 b = uploaded_triangle(job, problem->b, hermitian_mask(problem));
    screen_hermitian(job);
    struct factor g = factor_cholesky(job, problem->b, b).list[0];
    screen_pivots(job, b);
    reduce_to_plain(job, a, g);
    struct spectrum spectrum = subset_of(job, decompose(job, a));
    if (problem->job == 'V' && problem->type == 3)
        spectrum.vectors = multiply(job, &(struct factors){1, .list = {g}}, 'N', spectrum.vectors);
    else if (problem->job == 'V' && spectrum.vectors.cols > 0)
        solve(job, &(struct factors){1, .list = {g}}, 'C', spectrum.vectors);
    output(job, problem->b, b, triangle_mask(problem));
    output_spectrum(job, spectrum);
    note_cpu_time(job, spectrum, vector_cost);
    on_cpu(job, 4, STEP_POTRF, problem->n, problem->n, 0);
}

/* Lengths in multiples of n. */
static void require_linear_workspace(struct lapack_job *job, double real_work, double complex_work,
                                     double less)
{
    double n = (double)job->problem->n;
    require_workspace(job, (element_is_complex(job->problem->element) ? complex_work : real_work) * n - less,
                      0, 0);
}

static void require_divide_and_conquer_workspace(struct lapack_job *job)
{
    bool is_complex = element_is_complex(job->problem->element);
    double n = (double)job->problem->n;
    if (n <= 1)
        return;
    if (job->problem->job == 'N')
        require_workspace(job, is_complex ? n + 1 : 2 * n + 1, is_complex ? n : 0, 1);
    else if (is_complex)
        require_workspace(job, 2 * n + n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n);
    else
        require_workspace(job, 1 + 6 * n + 2 * n * n, 0, 3 + 5 * n);
}

/* The routines without a d or an r find their vectors by QR iteration. */
static const double qr_iteration_cost = 2;

void syev_recipe(struct lapack_job *job)
{
    require_linear_workspace(job, 3, 2, 1);
    solve_plain(job, qr_iteration_cost);
}

void syevd_recipe(struct lapack_job *job)
{
    require_divide_and_conquer_workspace(job);
    solve_plain(job, 1);
}

void syevr_recipe(struct lapack_job *job)
{
    double n = (double)job->problem->n;
    if (element_is_complex(job->problem->element))
        require_workspace(job, 2 * n, 24 * n, 10 * n);
    else
        require_workspace(job, 26 * n, 0, 10 * n);
    solve_plain(job, 1);
}

void syevx_recipe(struct lapack_job *job)
{
    require_linear_workspace(job, 8, 2, 0);
    solve_plain(job, qr_iteration_cost);
}

void sygv_recipe(struct lapack_job *job)
{
    require_linear_workspace(job, 3, 2, 1);
    solve_generalised(job, qr_iteration_cost);
}

void sygvd_recipe(struct lapack_job *job)
{
    require_divide_and_conquer_workspace(job);
    solve_generalised(job, 1);
}

void sygvx_recipe(struct lapack_job *job)
{
    require_linear_workspace(job, 8, 2, 0);
    solve_generalised(job, qr_iteration_cost);
}

void sygst_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    int64_t n = problem->n;
    require(job, problem->type <= 3);
    struct array a = uploaded_triangle(job, problem->a, hermitian_mask(problem));
    struct array b = uploaded_triangle(job, problem->b, triangle_mask(problem));
    screen_pivots(job, b);
    expect_moderate(job, image_of_symmetric(job, FAMILY_HEMM, a));
    reduce_to_plain(job, a, cholesky_factors(job, b).list[0]);
    expect_moderate(job, image_of_symmetric(job, FAMILY_HEMM, a));
    output(job, problem->a, a, triangle_mask(problem));
    on_cpu(job, 3, STEP_POTRF, n, n, 0);
}
