#include "dispatch/level3/finish.h"

#include "dispatch/level3/plan/tiling.h"

static void compute_term(const struct call *call, struct term term, struct cpu_blas *blas)
{
    struct product product = term_product(call, &term);
    for (int i = 0; i < product.input_count; i++) {
        struct tile input = product.inputs[i];
        product.kernel.operands[i] =
            matrix_from(call->operands[input.operand], call->element, input.region.row, input.region.col);
    }
    product.kernel.operands[OPERAND_C] =
        matrix_from(call->operands[OPERAND_C], call->element, term.output.row, term.output.col);
    blas->compute(blas, &product.kernel);
}

static void finish_sided(const struct call *call, struct region region, struct cpu_blas *blas)
{
    struct span diagonal = diagonal_span(call, region);
    struct span before = {0, diagonal.start};
    struct span after = {diagonal.start + diagonal.length, call->k - diagonal.start - diagonal.length};
    struct span spans[] = {diagonal, before, after};
    if (family_is_in_place(call->family)) {
        struct span sources = draws_on_earlier(call) ? before : after;
        spans[0] = call->family == FAMILY_TRSM ? sources : diagonal;
        spans[1] = call->family == FAMILY_TRSM ? diagonal : sources;
        spans[2].length = 0;
    }
    bool first = true;
    for (int i = 0; i < 3; i++) {
        if (spans[i].length > 0) {
            compute_term(call, (struct term){region, spans[i], .first = first}, blas);
            first = false;
        }
    }
}

/* Before, within and after the stretch that the rows and the columns have in common. */
static struct span third_of(struct span whole, struct span common, int which)
{
    if (common.length <= 0)
        return which == 0 ? whole : (struct span){0, 0};
    int64_t cuts[] = {whole.start, common.start, common.start + common.length, whole.start + whole.length};
    return (struct span){cuts[which], cuts[which + 1] - cuts[which]};
}

static void finish_triangular(const struct call *call, struct region region, struct cpu_blas *blas)
{
    struct span rows = {region.row, region.rows}, cols = {region.col, region.cols};
    struct span common = {region.row > region.col ? region.row : region.col, 0};
    common.length = smaller(region.row + region.rows, region.col + region.cols) - common.start;
    for (int cell = 0; cell < 9; cell++) {
        struct span down = third_of(rows, common, cell % 3), across = third_of(cols, common, cell / 3);
        bool on_diagonal = down.start == across.start;
        if (!down.length || !across.length ||
            (!on_diagonal && (down.start > across.start) != (call->uplo == 'L')))
            continue;
        struct term term = {
            {down.start, across.start, down.length, across.length}, {0, call->k}, .first = true};
        compute_term(call, term, blas);
        if (!on_diagonal && family_has_two_products(call->family))
            compute_term(call, (struct term){term.output, term.inner, .swapped = true}, blas);
    }
}

void finish_region(const struct call *call, struct region region, struct cpu_blas *blas)
{
    if (call->family == FAMILY_GEMM)
        compute_term(call, (struct term){region, {0, call->k}, .first = true}, blas);
    else if (family_has_triangular_output(call->family))
        finish_triangular(call, region, blas);
    else
        finish_sided(call, region, blas);
}
