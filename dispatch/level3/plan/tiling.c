#include "dispatch/level3/plan/tiling.h"

/* Sides are multiples of what the kernels' own tiles are. */
enum { TILE_GRAIN = 128 };

int64_t even_tile(int64_t length, int64_t tile)
{
    if (length <= tile + tile / 4)
        return length > 0 ? length : 1;
    int64_t even = divide_up(length, divide_up(length, tile));
    return tile < TILE_GRAIN ? even : divide_up(even, TILE_GRAIN) * TILE_GRAIN;
}

static int64_t tile_count(int64_t length, int64_t tile)
{
    return length > 0 ? divide_up(length, tile) : 1;
}

double tiling_task_count(const struct call *call, const struct layout *layout)
{
    return (double)tile_count(call->m, layout->tile_m) * (double)tile_count(call->n, layout->tile_n) *
           (double)tile_count(call->k, layout->tile_k);
}

static bool strips_are_rows(const struct call *call)
{
    return family_is_in_place(call->family) && call->side == 'R';
}

struct tiling tiling_of(const struct call *call, const struct layout *layout)
{
    struct call tile = *call;
    tile.m = smaller(layout->tile_m, call->m);
    tile.n = smaller(layout->tile_n, call->n);
    tile.k = smaller(layout->tile_k, call->k);
    int64_t down = tile_count(call->m, tile.m), across = tile_count(call->n, tile.n);
    struct tiling tiling = {.call = call,
                            .tile_m = tile.m,
                            .tile_n = tile.n,
                            .tile_k = tile.k,
                            .rows = strips_are_rows(call) ? across : down,
                            .cols = strips_are_rows(call) ? down : across,
                            .depth = tile_count(call->k, tile.k)};
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        struct region whole = call_extent(call, operand), shape = call_extent(&tile, operand);
        tiling.tile_shape[operand] = shape;
        tiling.tile_rows[operand] = tile_count(whole.rows, shape.rows);
        tiling.first_tile[operand + 1] =
            tiling.first_tile[operand] + tiling.tile_rows[operand] * tile_count(whole.cols, shape.cols);
    }
    return tiling;
}

int64_t tiling_steps(const struct tiling *tiling, int64_t row, int64_t col)
{
    const struct call *call = tiling->call;
    if (call->family == FAMILY_TRSM)
        return row + 1;
    if (call->family == FAMILY_TRMM)
        return tiling->rows - row;
    if (!family_has_triangular_output(call->family) || row == col)
        return tiling->depth;
    if ((row > col) != (call->uplo == 'L'))
        return 0;
    return family_has_two_products(call->family) ? 2 * tiling->depth : tiling->depth;
}

static struct span span_of(int64_t index, int64_t tile, int64_t length)
{
    return (struct span){index * tile, smaller(tile, length - index * tile)};
}

struct term tiling_term(const struct tiling *tiling, int64_t row, int64_t col, int64_t step)
{
    const struct call *call = tiling->call;
    struct term term = {.first = step == 0};
    int64_t inner = step;
    if (family_is_in_place(call->family)) {
        /* A solve needs its sources finished; a product needs them untouched. */
        bool solve = call->family == FAMILY_TRSM;
        inner = solve ? step : row + step;
        if (draws_on_earlier(call) != solve) {
            row = tiling->rows - 1 - row;
            inner = tiling->rows - 1 - inner;
        }
    } else if (family_has_two_products(call->family) && row != col) {
        inner = step / 2;
        term.swapped = step % 2;
    }
    struct span rows = span_of(strips_are_rows(call) ? col : row, tiling->tile_m, call->m);
    struct span cols = span_of(strips_are_rows(call) ? row : col, tiling->tile_n, call->n);
    term.output = (struct region){rows.start, cols.start, rows.length, cols.length};
    term.inner = span_of(inner, tiling->tile_k, call->k);
    return term;
}

int32_t tiling_tile_number(const struct tiling *tiling, enum operand operand, struct region region)
{
    struct region shape = tiling->tile_shape[operand];
    return (int32_t)(tiling->first_tile[operand] + region.row / shape.rows +
                     region.col / shape.cols * tiling->tile_rows[operand]);
}

size_t tiling_slot_bytes(const struct tiling *tiling, enum operand operand)
{
    enum element element = tiling->call->element;
    struct region shape = tiling->tile_shape[operand];
    double bytes =
        (double)packed_ld(shape.rows, element) * (double)shape.cols * (double)element_size(element);
    /* No card is this large, and sums of such sizes cannot overflow. */
    const double absurd = 0x1p44;
    return (size_t)divide_up((int64_t)(bytes < absurd ? bytes : absurd), 256) * 256;
}
