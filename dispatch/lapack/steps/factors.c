#include "dispatch/lapack/steps/factors.h"

#include "dispatch/lapack/steps/checks.h"
#include "dispatch/lapack/steps/reflectors.h"
#include "perfdb/model/arithmetic.h"

struct factor interchanges(struct lapack_job *job, const int32_t *pivots, int64_t count, char trans)
{
    struct array host = {host_vector((void *)pivots, count), ELEMENT_S, count, 1};
    return (struct factor){FACTOR_INTERCHANGES, trans, .a = put(job, host), .pivots = pivots};
}

/* A matrix is never asked for its transpose if a factor is an adjoint, nor the reverse. */
static char combined(const struct factor *factor, char trans)
{
    return (char)(trans == 'N' ? factor->trans : factor->trans == 'N' ? trans : 'N');
}

static void interchange_on_host(const struct factor *factor, bool backwards, struct array host)
{
    int64_t count = factor->a.rows, words = (int64_t)(element_size(host.element) / sizeof(uint32_t));
    for (int64_t col = 0; col < host.cols; col++) {
        uint32_t *column = matrix_at(host.matrix, host.element, 0, col);
        for (int64_t i = 0; i < count; i++) {
            int64_t row = backwards ? count - 1 - i : i;
            uint32_t *one = column + row * words, *other = column + (factor->pivots[row] - 1) * words;
            for (int64_t word = 0; word < words; word++) {
                uint32_t held = one[word];
                one[word] = other[word];
                other[word] = held;
            }
        }
    }
}

static void interchange(struct lapack_job *job, const struct factor *factor, bool backwards, struct array b)
{
    /* The interchanges follow each other, which for a few columns a CPU does several times faster. */
    if (b.cols <= 2 * PROBES && b.rows <= 2 * factor->a.rows) {
        struct array host = fetch(job, b);
        if (is_live(job))
            interchange_on_host(factor, backwards, host);
        put_into(job, host, b);
        return;
    }
    take_step(job, (struct step){STEP_INTERCHANGE, b.element, .trans = backwards ? 'T' : 0, .m = b.rows,
                                 .n = b.cols, .k = factor->a.rows, .a = b.matrix,
                                 .vector = factor->a.matrix.data});
}

static void apply_bands(struct lapack_job *job, struct array bands, struct array x)
{
    size_t mark = job->bytes;
    struct array before = bands.cols > 1 ? copy_of(job, x, 'N') : x;
    scale_into(job, 'L', bands, x, x);
    for (int64_t band = 1; band < bands.cols; band++) {
        int64_t below = band == 1;
        size_t kept = job->bytes;
        struct array term = new_array(job, x.rows - 1, x.cols);
        scale_into(job, 'L', columns_of(bands, band, 1), rows_of(before, !below, x.rows - 1), term);
        add_into(job, 1, term, 'N', rows_of(x, below, x.rows - 1));
        job->bytes = kept;
    }
    job->bytes = mark;
}

static struct array multiply_trapezoid(struct lapack_job *job, const struct factor *factor, char trans,
                                       struct array x)
{
    struct array a = factor->a, y = new_array(job, a.rows, x.cols);
    int64_t order = smaller(a.rows, a.cols);
    struct array top = rows_of(y, 0, order);
    product_into(job, 1, rows_of(a, order, a.rows - order), 'N', x, 0, rows_of(y, order, a.rows - order));
    triangle_product_into(job, triangle_of(factor), trans, x, top);
    product_into(job, 1, columns_of(a, order, a.cols - order), 'N', rows_of(x, order, a.cols - order), 1,
                 top);
    return y;
}

/* May overwrite x. */
static struct array apply_factor(struct lapack_job *job, const struct factor *factor, char trans,
                                 struct array x)
{
    switch (factor->kind) {
    case FACTOR_GENERAL:
        return product_of(job, factor->a, trans, x);
    case FACTOR_TRIANGLE:
        return multiply_trapezoid(job, factor, trans, x);
    case FACTOR_INTERCHANGES:
        interchange(job, factor, trans == 'N', x);
        break;
    case FACTOR_BANDS:
        apply_bands(job, factor->a, x);
        break;
    case FACTOR_REFLECTORS:
        x = x.rows < factor->a.rows ? padded_copy(job, x, factor->a.rows) : x;
        apply_reflectors(job, factor, trans, x);
        break;
    }
    return x;
}

struct array multiply(struct lapack_job *job, const struct factors *matrix, char trans, struct array x)
{
    const struct factor *first = &matrix->list[trans == 'N' ? matrix->count - 1 : 0];
    x = first->kind == FACTOR_GENERAL || first->kind == FACTOR_TRIANGLE ? x : copy_of(job, x, 'N');
    for (int i = 0; i < matrix->count; i++) {
        const struct factor *factor = trans == 'N' ? first - i : first + i;
        x = apply_factor(job, factor, combined(factor, trans), x);
    }
    return x;
}

void undo_factor(struct lapack_job *job, const struct factor *factor, char trans, struct array b)
{
    trans = combined(factor, trans);
    switch (factor->kind) {
    case FACTOR_TRIANGLE:
        solve_triangle(job, triangle_of(factor), trans, b);
        break;
    case FACTOR_INTERCHANGES:
        interchange(job, factor, trans != 'N', b);
        break;
    case FACTOR_BANDS:
        apply_bands(job, factor->extra, b);
        break;
    case FACTOR_REFLECTORS:
        apply_reflectors(job, factor, trans == 'N' ? 'C' : 'N', b);
        break;
    case FACTOR_GENERAL:
        refuse(job, "a factor has no inverse");
        break;
    }
}

/* Plain probes go through the matrix beside the solution's, to show how large the matrix is. */
static void check_solution(struct lapack_job *job, const struct factors *matrix, char trans, struct array x,
                           struct array image_of_b)
{
    size_t mark = check_begin(job);
    struct array both = new_array(job, x.rows, 2 * PROBES), image_of_x = columns_of(both, 0, PROBES);
    product_into(job, 1, x, 'N', probes(job, x.cols), 0, image_of_x);
    copy_into(job, probes(job, x.rows), 'N', columns_of(both, PROBES, PROBES));
    struct array products = multiply(job, matrix, trans, both);
    double size = greater(matrix->growth, 1) * expect_moderate(job, columns_of(products, PROBES, PROBES));
    expect_close(job, columns_of(products, 0, PROBES), image_of_b, size * largest(job, image_of_x),
                 "the check found a wrong solution");
    check_end(job, mark);
}

void solve(struct lapack_job *job, const struct factors *matrix, char trans, struct array b)
{
    size_t mark = job->bytes;
    struct array image = image_of(job, b);
    for (int i = 0; i < matrix->count; i++)
        undo_factor(job, &matrix->list[trans == 'N' ? i : matrix->count - 1 - i], trans, b);
    check_solution(job, matrix, trans, b, image);
    job->bytes = mark;
}
