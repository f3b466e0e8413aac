#include "dispatch/level3/plan/layouts.h"

#include "dispatch/graph/cost.h"
#include "dispatch/level3/plan/schedule.h"
#include "dispatch/level3/plan/store.h"
#include "dispatch/level3/plan/tiling.h"
#include "perfdb/model/arithmetic.h"

#include <string.h>

/* Tiles below the smallest are tried only when memory forces it. */
enum { LARGEST_TILE = 1 << 15, SMALLEST_TILE = 256, MOST_CHOSEN_TASKS = 1 << 16 };
enum { MOST_PANELS = 16, MOST_PARTS = 4 };

/* The formula for square tiles leaves stalls out, so that for panels is scaled to compare with it. */
static const double square_optimism = 0.92;
/* How much longer a byte takes while nothing moves the other way. */
static const double one_way_loss = 0.3;
/* What one kernel costs the threads that launch it and its copies. */
static const double launch_seconds = 10e-6;

struct search {
    const struct call *call;
    const struct machine *machine;
    const struct budget *budget;
    struct traffic traffic;
    struct proposal *proposals;
    int count;
    bool cramped; /* a layout did not fit */
};

static void set_tiles(struct layout *layout, const struct call *call, int64_t side, int64_t depth)
{
    layout->tile_m = even_tile(call->m, side);
    layout->tile_n = even_tile(call->n, side);
    layout->tile_k = !call->side         ? even_tile(call->k, depth)
                     : call->side == 'L' ? layout->tile_m
                                         : layout->tile_n;
}

/* The grid whose GPUs need the least input between them. */
static int grid_columns_for(const struct call *call, int gpus)
{
    if (family_is_in_place(call->family))
        return gpus;
    int best = 1;
    for (int columns = 2; columns <= gpus; columns++)
        if (gpus % columns == 0 && (double)call->m * columns + (double)call->n * gpus / columns <
                                       (double)call->m * best + (double)call->n * gpus / best)
            best = columns;
    return best;
}

static void keep(struct search *search, const struct layout *layout, double seconds)
{
    int at = 0;
    for (int i = 0; i < search->count; i++) {
        const struct layout *known = &search->proposals[i].layout;
        if (known->tile_m == layout->tile_m && known->tile_n == layout->tile_n &&
            known->tile_k == layout->tile_k && known->split_k == layout->split_k &&
            known->corner == layout->corner)
            return;
        at += search->proposals[i].rough_seconds <= seconds;
    }
    if (at == MAX_PROPOSALS)
        return;
    search->count += search->count < MAX_PROPOSALS;
    memmove(&search->proposals[at + 1], &search->proposals[at],
            (size_t)(search->count - 1 - at) * sizeof *search->proposals);
    search->proposals[at] = (struct proposal){*layout, seconds};
}

static double cell_count(const struct tiling *tiling)
{
    double rows = (double)tiling->rows;
    return family_has_triangular_output(tiling->call->family) ? rows * (rows + 1) / 2
                                                              : rows * (double)tiling->cols;
}

/* All kernels on one GPU: gemm tiles, and the routine's own on the diagonal. */
static double compute_seconds(const struct tiling *tiling, const struct processor *processor)
{
    struct call own = *tiling->call;
    own.m = tiling->tile_m;
    own.n = tiling->tile_n;
    own.k = tiling->tile_k;
    struct call launched = gemmt_as_square(&own);
    double own_seconds = kernel_seconds(processor, &launched);
    if (own.k == 0)
        return cell_count(tiling) * own_seconds;
    double total = call_flops(tiling->call);
    if (own.family == FAMILY_GEMM)
        return total / call_flops(&own) * own_seconds;
    struct call gemm = call_of_shape(FAMILY_GEMM, own.element, own.m, own.n, own.k);
    double on_diagonal = total / (double)(own.side ? tiling->depth : tiling->rows);
    return on_diagonal / call_flops(&own) * own_seconds +
           (total - on_diagonal) / call_flops(&gemm) * kernel_seconds(processor, &gemm);
}

/* The operand's bytes one way, weighted by how slowly tiles of this shape move. */
static double tiled_bytes(const struct search *search, const struct tiling *tiling, enum operand operand)
{
    bool staged = search->budget->placements[operand].kind < MEMORY_PINNED;
    return search->traffic.of_operand[operand] *
           run_factor(search->call, operand, tiling->tile_shape[operand].rows, staged);
}

