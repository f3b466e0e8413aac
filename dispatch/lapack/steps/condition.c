#include "dispatch/lapack/steps/condition.h"

#include "perfdb/model/arithmetic.h"

enum { MOST_ROUNDS = 4 };

struct estimator {
    struct lapack_job *job;
    const struct factors *matrix;
    char trans, back;
    int64_t n;
};

static struct array new_vector(const struct estimator *estimator)
{
    return new_host_array(estimator->job, estimator->job->problem->element, estimator->n, 1);
}

static struct array solved(const struct estimator *estimator, char trans, struct array host)
{
    struct lapack_job *job = estimator->job;
    size_t mark = job->bytes;
    struct array x = put(job, host);
    solve(job, estimator->matrix, trans, x);
    host = fetch(job, x);
    job->bytes = mark;
    return host;
}

/* Vectors have no data unless the job is live. */
static int64_t length_of(const struct estimator *estimator)
{
    return is_live(estimator->job) ? estimator->n : 0;
}

static double one_norm(const struct estimator *estimator, struct array x)
{
    double sum = 0;
    for (int64_t i = 0; i < length_of(estimator); i++)
        sum += modulus(entry(x, i, 0));
    return sum;
}

/* Stores x's signs, and tells whether they are new. Complex ones always count as new. */
static bool take_signs(const struct estimator *estimator, struct array x, struct array signs)
{
    bool is_complex = element_is_complex(x.element), changed = is_complex;
    for (int64_t i = 0; i < length_of(estimator); i++) {
        double complex value = entry(x, i, 0);
        double complex sign = !is_complex  ? (creal(value) >= 0 ? 1 : -1)
                              : value != 0 ? value / modulus(value)
                                           : 1;
        changed |= sign != entry(signs, i, 0);
        set_entry(signs, i, 0, sign);
    }
    return changed;
}

/* The column of the inverse that looks largest, or -1 if none beats `last`. */
static int64_t best_column(const struct estimator *estimator, struct array signs, int64_t last)
{
    struct array gradient = solved(estimator, estimator->back, signs);
    int64_t best = 0;
    for (int64_t i = 0; i < length_of(estimator); i++)
        best = modulus(entry(gradient, i, 0)) > modulus(entry(gradient, best, 0)) ? i : best;
    if (last < 0 || !is_live(estimator->job))
        return best;
    double complex at_last = entry(gradient, last, 0);
    double before = element_is_complex(signs.element) ? modulus(at_last) : creal(at_last);
    return before == modulus(entry(gradient, best, 0)) ? -1 : best;
}

/* `*found` is the solution whose norm gave the estimate. */
static double climb(const struct estimator *estimator, struct array *found)
{
    struct array x = new_vector(estimator), signs = new_vector(estimator);
    for (int64_t i = 0; i < length_of(estimator); i++)
        set_entry(x, i, 0, 1 / (double)estimator->n);
    x = solved(estimator, estimator->trans, x);
    double estimate = one_norm(estimator, x);
    take_signs(estimator, x, signs);
    int64_t column = best_column(estimator, signs, -1);
    for (int round = 1; column >= 0 && round <= MOST_ROUNDS; round++) {
        struct array unit = new_vector(estimator);
        if (is_live(estimator->job))
            set_entry(unit, column, 0, 1);
        x = solved(estimator, estimator->trans, unit);
        double before = estimate;
        estimate = one_norm(estimator, x);
        if (!take_signs(estimator, x, signs) || estimate <= before)
            break;
        column = best_column(estimator, signs, column);
    }
    *found = x;
    return estimate;
}

/* A vector that catches the matrices which mislead the climb. */
static double alternating_estimate(const struct estimator *estimator)
{
    double n = (double)estimator->n;
    struct array x = new_vector(estimator);
    for (int64_t i = 0; i < length_of(estimator); i++)
        set_entry(x, i, 0, (i % 2 ? -1 : 1) * (1 + (double)i / greater(n - 1, 1)));
    return 2 * one_norm(estimator, solved(estimator, estimator->trans, x)) / (3 * n);
}

void estimate_condition(struct lapack_job *job, const struct factors *matrix, char trans, char back,
                        double norm)
{
    struct estimator estimator = {job, matrix, trans, back, job->problem->n};
    struct array found;
    double climbed = climb(&estimator, &found);
    double rcond = 1 / greater(climbed, alternating_estimate(&estimator)) / norm;
    /* Programs warn below the precision or half of it, and rounding must not decide that. */
    double precision = precision_of(job->problem->element);
    if (is_live(job) && rcond > 0.45 * precision && rcond < 1.1 * precision)
        refuse(job, "the estimate is close to where programs warn");
    if (is_live(job) && !(__builtin_isfinite(rcond) && rcond > precision * precision * precision))
        refuse(job, "an estimate that LAPACK would guard against overflow");
    output_reals(job, job->problem->rcond, &rcond, 1);
    /* LAPACK's own latdf takes this approximate null vector from gecon's workspace. */
    if (job->problem->work)
        output(job, matrix_from(host_vector(job->problem->work, found.rows), found.element, 0, 1),
               put(job, found), MASK_FULL);
}

void estimate_condition_in_norm(struct lapack_job *job, const struct factors *matrix, double norm)
{
    bool by_rows = job->problem->norm == 'I';
    estimate_condition(job, matrix, by_rows ? 'C' : 'N', by_rows ? 'N' : 'C', norm);
}

double given_norm(struct lapack_job *job)
{
    require(job, job->problem->anorm > 0 && __builtin_isfinite(job->problem->anorm));
    return job->problem->anorm;
}
