#include "devmem/types/call.h"

#define REAL_AND_COMPLEX(name) \
    { \
        "s" name, "d" name, "c" name, "z" name \
    }
#define COMPLEX_ONLY(name) \
    { \
        NULL, NULL, "c" name, "z" name \
    }

const char *routine_name(enum family family, enum element element)
{
    static const char *const names[][ELEMENT_COUNT] = {
        REAL_AND_COMPLEX("gemm"),  REAL_AND_COMPLEX("symm"),   COMPLEX_ONLY("hemm"),
        REAL_AND_COMPLEX("syrk"),  COMPLEX_ONLY("herk"),       REAL_AND_COMPLEX("syr2k"),
        COMPLEX_ONLY("her2k"),     REAL_AND_COMPLEX("trmm"),   REAL_AND_COMPLEX("trsm"),
        REAL_AND_COMPLEX("gemmt"), REAL_AND_COMPLEX("gemmtr"), REAL_AND_COMPLEX("add"),
    };
    return names[family][element];
}

double call_flops(const struct call *call)
{
    double outputs = (double)call->m * (double)call->n;
    if (call->family == FAMILY_ADD)
        return element_is_complex(call->element) ? 2 * outputs : outputs;
    bool half = call->family == FAMILY_SYRK || call->family == FAMILY_HERK || family_is_gemmt(call->family) ||
                family_is_in_place(call->family);
    return outputs * (double)call->k * (half ? 1 : 2) * (element_is_complex(call->element) ? 4 : 1);
}

static struct region stored(char trans, int64_t rows, int64_t cols)
{
    return trans == 'N' ? (struct region){0, 0, rows, cols} : (struct region){0, 0, cols, rows};
}

struct region call_extent(const struct call *call, enum operand operand)
{
    const struct region none = {0};
    const struct region output = {0, 0, call->m, call->n};
    const struct region square = {0, 0, call->k, call->k};
    if (operand == OPERAND_C)
        return output;
    bool is_a = operand == OPERAND_A;
    switch (call->family) {
    case FAMILY_GEMM:
    case FAMILY_GEMMT:
    case FAMILY_GEMMTR:
        return is_a ? stored(call->trans_a, call->m, call->k) : stored(call->trans_b, call->k, call->n);
    case FAMILY_SYMM:
    case FAMILY_HEMM:
        return is_a ? square : output;
    case FAMILY_SYRK:
    case FAMILY_HERK:
        return is_a ? stored(call->trans_a, call->m, call->k) : none;
    case FAMILY_SYR2K:
    case FAMILY_HER2K:
        return stored(call->trans_a, call->m, call->k);
    case FAMILY_TRMM:
    case FAMILY_TRSM:
        return is_a ? square : none;
    default:
        return is_a ? output : none;
    }
}

bool call_reads_output(const struct call *call)
{
    return family_is_in_place(call->family) || !scalar_is_zero(call->beta);
}

struct call call_of_shape(enum family family, enum element element, int64_t m, int64_t n, int64_t k)
{
    struct call call = {.family = family, .element = element, .m = m, .n = n, .k = k, .alpha = {1, 0}};
    if (family_is_general(family))
        call.trans_a = call.trans_b = 'N';
    if (family_has_triangular_output(family)) {
        call.trans_a = 'N';
        call.uplo = 'L';
        call.n = m;
    } else if (family != FAMILY_GEMM) {
        call.side = call.uplo = 'L';
        call.k = m;
        if (family_is_in_place(family))
            call.trans_a = call.diag = 'N';
    }
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t rows = call_extent(&call, operand).rows;
        call.operands[operand].ld = rows > 0 ? rows : 1;
    }
    return call;
}

struct call gemmt_as_square(const struct call *call)
{
    struct call square = *call;
    if (family_is_gemmt(call->family)) {
        square.family = FAMILY_GEMM;
        square.uplo = 0;
    }
    return square;
}

/* Triangles of this order along the diagonal go column by column. */
enum { SMALL_TRIANGLE = 16 };

int64_t gemmt_piece_count(const struct call *call)
{
    return call->n + (call->n - 1) / SMALL_TRIANGLE;
}

/* After the columns come the blocks that remain when the triangle is halved again and again: one has its
 * corner where two small triangles meet, and is as wide as the lowest set bit of that place. */
static struct region lower_piece(int64_t order, int64_t index)
{
    if (index < order)
        return (struct region){index, index, smaller(SMALL_TRIANGLE - index % SMALL_TRIANGLE, order - index),
                               1};
    int64_t corner = (index - order + 1) * SMALL_TRIANGLE, side = corner & -corner;
    return (struct region){corner, corner - side, smaller(side, order - corner), side};
}

struct call gemmt_piece(const struct call *call, int64_t index)
{
    struct region part = lower_piece(call->n, index);
    if (call->uplo == 'U')
        part = (struct region){part.col, part.row, part.cols, part.rows};
    struct call piece = gemmt_as_square(call);
    piece.m = part.rows;
    piece.n = part.cols;
    /* Some libraries' gemm reads A and B although alpha is 0. */
    piece.k = scalar_is_zero(call->alpha) ? 0 : call->k;
    const struct region skipped[OPERAND_COUNT] = {
        stored(call->trans_a, part.row, 0), stored(call->trans_b, 0, part.col), {0, 0, part.row, part.col}};
    for (enum operand operand = piece.k ? OPERAND_A : OPERAND_C; operand < OPERAND_COUNT; operand++)
        piece.operands[operand] =
            matrix_from(call->operands[operand], call->element, skipped[operand].rows, skipped[operand].cols);
    return piece;
}