/* For that much of the call's kind of traffic. */
static double moving_seconds(const struct search *search, const struct layout *layout, double up, double down)
{
    const struct traffic *all = &search->traffic;
    struct traffic part = {up, down, all->staged_up * up / greater(all->up, 1),
                           all->staged_down * down / greater(all->down, 1),
                           .untouched = all->untouched * down / greater(all->down, 1)};
    return traffic_seconds(&part, search->machine, layout->gpus, layout->gpu_count);
}

/* What the closed formula needs to know of a layout. */
struct sketch {
    struct tiling tiling;
    double tasks, cells, shares;                      /* shares: the parts that can go to different GPUs */
    double slots[OPERAND_COUNT], input_slots, memory; /* bytes */
    double compute, transfer;
    double feed; /* a step's uploads over its kernel, in time */
};

static struct sketch sketch_of(const struct search *search, const struct layout *layout)
{
    const struct call *call = search->call;
    struct sketch sketch = {.tiling = tiling_of(call, layout),
                            .tasks = tiling_task_count(call, layout),
                            .memory = (double)search->budget->memory[layout->gpus[0]]};
    sketch.cells = cell_count(&sketch.tiling);
    sketch.shares = layout->split_k                    ? (double)sketch.tiling.depth
                    : family_is_in_place(call->family) ? (double)sketch.tiling.cols
                                                       : sketch.cells;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        if (!is_resident(search->budget->placements[operand], &search->machine->gpus[layout->gpus[0]]))
            sketch.slots[operand] = (double)tiling_slot_bytes(&sketch.tiling, operand);
    sketch.input_slots = sketch.slots[OPERAND_A] + sketch.slots[OPERAND_B];
    return sketch;
}

/* The input that is uploaded again because the call does not fit. */
static double repeated_bytes(const struct search *search, const struct layout *layout,
                             const struct sketch *sketch)
{
    if ((search->traffic.up + search->traffic.down) / layout->gpu_count <= sketch->memory)
        return 0;
    const struct tiling *tiling = &sketch->tiling;
    int64_t side = store_block_side(tiling, sketch->slots, sketch->memory);
    double across = (double)divide_up(tiling->cols, side * layout->grid_columns);
    double down = (double)divide_up(tiling->rows, side * (layout->gpu_count / layout->grid_columns));
    double a = search->traffic.of_operand[OPERAND_A], b = search->traffic.of_operand[OPERAND_B];
    if (family_has_triangular_output(search->call->family))
        return (a + b) * (down - 1);
    if (family_is_in_place(search->call->family))
        return a * (across - 1);
    /* A symmetric matrix serves both of its triangles. */
    if (search->call->side)
        a *= 2;
    return search->call->side == 'R' ? a * (down - 1) + b * (across - 1) : a * (across - 1) + b * (down - 1);
}

/* Also fills in the sketch's times. */
static double square_seconds(const struct search *search, const struct layout *layout, struct sketch *sketch)
{
    const struct call *call = search->call;
    const struct tiling *tiling = &sketch->tiling;
    const struct processor *first = &search->machine->gpus[layout->gpus[0]].processor;
    double all_kernels = compute_seconds(tiling, first), gpus = layout->gpu_count, speed = 0;
    for (int i = 0; i < layout->gpu_count; i++)
        speed += search->machine->gpus[layout->gpus[i]].processor.flops[call->element] /
                 first->flops[call->element];
    double imbalance = (double)divide_up((int64_t)sketch->shares, layout->gpu_count) * gpus / sketch->shares;
    double compute = sketch->compute = all_kernels * imbalance / speed;

    double output = tiled_bytes(search, tiling, OPERAND_C);
    double input = tiled_bytes(search, tiling, OPERAND_A) + tiled_bytes(search, tiling, OPERAND_B);
    double once = moving_seconds(search, layout, input + (call_reads_output(call) ? output : 0), output);
    double byte_seconds = once / (search->traffic.up + search->traffic.down + 1) * gpus;
    double transfer = sketch->transfer = once + repeated_bytes(search, layout, sketch) * byte_seconds / gpus;
    sketch->feed = sketch->input_slots * byte_seconds / (all_kernels / sketch->tasks + 1e-12);

    double launches = sketch->tasks * launch_seconds;
    double steady = greater(greater(compute, transfer), launches) + launches / 6;
    if (sketch->tasks == 1)
        return steady + lesser(compute, transfer) + one_way_loss * once;
    double fill = sketch->input_slots * byte_seconds * (1 + lesser(sketch->feed, 4) / 4);
    double drain = sketch->slots[OPERAND_C] * byte_seconds * (layout->split_k ? sketch->cells : 1);
    double steps = greater(greater((double)tiling->rows, (double)tiling->cols), (double)tiling->depth);
    return steady + (fill + drain) * (compute > transfer ? 1 : one_way_loss) +
           lesser(compute, transfer) / steps;
}

