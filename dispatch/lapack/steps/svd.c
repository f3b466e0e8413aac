#include "dispatch/lapack/steps/svd.h"

#include "dispatch/lapack/steps/checks.h"

#include <stdlib.h>

enum { POLAR_FROM_ORDER = 32 }; /* below it, QR iteration is as quick */

static int compare_reals(const void *first, const void *second, void *descending)
{
    double a = *(const double *)first, b = *(const double *)second;
    return *(const bool *)descending ? (a < b) - (a > b) : (a > b) - (a < b);
}

double *fetch_sorted(struct lapack_job *job, struct array values, bool descending)
{
    struct array host = fetch(job, values);
    double *sorted = scratch(job, values.rows, sizeof *sorted);
    for (int64_t i = 0; i < values.rows && is_live(job); i++)
        if (!__builtin_isfinite(sorted[i] = creal(entry(host, i, 0))))
            refuse(job, "a result that is not finite");
    if (is_live(job))
        qsort_r(sorted, (size_t)values.rows, sizeof *sorted, compare_reals, &descending);
    return sorted;
}

struct array put_reals(struct lapack_job *job, const double *values, int64_t count)
{
    struct array host = new_host_array(job, job->problem->element, count, 1);
    for (int64_t i = 0; i < count && is_live(job); i++)
        set_entry(host, i, 0, values[i]);
    return put(job, host);
}

/* The many rotations of QR iteration leave vectors a thousand roundings from orthonormal, which divide and
 * conquer on the CPU would not. One Newton step, Q (3 I - Q' Q) / 2, mends that. Returns `room`. */
static struct array straightened(struct lapack_job *job, struct array q, struct array room)
{
    size_t mark = job->bytes;
    struct array defect = new_identity(job, q.cols);
    product_into(job, -1, q, 'C', q, 1, defect);
    copy_into(job, q, 'N', room);
    product_into(job, 0.5, q, 'N', defect, 1, room);
    job->bytes = mark;
    return room;
}

struct svd decompose_svd(struct lapack_job *job, struct array a, int64_t u_columns)
{
    int64_t n = a.cols;
    struct array image = image_of(job, a);
    /* An iteration on NaN need not end. */
    expect_moderate(job, image);
    bool polar = !job->careful && n >= POLAR_FROM_ORDER;
    job->has_alternative = polar && !job->refusal;
    struct array values = new_array_of(job, element_real(a.element), n, 1);
    struct svd svd = {new_array(job, a.rows, u_columns), .v = new_array(job, n, n)};
    take_step(job, (struct step){polar ? STEP_POLAR_SVD : STEP_GESVD, a.element, .m = a.rows, .n = n,
                                 .k = u_columns, .a = a.matrix, .b = svd.u.matrix, .c = svd.v.matrix,
                                 .vector = values.matrix.data});
    if (!polar) {
        struct array v = copy_of(job, svd.v, 'C');
        svd = (struct svd){straightened(job, svd.u, svd.u.cols == n ? a : new_array(job, a.rows, u_columns)),
                           .v = straightened(job, v, svd.v)};
    }
    svd.values = fetch_sorted(job, values, true);
    if (is_live(job) && svd.values[n - 1] < 0)
        refuse(job, wrong_factors);

    check_orthonormal(job, svd.u);
    check_orthonormal(job, svd.v);
    size_t mark = check_begin(job);
    struct factors product = {3, .list = {general(columns_of(svd.u, 0, n), 'N'),
                                          bands(put_reals(job, svd.values, n)), general(svd.v, 'C')}};
    expect_close(job, multiply(job, &product, 'N', probes(job, n)), image, is_live(job) ? svd.values[0] : 0,
                 wrong_factors);
    check_end(job, mark);
    /* The careful way is no help against what the recipe finds from here on. */
    if (is_live(job))
        job->has_alternative = false;
    return svd;
}

void mark_destroyed(struct lapack_job *job, const struct svd *svd)
{
    double mark = is_live(job) ? -2 * svd->values[0] : 0;
    output_reals(job, job->problem->a.data, &mark, 1);
}
