#include "dispatch/lapack/steps/rank.h"

#include "perfdb/model/arithmetic.h"

enum { FETCHED_COLUMNS = 256 };

static void expect_clear_of_cutoff(struct lapack_job *job, double value, double largest_value)
{
    const struct problem *problem = job->problem;
    double cutoff = problem->cutoff * largest_value;
    double noise =
        (2 + __builtin_sqrt((double)problem_order(problem))) * precision_of(problem->element) * largest_value;
    if (__builtin_fabs(value - cutoff) <= noise || greater(value, cutoff) <= noise)
        refuse(job, "the rank depends on rounding");
}

int64_t rank_of_values(struct lapack_job *job, const double *values, int64_t order)
{
    if (!is_live(job))
        return order;
    int64_t rank = 0;
    for (int64_t i = 0; i < order; i++) {
        rank += values[i] > job->problem->cutoff * values[0];
        expect_clear_of_cutoff(job, values[i], values[0]);
    }
    return rank;
}

/* Bischof's incremental estimate of an extreme singular value: the length of x' R, for a unit vector x. */
struct extreme {
    double value;
    double complex *x;
    double complex scale;   /* still to be applied to all of x but its last element */
    double complex product; /* of x with the next column */
};

/* The new x is the old one times s, over c, where (s, c) is an eigenvector of diag(value^2, 0) + z z', and
 * z holds the product and R's new diagonal element. */
static void extend(struct extreme *extreme, int64_t order, double complex diagonal, bool least)
{
    double unit = greater(extreme->value, greater(modulus(extreme->product), modulus(diagonal)));
    double value = extreme->value / unit, top = modulus(extreme->product) / unit,
           bottom = modulus(diagonal) / unit;
    double complex corner = extreme->product / unit * conj(diagonal / unit);
    double half_gap = (value * value + top * top - bottom * bottom) / 2;
    double root = modulus(CMPLX(half_gap, top * bottom));
    double complex s = root == 0 ? 1 : half_gap >= 0 ? root + half_gap : corner;
    double complex c = half_gap >= 0 ? conj(corner) : root - half_gap;
    double length = modulus(CMPLX(modulus(s), modulus(c)));
    double larger = __builtin_sqrt(bottom * bottom + half_gap + root);
    extreme->value = unit * (least ? value * bottom / larger : larger);
    extreme->scale = (least ? -conj(c) : s) / length;
    extreme->x[order] = (least ? conj(s) : c) / length;
}

static void multiply_with_column(struct extreme *extreme, struct array column)
{
    double complex product = 0, scale = extreme->scale, *x = extreme->x;
    for (int64_t i = 0; i < column.rows; i++) {
        x[i] *= i + 1 < column.rows ? scale : 1;
        product += conj(x[i]) * entry(column, i, 0);
    }
    extreme->product = product;
}

int64_t rank_of_triangle(struct lapack_job *job, struct array r)
{
    int64_t order = smaller(r.rows, r.cols);
    void *room = new_host_array(job, r.element, order, smaller(order, FETCHED_COLUMNS)).matrix.data;
    struct extreme least = {.x = scratch(job, order, sizeof *least.x)},
                   most = {.x = scratch(job, order, sizeof *most.x)};
    for (int64_t first = 0; first < order && takes_steps(job); first += FETCHED_COLUMNS) {
        int64_t end = smaller(order, first + FETCHED_COLUMNS);
        struct array host = fetch_into(job, part_of(r, 0, first, end, end - first), room);
        for (int64_t col = first; col < end && is_live(job); col++) {
            double complex diagonal = entry(host, col, col - first);
            if (col == 0) {
                least.value = most.value = modulus(diagonal);
                least.x[0] = most.x[0] = 1;
            } else {
                multiply_with_column(&least, part_of(host, 0, col - first, col, 1));
                multiply_with_column(&most, part_of(host, 0, col - first, col, 1));
                extend(&least, col, diagonal, true);
                extend(&most, col, diagonal, false);
            }
            expect_clear_of_cutoff(job, least.value, most.value);
            if (col > 0 && !(least.value >= job->problem->cutoff * most.value))
                return col;
        }
    }
    return order;
}
