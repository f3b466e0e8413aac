#include "dispatch/lapack/steps/scaling.h"

#include "dispatch/lapack/steps/checks.h"
#include "perfdb/model/arithmetic.h"

const char badly_scaled[] = "badly scaled: the GPU would lose its small values";

double widest_spread(enum element element)
{
    return element_real(element) == ELEMENT_S ? 0x1p9 : 0x1p20;
}

/* Beyond these, cuSOLVER's small values or their vectors have been seen to err over 30 times as much as
 * LAPACK's. */
static double widest_for_eigenvalues(enum element element)
{
    return element_real(element) == ELEMENT_S ? HARMLESS_SPREAD : widest_spread(element);
}

double widest_for_singular_values(enum element element)
{
    return element_real(element) == ELEMENT_S ? HARMLESS_SPREAD : 0x1p12;
}

static struct line_sizes survey(struct lapack_job *job, unsigned mask, bool sums)
{
    const struct problem *problem = job->problem;
    struct line_sizes sizes = {.sums = sums};
    if (job->actions->survey && !job->refusal)
        job->actions->survey(
            job, &(struct block){problem->a, problem->element, {0, 0, problem->m, problem->n}, mask}, &sizes);
    return sizes;
}

/* Refuses the job unless it is moderate. A NaN among the sizes counts as the largest. */
static double moderate_maximum(struct lapack_job *job, const double *sizes, int64_t count)
{
    double most = 0;
    for (int64_t i = 0; i < count && !__builtin_isnan(most); i++)
        most = greater(most, sizes[i]);
    if (!is_moderate(job->problem->element, most))
        refuse(job, extreme_input);
    return most;
}

/* Small lines do no harm if they are zero, or if the large ones are enough for every value. */
static void screen_lines(struct lapack_job *job, const double *sizes, int64_t count, double least)
{
    int64_t large = 0, small = 0;
    for (int64_t i = 0; i < count; i++) {
        bool is_large = sizes[i] >= least;
        large += is_large;
        small += !is_large && sizes[i] != 0;
    }
    if (small > 0 && large < problem_order(job->problem))
        refuse(job, badly_scaled);
}

void screen_hermitian(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct line_sizes sizes = survey(job, hermitian_mask(problem), false);
    if (!is_live(job))
        return;
    for (int64_t i = 0; i < problem->n; i++) {
        double diagonal = __builtin_fabs(creal(given_entry(problem, problem->a, i, i)));
        sizes.rows[i] = greater(greater(sizes.rows[i], sizes.cols[i]), diagonal);
        sizes.cols[i] = diagonal;
    }
    /* In D C D a row's size is its own unit times the largest, but its eigenvalue has its own unit squared.
     */
    double most = moderate_maximum(job, sizes.rows, problem->n);
    for (int64_t i = 0; i < problem->n; i++)
        if (sizes.rows[i] != 0)
            sizes.rows[i] =
                greater(greater(sizes.cols[i], sizes.rows[i] / most * sizes.rows[i]), __DBL_MIN__);
    screen_lines(job, sizes.rows, problem->n, most / widest_for_eigenvalues(problem->element));
}

static bool has_uneven_lines(const struct problem *problem, struct line_sizes sizes)
{
    double least = __builtin_inf(), most = 0;
    for (int64_t i = 0; i < problem->m + problem->n; i++) {
        double size = i < problem->m ? sizes.rows[i] : sizes.cols[i - problem->m];
        least = size > 0 ? lesser(least, size) : least;
        most = greater(most, size);
    }
    return most > HARMLESS_SPREAD * least;
}

bool is_unevenly_scaled(struct lapack_job *job)
{
    struct line_sizes sizes = survey(job, MASK_FULL, false);
    return is_live(job) && has_uneven_lines(job->problem, sizes);
}

bool screen_rectangular(struct lapack_job *job, double widest)
{
    struct line_sizes sizes = survey(job, MASK_FULL, false);
    if (!is_live(job))
        return false;
    double most = moderate_maximum(job, sizes.cols, job->problem->n);
    screen_lines(job, sizes.rows, job->problem->m, most / widest);
    screen_lines(job, sizes.cols, job->problem->n, most / widest);
    return has_uneven_lines(job->problem, sizes);
}

void screen_balance(struct lapack_job *job)
{
    struct line_sizes sizes = survey(job, MASK_FULL, true);
    if (!is_live(job))
        return;
    int64_t n = job->problem->n;
    double spread = widest_spread(job->problem->element), widest = __builtin_sqrt(spread);
    screen_lines(job, sizes.rows, n, moderate_maximum(job, sizes.rows, n) / spread);
    for (int64_t i = 0; i < n; i++)
        if (greater(sizes.rows[i], sizes.cols[i]) > widest * lesser(sizes.rows[i], sizes.cols[i]))
            refuse(job, badly_scaled);
}

double matrix_norm(struct lapack_job *job, unsigned mask, char norm)
{
    struct line_sizes sizes = survey(job, mask, true);
    if (!is_live(job))
        return 0;
    double *sums = norm == 'I' ? sizes.rows : sizes.cols;
    for (int64_t i = 0; (mask & MASK_NO_DIAGONAL) && i < job->problem->n; i++)
        sums[i] += 1;
    return moderate_maximum(job, sums, job->problem->n);
}
