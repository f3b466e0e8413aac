/* Nonsymmetric eigenproblems. */
#include "devmem/backend/quirks.h"
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/lapack/steps/checks.h"
#include "dispatch/lapack/steps/eigen_order.h"
#include "dispatch/lapack/steps/scaling.h"

/* LAPACK gives the same bits whichever vectors and condition numbers are asked for, and its own tests insist
 * on that. Calls that go to different sides cannot, and cuSOLVER would do these on the host anyway. */
enum { LEAST_ORDER = 32 };

/* Programs expect a triangular matrix's eigenvalues in the order of its diagonal, and exactly. */
static bool is_triangular(const struct problem *problem)
{
    struct array a = {problem->a, problem->element, problem->n, problem->n};
    bool above = false, below = false;
    for (int64_t distance = 1; distance < a.rows && !(above && below); distance++) {
        for (int64_t i = 0; i + distance < a.rows && !(above && below); i++) {
            above = above || entry(a, i, i + distance) != 0;
            below = below || entry(a, i + distance, i) != 0;
        }
    }
    return !(above && below);
}

/* The matrix that the packed vectors are multiplied by: a real one has a block for each conjugate pair. */
static struct array eigenvalue_bands(struct lapack_job *job, struct array values, double complex *sum)
{
    int64_t n = values.rows;
    struct array host = new_host_array(job, values.element, n, values.cols == 1 ? 1 : 3);
    for (int64_t i = 0; i < n && is_live(job); i++) {
        *sum += entry(values, i, 0);
        set_entry(host, i, 0, entry(values, i, 0));
        double imaginary = values.cols == 1 ? 0 : creal(entry(values, i, 1));
        if (imaginary == 0)
            continue;
        int64_t partner = imaginary > 0 ? i + 1 : i - 1;
        if (partner < 0 || partner >= n || entry(values, partner, 1) != -imaginary ||
            entry(values, partner, 0) != entry(values, i, 0))
            refuse(job, "the check found wrong eigenpairs");
        else
            set_entry(host, smaller(i, partner), imaginary > 0 ? 2 : 1, imaginary);
    }
    return put(job, host);
}

/* A pair's real and imaginary parts share their length of 1. */
static void check_lengths(struct lapack_job *job, struct array values, struct array vectors)
{
    int64_t n = vectors.cols;
    struct array squares = fetch_squared_lengths(job, vectors);
    for (int64_t i = 0; i < n && is_live(job); i++) {
        double square = creal(entry(squares, i, 0));
        if (values.cols == 2 && entry(values, i, 1) != 0 && i + 1 < n)
            square += creal(entry(squares, ++i, 0));
        if (!(__builtin_fabs(square - 1) <= 8 * pivot_rounding(vectors.element, n)))
            refuse(job, "the check found vectors that are not normalised");
    }
}

/* The residual cannot show an eigenpair that stands twice in place of another, but the trace can. */
static void check_eigenpairs(struct lapack_job *job, struct array a, struct array values,
                             struct array vectors, double size)
{
    size_t mark = check_begin(job);
    double complex excess = 0;
    values = fetch(job, values);
    check_lengths(job, values, vectors);
    struct factors right = {2,
                            .list = {general(vectors, 'N'), bands(eigenvalue_bands(job, values, &excess))}};
    struct array x = probes(job, a.rows), mixture = product_of(job, vectors, 'N', x);
    expect_close(job, product_of(job, a, 'N', mixture), multiply(job, &right, 'N', x),
                 size * expect_moderate(job, mixture), "the check found wrong eigenpairs");
    struct array diagonal = fetch_diagonal(job, a);
    for (int64_t i = 0; i < a.rows && is_live(job); i++)
        excess -= entry(diagonal, i, 0);
    if (modulus(excess) > 16 * (double)a.rows * precision_of(a.element) * size)
        refuse(job, "the check found wrong eigenpairs");
    check_end(job, mark);
}

/* Returns the Schur form. */
static struct array decompose_and_output(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    int64_t n = problem->n;
    bool is_complex = element_is_complex(problem->element);
    on_cpu(job, 1, problem->job == 'V' ? STEP_GEEV : CPU_GEEV_VALUES, n, n, 0);
    struct array a = uploaded(job, problem->a, n, n, MASK_FULL);
    if (n < LEAST_ORDER)
        refuse(job, "the call is small");
    if (is_inspecting(job) && is_triangular(problem))
        refuse(job, "the matrix is triangular");
    if (is_inspecting(job) && geev_may_fault(problem->a, problem->element, n))
        refuse(job, "a sparse complex matrix, on which cuSOLVER can fault");
    /* A matrix that is never offloaded keeps the real routine's order. */
    job->standardise = job->refusal ? NULL : put_eigenpairs_in_order;
    job->standardises_both_sides = true;
    if (problem->left_job == 'V')
        refuse(job, "left eigenvectors are wanted");
    screen_balance(job);

    double size = expect_moderate(job, image_of(job, a));
    struct array schur = copy_of(job, a, 'N'), vectors = new_array(job, n, n);
    struct array values = new_array(job, n, is_complex ? 1 : 2);
    take_step(job, (struct step){STEP_GEEV, a.element, .m = n, .n = n, .a = schur.matrix, .b = vectors.matrix,
                                 .vector = values.matrix.data});
    check_eigenpairs(job, a, values, vectors, size);
    output(job, host_vector(problem->values, n), columns_of(values, 0, 1), MASK_FULL);
    if (!is_complex)
        output(job, host_vector(problem->imaginary, n), columns_of(values, 1, 1), MASK_FULL);
    if (problem->job == 'V')
        output(job, problem->z, vectors, MASK_FULL);
    return schur;
}

void geev_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    double columns = element_is_complex(problem->element) ? 2 : problem->job == 'V' ? 4 : 3;
    require_workspace(job, columns * (double)problem->n, 0, 0);
    decompose_and_output(job);
}

/* Input that needs balancing is refused, so what is reported is that none was done. */
void geevx_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    int64_t n = problem->n;
    require_workspace(job, (problem->job == 'V' && !element_is_complex(problem->element) ? 3 : 2) * (double)n,
                      0, 0);
    if (problem->sense != 'N')
        refuse(job, "condition numbers are wanted");
    double norm = matrix_norm(job, MASK_FULL, '1');
    struct array schur = decompose_and_output(job);
    if (problem->job == 'V')
        output(job, problem->a, schur, MASK_FULL);
    double *ones = scratch(job, n, sizeof *ones);
    for (int64_t i = 0; ones && i < n; i++)
        ones[i] = 1;
    output_reals(job, problem->scale, ones, n);
    output_reals(job, problem->abnrm, &norm, 1);
    output_integers(job, problem->ilo, &(int64_t){1}, 1);
    output_integers(job, problem->ihi, &n, 1);
}
