#include "tests/support/reference.h"

#include "tests/support/element.h"

#include <stdlib.h>

/* A matrix with every element spelled out, column-major. */
struct dense {
    int64_t rows, cols;
    double complex *values;
};

static double complex *at(struct dense matrix, int64_t row, int64_t col)
{
    return &matrix.values[row + col * matrix.rows];
}

static struct dense zeros(int64_t rows, int64_t cols)
{
    struct dense matrix = {rows, cols, calloc((size_t)(rows * cols) + 1, sizeof(double complex))};
    if (!matrix.values)
        abort();
    return matrix;
}

static bool in_triangle(const struct call *call, int64_t row, int64_t col)
{
    return call->uplo == 'L' ? row >= col : row <= col;
}

static bool is_symmetric(const struct call *call)
{
    return call->family == FAMILY_SYMM || call->family == FAMILY_HEMM;
}

bool reference_has_real_diagonal(const struct call *call, enum operand operand)
{
    if (operand == OPERAND_C)
        return call->family == FAMILY_HERK || call->family == FAMILY_HER2K;
    return operand == OPERAND_A && call->family == FAMILY_HEMM;
}

bool reference_writes(const struct call *call, int64_t row, int64_t col)
{
    return !family_has_triangular_output(call->family) || in_triangle(call, row, col);
}

bool reference_reads(const struct call *call, enum operand operand, int64_t row, int64_t col)
{
    if (operand == OPERAND_C && !family_is_in_place(call->family))
        return !scalar_is_zero(call->beta) && reference_writes(call, row, col);
    if (scalar_is_zero(call->alpha))
        return false;
    if (operand == OPERAND_A && family_is_in_place(call->family))
        return row == col ? call->diag == 'N' : in_triangle(call, row, col);
    return operand != OPERAND_A || !is_symmetric(call) || in_triangle(call, row, col);
}

/* op(operand) as the mathematics sees it. */
static struct dense expand(const struct call *call, enum operand operand, char trans)
{
    struct region extent = call_extent(call, operand);
    struct dense matrix = trans == 'N' ? zeros(extent.rows, extent.cols) : zeros(extent.cols, extent.rows);
    bool mirrored = operand == OPERAND_A && is_symmetric(call);
    for (int64_t col = 0; col < extent.cols; col++) {
        for (int64_t row = 0; row < extent.rows; row++) {
            if (operand == OPERAND_A && row == col && call->diag == 'U')
                *at(matrix, row, col) = 1;
            if (!reference_reads(call, operand, row, col))
                continue;
            double complex value = element_get(call->operands[operand], call->element, row, col);
            if (row == col && reference_has_real_diagonal(call, operand))
                value = creal(value);
            *(trans == 'N' ? at(matrix, row, col) : at(matrix, col, row)) =
                trans == 'C' ? conj(value) : value;
            if (mirrored)
                *at(matrix, col, row) = call->family == FAMILY_HEMM ? conj(value) : value;
        }
    }
    return matrix;
}

/* sum += factor * left * right; frees both factors. */
static void accumulate(struct dense sum, double complex factor, struct dense left, struct dense right)
{
    for (int64_t j = 0; j < sum.cols; j++) {
        for (int64_t l = 0; l < left.cols; l++) {
            double complex weight = factor * *at(right, l, j);
            for (int64_t i = 0; i < sum.rows; i++)
                *at(sum, i, j) += *at(left, i, l) * weight;
        }
    }
    free(left.values);
    free(right.values);
}

/* Replaces x by the solution of a * x = x, or of x * a = x; frees a. */
static void eliminate(const struct call *call, struct dense a, struct dense x)
{
    bool left = call->side == 'L';
    bool forwards = ((call->uplo == 'L') == (call->trans_a == 'N')) == left;
    for (int64_t other = 0; other < (left ? x.cols : x.rows); other++) {
        for (int64_t step = 0; step < call->k; step++) {
            int64_t pivot = forwards ? step : call->k - 1 - step;
            double complex *known = left ? at(x, pivot, other) : at(x, other, pivot);
            *known /= *at(a, pivot, pivot);
            for (int64_t i = forwards ? pivot + 1 : 0; i < (forwards ? call->k : pivot); i++) {
                if (left)
                    *at(x, i, other) -= *at(a, i, pivot) * *known;
                else
                    *at(x, other, i) -= *known * *at(a, pivot, i);
            }
        }
    }
    free(a.values);
}

static void add_products(const struct call *call, struct dense sum)
{
    double complex alpha = scalar_value(call->alpha);
    bool hermitian = reference_has_real_diagonal(call, OPERAND_C);
    if (family_is_general(call->family)) {
        accumulate(sum, alpha, expand(call, OPERAND_A, call->trans_a),
                   expand(call, OPERAND_B, call->trans_b));
    } else if (family_has_triangular_output(call->family)) {
        char first = call->trans_a, second = first != 'N' ? 'N' : hermitian ? 'C' : 'T';
        bool rank_2k = call->family == FAMILY_SYR2K || call->family == FAMILY_HER2K;
        accumulate(sum, alpha, expand(call, OPERAND_A, first),
                   expand(call, rank_2k ? OPERAND_B : OPERAND_A, second));
        if (rank_2k)
            accumulate(sum, hermitian ? conj(alpha) : alpha, expand(call, OPERAND_B, first),
                       expand(call, OPERAND_A, second));
    } else {
        struct dense a = expand(call, OPERAND_A, is_symmetric(call) ? 'N' : call->trans_a);
        struct dense b = expand(call, is_symmetric(call) ? OPERAND_B : OPERAND_C, 'N');
        accumulate(sum, alpha, call->side == 'L' ? a : b, call->side == 'L' ? b : a);
    }
}

void reference_compute(const struct call *call)
{
    bool in_place = family_is_in_place(call->family);
    bool has_products = !scalar_is_zero(call->alpha) && call->k > 0;
    double complex kept = call->family == FAMILY_TRSM ? scalar_value(call->alpha)
                          : in_place                  ? 0
                                                      : scalar_value(call->beta);
    if (!has_products && kept == 1)
        return;

    struct dense result = expand(call, OPERAND_C, 'N');
    for (int64_t index = 0; index < call->m * call->n; index++)
        result.values[index] *= kept;
    if (has_products && call->family == FAMILY_TRSM)
        eliminate(call, expand(call, OPERAND_A, call->trans_a), result);
    else if (has_products)
        add_products(call, result);

    for (int64_t col = 0; col < call->n; col++) {
        for (int64_t row = 0; row < call->m; row++) {
            double complex value = *at(result, row, col);
            bool real = row == col && reference_has_real_diagonal(call, OPERAND_C);
            if (reference_writes(call, row, col))
                element_set(call->operands[OPERAND_C], call->element, row, col, real ? creal(value) : value);
        }
    }
    free(result.values);
}