/* A corner of c x c cells does c * c kernels for 2 * c tiles, so a larger one keeps the GPU better fed. But
 * cells that end together leave together, so the whole is only for calls with little output. */
static int64_t corner_for(const struct search *search, const struct layout *layout,
                          const struct sketch *sketch, int64_t whole)
{
    if (family_is_in_place(search->call->family))
        return 1;
    if (layout->split_k || search->traffic.down * 8 < search->traffic.up)
        return whole;
    int64_t fed = (int64_t)lesser(sketch->feed, (double)whole) + 2;
    return 2 * sketch->compute > sketch->transfer && whole > 1 ? smaller(fed, whole - (whole + 3) / 4) : 1;
}

static void consider(struct search *search, struct layout layout)
{
    bool forced = search->budget->tile > 0;
    if (tiling_task_count(search->call, &layout) > (forced ? MAX_TASKS : MOST_CHOSEN_TASKS))
        return;
    struct sketch sketch = sketch_of(search, &layout);
    double least = sketch.input_slots + sketch.slots[OPERAND_C] * (layout.split_k ? sketch.cells + 2 : 1);
    bool fits = least * (sketch.tasks > 1 && !forced ? 2 : 1) <= sketch.memory;
    search->cramped |= !fits;
    if (!fits || (sketch.shares < layout.gpu_count && (layout.split_k || !forced)))
        return;

    double seconds = square_seconds(search, &layout, &sketch);
    int64_t whole = sketch.tiling.rows > sketch.tiling.cols ? sketch.tiling.rows : sketch.tiling.cols;
    layout.corner = (int)corner_for(search, &layout, &sketch, whole);
    keep(search, &layout, seconds);
    if (layout.corner == 1 || layout.split_k || sketch.tiling.depth == 1 || forced)
        return;
    layout.corner += layout.corner < whole ? 1 : -layout.corner / 2;
    keep(search, &layout, seconds * 1.03);
}

static void consider_tiles(struct search *search, struct layout layout)
{
    const struct call *call = search->call;
    consider(search, layout);
    /* Partial sums pay only when k is the long side. */
    layout.split_k = layout.gpu_count > 1 && !call->side && call->k > call->m && call->k > call->n;
    if (layout.split_k)
        consider(search, layout);
}

static double panel_seconds(const struct search *search, const struct layout *layout)
{
    struct tiling tiling = tiling_of(search->call, layout);
    double parts = (double)tiling.depth;
    double kernels = compute_seconds(&tiling, &search->machine->gpus[layout->gpus[0]].processor) / parts;
    double a = tiled_bytes(search, &tiling, OPERAND_A) / parts,
           b = tiled_bytes(search, &tiling, OPERAND_B) / parts;
    double c = tiled_bytes(search, &tiling, OPERAND_C), c_up = call_reads_output(search->call) ? c : 0;
    double led = (double)layout->corner / (double)tiling.cols * (parts - 1); /* parts that precede the last */
    double c_up_earlier = c_up * led / greater(parts - 1, 1);
    double earlier = moving_seconds(search, layout, a * (parts - 1) + b * led + c_up_earlier, 0);
    double last = moving_seconds(search, layout, b * (parts - led) + c_up - c_up_earlier, c);
    double last_kernels = kernels * (parts - led);
    return moving_seconds(search, layout, a, 0) + greater(earlier, kernels * led) +
           greater(last, last_kernels) + (last + last_kernels) / (double)tiling.cols;
}

