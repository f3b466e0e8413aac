/* The simulated kernels: plain loops for small calls, OpenBLAS for the rest. */
#include "tests/support/element.h"
#include "tests/support/sim/state.h"

enum { MOST_PRODUCTS_IN_LOOPS = 40 * 40 * 40 };

/* Real elements stay real, or an infinity would meet a zero imaginary part and turn into NaN. */
static double complex times(const struct call *call, double complex a, double complex b)
{
    return element_is_complex(call->element) ? a * b : creal(a) * creal(b);
}

static double complex get(const struct call *call, enum operand operand, char trans, int64_t row, int64_t col)
{
    if (trans == 'N')
        return element_get(call->operands[operand], call->element, row, col);
    double complex value = element_get(call->operands[operand], call->element, col, row);
    return trans == 'C' ? conj(value) : value;
}

static bool in_triangle(char uplo, int64_t row, int64_t col)
{
    return uplo == 'L' ? row >= col : row <= col;
}

static double complex get_symmetric(const struct call *call, int64_t row, int64_t col)
{
    bool hermitian = call->family == FAMILY_HEMM;
    char mirror = hermitian ? 'C' : 'T';
    double complex value = get(call, OPERAND_A, in_triangle(call->uplo, row, col) ? 'N' : mirror, row, col);
    return hermitian && row == col ? creal(value) : value;
}

static bool is_hermitian_update(const struct call *call)
{
    return call->family == FAMILY_HERK || call->family == FAMILY_HER2K;
}

/* Element (i, j) of the product of two operands. */
static double complex product(const struct call *call, enum operand left, enum operand right, int64_t i,
                              int64_t j)
{
    char right_trans = call->trans_b;
    if (family_has_triangular_output(call->family))
        right_trans = call->trans_a != 'N' ? 'N' : is_hermitian_update(call) ? 'C' : 'T';
    bool symmetric = call->family == FAMILY_SYMM || call->family == FAMILY_HEMM;
    double complex sum = 0;
    for (int64_t l = 0; l < call->k; l++) {
        if (symmetric && call->side == 'L')
            sum += times(call, get_symmetric(call, i, l), get(call, right, 'N', l, j));
        else if (symmetric)
            sum += times(call, get(call, right, 'N', i, l), get_symmetric(call, l, j));
        else
            sum += times(call, get(call, left, call->trans_a, i, l), get(call, right, right_trans, l, j));
    }
    return sum;
}

static double complex scaled_products(const struct call *call, int64_t i, int64_t j)
{
    double complex alpha = scalar_value(call->alpha);
    if (alpha == 0 || call->k == 0)
        return 0;
    if (call->family == FAMILY_SYRK || call->family == FAMILY_HERK)
        return times(call, call->family == FAMILY_HERK ? creal(alpha) : alpha,
                     product(call, OPERAND_A, OPERAND_A, i, j));
    double complex sum = times(call, alpha, product(call, OPERAND_A, OPERAND_B, i, j));
    if (family_has_triangular_output(call->family))
        sum += times(call, is_hermitian_update(call) ? conj(alpha) : alpha,
                     product(call, OPERAND_B, OPERAND_A, i, j));
    return sum;
}

static void update(const struct call *call)
{
    bool hermitian = is_hermitian_update(call);
    double complex beta = hermitian ? call->beta.real : scalar_value(call->beta);
    if (beta == 1 && (scalar_is_zero(call->alpha) || call->k == 0))
        return;
    for (int64_t j = 0; j < call->n; j++) {
        for (int64_t i = 0; i < call->m; i++) {
            if (family_has_triangular_output(call->family) && !in_triangle(call->uplo, i, j))
                continue;
            bool real = hermitian && i == j;
            double complex value = scaled_products(call, i, j);
            if (beta != 0) {
                double complex old = get(call, OPERAND_C, 'N', i, j);
                value += times(call, beta, real ? creal(old) : old);
            }
            element_set(call->operands[OPERAND_C], call->element, i, j, real ? creal(value) : value);
        }
    }
}

/* Multiplies or solves one column of C, or on the right side one row, in place. */
static void transform_vector(const struct call *call, struct matrix vector)
{
    bool left = call->side == 'L', solve = call->family == FAMILY_TRSM;
    bool needs_earlier = ((call->uplo == 'L') == (call->trans_a == 'N')) == left;
    double complex alpha = scalar_value(call->alpha);
    for (int64_t step = 0; step < call->k; step++) {
        int64_t i = needs_earlier == solve ? step : call->k - 1 - step;
        if (alpha == 0) {
            element_set(vector, call->element, 0, i, 0);
            continue;
        }
        double complex sum = 0;
        for (int64_t l = needs_earlier ? 0 : i + 1; l < (needs_earlier ? i : call->k); l++)
            sum += times(call, get(call, OPERAND_A, call->trans_a, left ? i : l, left ? l : i),
                         element_get(vector, call->element, 0, l));
        double complex diagonal = call->diag == 'U' ? 1 : get(call, OPERAND_A, call->trans_a, i, i);
        double complex own = element_get(vector, call->element, 0, i);
        element_set(vector, call->element, 0, i,
                    solve ? (times(call, alpha, own) - sum) / diagonal
                          : times(call, alpha, times(call, diagonal, own) + sum));
    }
}

static void transform(const struct call *call)
{
    struct matrix c = call->operands[OPERAND_C];
    if (call->side == 'L')
        for (int64_t j = 0; j < call->n; j++)
            transform_vector(call, (struct matrix){matrix_at(c, call->element, 0, j), 1});
    else
        for (int64_t i = 0; i < call->m; i++)
            transform_vector(call, (struct matrix){matrix_at(c, call->element, i, 0), c.ld});
}

static void add(const struct call *call)
{
    for (int64_t j = 0; j < call->n; j++)
        for (int64_t i = 0; i < call->m; i++)
            element_set(call->operands[OPERAND_C], call->element, i, j,
                        get(call, OPERAND_C, 'N', i, j) + get(call, OPERAND_A, 'N', i, j));
}

void sim_compute(const struct call *call)
{
    /* OpenBLAS is not trusted to leave A and B unread when alpha is 0. */
    bool large = (double)call->m * (double)call->n * (double)call->k > MOST_PRODUCTS_IN_LOOPS &&
                 !scalar_is_zero(call->alpha);
    if (call->family == FAMILY_ADD)
        add(call);
    else if (large && sim.config.openblas && openblas_compute(call))
        return;
    else if (family_is_in_place(call->family))
        transform(call);
    else
        update(call);
}
