#include "dispatch/graph/term.h"

static const struct scalar one = {1, 0};

static bool is_hermitian(enum family family)
{
    return family == FAMILY_HEMM || family == FAMILY_HERK || family == FAMILY_HER2K;
}

static unsigned triangle_mask(const struct call *call)
{
    return mask_of_triangle(call->uplo, call->diag) | (is_hermitian(call->family) ? MASK_REAL_DIAGONAL : 0);
}

static char mirror_letter(const struct call *call)
{
    return is_hermitian(call->family) ? 'C' : 'T';
}

/* The stored tile that is rows x cols once `trans` is applied. */
static struct tile tile_of(enum operand operand, char trans, struct span rows, struct span cols)
{
    struct span down = trans == 'N' ? rows : cols, across = trans == 'N' ? cols : rows;
    return (struct tile){operand, {down.start, across.start, down.length, across.length}, MASK_FULL};
}

struct factor {
    enum operand operand;
    char trans;
};

static void make_gemm(struct product *product, const struct term *term, struct factor left,
                      struct factor right)
{
    struct call *kernel = &product->kernel;
    kernel->family = FAMILY_GEMM;
    kernel->side = kernel->uplo = kernel->diag = 0;
    kernel->trans_a = left.trans;
    kernel->trans_b = right.trans;
    struct span rows = {term->output.row, term->output.rows}, cols = {term->output.col, term->output.cols};
    product->inputs[0] = tile_of(left.operand, left.trans, rows, term->inner);
    product->inputs[1] = tile_of(right.operand, right.trans, term->inner, cols);
    product->input_count = 2;
}

static void rank_update_product(struct product *product, const struct call *call, const struct term *term)
{
    bool two = family_has_two_products(call->family);
    if (term->output.row == term->output.col) {
        struct span rows = {term->output.row, term->output.rows};
        product->inputs[0] = tile_of(OPERAND_A, call->trans_a, rows, term->inner);
        product->inputs[1] = tile_of(OPERAND_B, call->trans_a, rows, term->inner);
        product->input_count = two ? 2 : 1;
        return;
    }
    struct factor left = {term->swapped ? OPERAND_B : OPERAND_A, call->trans_a};
    struct factor right = {two && !term->swapped ? OPERAND_B : OPERAND_A, 'N'};
    if (call->trans_a == 'N')
        right.trans = mirror_letter(call);
    make_gemm(product, term, left, right);
    if (term->swapped && call->family == FAMILY_HER2K)
        product->kernel.alpha.imag = -call->alpha.imag;
}

static void general_product(struct product *product, const struct call *call, const struct term *term)
{
    make_gemm(product, term, (struct factor){OPERAND_A, call->trans_a},
              (struct factor){OPERAND_B, call->trans_b});
    if (term->output.row == term->output.col) {
        product->kernel.family = call->family;
        product->kernel.uplo = call->uplo;
    }
}

/* symm, hemm, trmm and trsm: a square A on one side of a full matrix. */
static void sided_product(struct product *product, const struct call *call, const struct term *term)
{
    bool in_place = family_is_in_place(call->family), left = call->side == 'L';
    struct span diagonal = diagonal_span(call, term->output);
    struct scalar solve_scale = term->first ? call->alpha : one;
    if (term->inner.start == diagonal.start) {
        product->inputs[0] = tile_of(OPERAND_A, 'N', diagonal, diagonal);
        product->inputs[0].mask = triangle_mask(call);
        product->inputs[1] = (struct tile){OPERAND_B, term->output, MASK_FULL};
        product->input_count = in_place ? 1 : 2;
        if (call->family == FAMILY_TRSM)
            product->kernel.alpha = solve_scale;
        return;
    }
    struct factor square = {OPERAND_A, call->trans_a}, full = {in_place ? OPERAND_C : OPERAND_B, 'N'};
    if (!in_place) {
        bool below_diagonal = left == (diagonal.start > term->inner.start);
        square.trans = 'N';
        if (below_diagonal != (call->uplo == 'L'))
            square.trans = mirror_letter(call);
    }
    make_gemm(product, term, left ? square : full, left ? full : square);
    if (call->family == FAMILY_TRSM) {
        product->kernel.alpha = (struct scalar){-1, 0};
        product->kernel.beta = solve_scale;
    }
}

struct product term_product(const struct call *call, const struct term *term)
{
    struct product product = {.kernel = *call};
    struct call *kernel = &product.kernel;
    kernel->m = term->output.rows;
    kernel->n = term->output.cols;
    kernel->k = term->inner.length;
    kernel->beta = !term->first ? one : term->partial ? (struct scalar){0, 0} : call->beta;

    if (term->join) {
        kernel->family = FAMILY_ADD;
        product.inputs[product.input_count++] = (struct tile){OPERAND_C, term->output, MASK_FULL};
        return product;
    }
    if (family_is_general(call->family))
        general_product(&product, call, term);
    else if (family_is_rank_update(call->family))
        rank_update_product(&product, call, term);
    else
        sided_product(&product, call, term);
    if (kernel->k == 0) {
        /* Untransposed, the output's leading dimension is valid for the absent inputs too. */
        product.input_count = 0;
        kernel->trans_a = 'N';
        kernel->trans_b = family_is_general(kernel->family) ? 'N' : 0;
    }
    return product;
}

unsigned output_mask(const struct call *call, struct region region)
{
    return family_has_triangular_output(call->family) && region.row == region.col ? triangle_mask(call)
                                                                                  : MASK_FULL;
}

struct span diagonal_span(const struct call *call, struct region output)
{
    return call->side == 'L' ? (struct span){output.row, output.rows}
                             : (struct span){output.col, output.cols};
}

bool draws_on_earlier(const struct call *call)
{
    bool lower = (call->uplo == 'L') == (call->trans_a == 'N');
    return (call->side == 'L') == lower;
}

bool share_operand(const struct call *first, const struct call *second, enum operand operand)
{
    struct matrix a = first->operands[operand], b = second->operands[operand];
    return a.data == b.data && a.ld == b.ld &&
           call_extent(first, operand).rows == call_extent(second, operand).rows &&
           call_extent(first, operand).cols == call_extent(second, operand).cols;
}

struct stretch outputs_stretch(const struct call *calls, int32_t count)
{
    char *start = calls->operands[OPERAND_C].data;
    uintptr_t end = 0;
    for (const struct call *call = calls; call < calls + count; call++) {
        struct matrix output = call->operands[OPERAND_C];
        uintptr_t last =
            (uintptr_t)output.data + matrix_span_bytes(output, call->element, call_extent(call, OPERAND_C));
        start = (uintptr_t)output.data < (uintptr_t)start ? output.data : start;
        end = last > end ? last : end;
    }
    return (struct stretch){start, end - (uintptr_t)start};
}