/* Panels as tall as a gemm's output travel in the longest runs. A comes in a few parts, each of which serves
 * all the panels or the first half, and the output leaves once the last has come. */
static void consider_panels(struct search *search, struct layout layout, bool half_lead)
{
    const struct call *call = search->call;
    int64_t width = SMALLEST_TILE;
    while (width * MOST_PANELS < call->n)
        width *= 2;
    layout.tile_m = call->m;
    layout.tile_n = even_tile(call->n, width);
    layout.corner = (int)divide_up(call->n, layout.tile_n) / (half_lead ? 2 : 1);
    struct proposal best = {0};
    for (int parts = half_lead ? 2 : 1;
         parts == 1 || (parts <= MOST_PARTS && call->k / parts >= 4 * SMALLEST_TILE); parts *= 2) {
        layout.tile_k = even_tile(call->k, divide_up(call->k, parts));
        double seconds = panel_seconds(search, &layout);
        if (best.rough_seconds == 0 || seconds < best.rough_seconds)
            best = (struct proposal){layout, seconds};
    }
    if (best.rough_seconds > 0)
        keep(search, &best.layout, best.rough_seconds * square_optimism);
}

/* A triangle's small solves take little longer on a wide strip than on a narrow one. */
static void consider_wide_strips(struct search *search, struct layout layout, int64_t side)
{
    const struct call *call = search->call;
    set_tiles(&layout, call, side, side);
    if (call->side == 'L')
        layout.tile_n = even_tile(call->n, 4 * side);
    else
        layout.tile_m = even_tile(call->m, 4 * side);
    consider(search, layout);
}

int propose_layouts(const struct call *call, const struct machine *machine, const struct budget *budget,
                    const int *gpus, int gpu_count, struct proposal proposals[MAX_PROPOSALS])
{
    struct search search = {call, machine, budget, traffic_of(call, budget->placements),
                            .proposals = proposals};
    struct layout layout = {.gpu_count = gpu_count, .grid_columns = grid_columns_for(call, gpu_count)};
    memcpy(layout.gpus, gpus, (size_t)gpu_count * sizeof *gpus);
    if (budget->tile > 0) {
        layout.tile_m = layout.tile_n = layout.tile_k = budget->tile;
        consider_tiles(&search, layout);
        return search.count;
    }
    if (search.traffic.up + search.traffic.down == 0) {
        set_tiles(&layout, call, INT64_MAX / 2, INT64_MAX / 2);
        bool managed = false;
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            managed |= budget->placements[operand].kind == MEMORY_MANAGED;
        /* Managed operands come tile by tile, ahead of the kernels. */
        if (managed)
            set_tiles(&layout, call, LARGEST_TILE / 8, LARGEST_TILE / 8);
        consider(&search, layout);
        if (search.count)
            return 1;
    }
    int64_t longest = call->m > call->n ? call->m : call->n;
    longest = call->k > longest ? call->k : longest;
    int64_t side = SMALLEST_TILE;
    while (side < longest && (side < LARGEST_TILE || side < longest / LARGEST_TILE))
        side *= 2;
    for (; side >= 1 && (side >= SMALLEST_TILE || (search.cramped && search.count < 4)); side /= 2) {
        set_tiles(&layout, call, side, side);
        consider_tiles(&search, layout);
        if (!call->side && call->k > side + side / 4) {
            set_tiles(&layout, call, side, 4 * side);
            consider_tiles(&search, layout);
        }
        if (family_is_in_place(call->family) && side * 4 <= longest)
            consider_wide_strips(&search, layout, side);
    }
    bool roomy = 2 * (search.traffic.up + search.traffic.down) < (double)budget->memory[gpus[0]];
    if (call->family == FAMILY_GEMM && gpu_count == 1 && roomy && search.traffic.of_operand[OPERAND_A] > 0 &&
        call->n > 2 * SMALLEST_TILE) {
        consider_panels(&search, layout, false);
        if (kernel_seconds(&machine->gpus[gpus[0]].processor, call) <
            traffic_seconds(&search.traffic, machine, gpus, 1))
            consider_panels(&search, layout, true);
    }
    return search.count;
}
