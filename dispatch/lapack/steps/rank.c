#include "dispatch/lapack/steps/rank.h"

#include "perfdb/model/arithmetic.h"

enum { PANEL_COLUMNS = 128 };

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

/* Bischof's incremental estimate of an extreme singular value: the length of x' R, for a unit vector x. The
 * host sees only a panel's diagonal block. The device multiplies the rest with the part of x above it. */
struct extreme {
    bool least;
    double value;
    struct array above, products; /* on the host: that part, and the panel's adjoint times it */
    double complex scale;         /* still to be applied to both */
    double complex x[PANEL_COLUMNS];
};

/* The new x is the old one times s, over c, where (s, c) is an eigenvector of diag(value^2, 0) + z z', and
 * z holds the product of x with R's new column, and that column's diagonal element. */
static void extend(struct extreme *extreme, struct array block, int64_t col)
{
    double complex diagonal = entry(block, col, col);
    double complex product = conj(extreme->scale * entry(extreme->products, col, 0));
    for (int64_t i = 0; i < col; i++)
        product += conj(extreme->x[i]) * entry(block, i, col);
    double unit = greater(extreme->value, greater(modulus(product), modulus(diagonal)));
    double value = extreme->value / unit, top = modulus(product) / unit, bottom = modulus(diagonal) / unit;
    double complex corner = product / unit * conj(diagonal / unit);
    double half_gap = (value * value + top * top - bottom * bottom) / 2;
    double root = modulus(CMPLX(half_gap, top * bottom));
    double complex s = root == 0 ? 1 : half_gap >= 0 ? root + half_gap : corner;
    double complex c = half_gap >= 0 ? conj(corner) : root - half_gap;
    double length = modulus(CMPLX(modulus(s), modulus(c)));
    double larger = __builtin_sqrt(bottom * bottom + half_gap + root);
    double complex scale = (extreme->least ? -conj(c) : s) / length;
    extreme->value = unit * (extreme->least ? value * bottom / larger : larger);
    extreme->scale *= scale;
    for (int64_t i = 0; i < col; i++)
        extreme->x[i] *= scale;
    extreme->x[col] = (extreme->least ? conj(s) : c) / length;
}

/* `panel` is what lies over the next diagonal block. `room` is a column on the device. */
static void begin_panel(struct lapack_job *job, struct extreme *extreme, struct array panel,
                        struct array room)
{
    int64_t older = panel.rows - PANEL_COLUMNS;
    for (int64_t i = 0; i < panel.rows && is_live(job); i++)
        set_entry(extreme->above, i, 0,
                  i < older ? extreme->scale * entry(extreme->above, i, 0) : extreme->x[i - older]);
    extreme->scale = 1;
    struct array above = rows_of(room, 0, panel.rows), products = rows_of(room, panel.rows, panel.cols);
    put_into(job, extreme->above, above);
    product_into(job, 1, panel, 'C', above, 0, products);
    fetch_into(job, products, extreme->products.matrix.data);
}

static struct extreme new_extreme(struct lapack_job *job, struct array room, bool least)
{
    return (struct extreme){least, .above = new_host_array(job, room.element, room.rows, 1),
                            .products = new_host_array(job, room.element, PANEL_COLUMNS, 1), .x = {1}};
}

int64_t rank_of_triangle(struct lapack_job *job, struct array r)
{
    int64_t order = smaller(r.rows, r.cols);
    void *host_room = scratch(job, (int64_t)PANEL_COLUMNS * PANEL_COLUMNS, element_size(r.element));
    struct array room = new_array(job, order, 1);
    struct extreme least = new_extreme(job, room, true), most = new_extreme(job, room, false);
    for (int64_t first = 0; first < order && takes_steps(job); first += PANEL_COLUMNS) {
        int64_t cols = smaller(order - first, PANEL_COLUMNS);
        if (first > 0) {
            begin_panel(job, &least, part_of(r, 0, first, first, cols), room);
            begin_panel(job, &most, part_of(r, 0, first, first, cols), room);
        }
        struct array block = fetch_into(job, part_of(r, first, first, cols, cols), host_room);
        for (int64_t col = 0; col < cols && is_live(job); col++) {
            if (first + col == 0) {
                least.value = most.value = modulus(entry(block, 0, 0));
            } else {
                extend(&least, block, col);
                extend(&most, block, col);
            }
            expect_clear_of_cutoff(job, least.value, most.value);
            if (first + col > 0 && !(least.value >= job->problem->cutoff * most.value))
                return first + col;
        }
    }
    return order;
}
