#include "dispatch/level3/plan/order.h"

#include <stdlib.h>

static int8_t *owner_of(const struct deal *deal, int64_t row, int64_t col)
{
    return &deal->owners[row + col * deal->tiling->rows];
}

static double cell_work(const struct tiling *tiling, int64_t row, int64_t col)
{
    struct region output = tiling_term(tiling, row, col, 0).output;
    return (double)tiling_steps(tiling, row, col) * (double)output.rows * (double)output.cols;
}

/* Which of `count` shares the point at `fraction` of their sum falls in. */
static int share_at(const double *shares, int count, double fraction)
{
    double left = 0;
    for (int i = 0; i < count; i++)
        left += fraction * shares[i];
    int index = 0;
    while (index < count - 1 && left >= shares[index])
        left -= shares[index++];
    return index;
}

/* Cuts the cells, column by column, into one band for each column of the GPU grid. */
static void deal_bands(struct deal *deal, int band_size, double band_work[MAX_GPUS])
{
    const struct tiling *tiling = deal->tiling;
    double shares[MAX_GPUS] = {0}, total = 0, dealt = 0;
    for (int member = 0; member < deal->layout->gpu_count; member++)
        shares[member / band_size] += deal->speeds[member];
    for (int64_t col = 0; col < tiling->cols; col++)
        for (int64_t row = 0; row < tiling->rows; row++)
            total += cell_work(tiling, row, col);

    /* The cells of an in-place strip depend on each other and stay together. */
    int64_t together = family_is_in_place(tiling->call->family) ? tiling->rows : 1;
    for (int64_t col = 0; col < tiling->cols; col++) {
        for (int64_t first = 0; first < tiling->rows; first += together) {
            double work = 0;
            for (int64_t row = first; row < first + together; row++)
                work += cell_work(tiling, row, col);
            int band = share_at(shares, deal->layout->grid_columns, (dealt + work / 2) / total);
            for (int64_t row = first; row < first + together; row++)
                *owner_of(deal, row, col) = (int8_t)(work > 0 ? band : -1);
            dealt += work;
            band_work[band] += work;
        }
    }
}

bool deal_cells(struct deal *deal)
{
    const struct tiling *tiling = deal->tiling;
    const struct layout *layout = deal->layout;
    deal->owners = malloc((size_t)(tiling->rows * tiling->cols));
    if (!deal->owners)
        return false;
    if (layout->split_k || layout->gpu_count == 1) {
        int turn = 0;
        for (int64_t col = 0; col < tiling->cols; col++)
            for (int64_t row = 0; row < tiling->rows; row++)
                *owner_of(deal, row, col) =
                    (int8_t)(tiling_steps(tiling, row, col) ? turn++ % layout->gpu_count : -1);
        return true;
    }
    int band_size = layout->gpu_count / layout->grid_columns;
    double band_work[MAX_GPUS] = {0}, dealt[MAX_GPUS] = {0};
    deal_bands(deal, band_size, band_work);
    for (int64_t row = 0; row < tiling->rows; row++) {
        for (int64_t col = 0; col < tiling->cols; col++) {
            int8_t *owner = owner_of(deal, row, col);
            if (*owner < 0)
                continue;
            int band = (uint8_t)*owner, first = band * band_size;
            double work = cell_work(tiling, row, col);
            double middle = (dealt[band] + work / 2) / band_work[band];
            *owner = (int8_t)(first + share_at(&deal->speeds[first], band_size, middle));
            dealt[band] += work;
        }
    }
    return true;
}

/* The steps of a cell that fall to a member. */
static struct span steps_of(const struct deal *deal, int member, int64_t row, int64_t col)
{
    int64_t steps = tiling_steps(deal->tiling, row, col);
    if (!deal->layout->split_k)
        return (struct span){0, *owner_of(deal, row, col) == member ? steps : 0};
    /* Every member gets one tile of k, and the rest go by speed. */
    int64_t depth = deal->tiling->depth, spare = depth - deal->layout->gpu_count;
    double before = 0;
    for (int i = 0; i < member; i++)
        before += deal->speeds[i];
    int64_t start = member + (int64_t)(before * (double)spare + 0.5);
    int64_t end = member == deal->layout->gpu_count - 1
                      ? depth
                      : member + 1 + (int64_t)((before + deal->speeds[member]) * (double)spare + 0.5);
    return (struct span){start * (steps / depth), (end - start) * (steps / depth)};
}

static struct region bounds_and_count(const struct deal *deal, int member, int64_t *tasks)
{
    int64_t top = INT64_MAX, left = INT64_MAX, bottom = 0, right = 0;
    for (int64_t col = 0; col < deal->tiling->cols; col++) {
        for (int64_t row = 0; row < deal->tiling->rows; row++) {
            int64_t steps = steps_of(deal, member, row, col).length;
            if (steps == 0)
                continue;
            *tasks += steps;
            top = smaller(top, row);
            left = smaller(left, col);
            bottom = row >= bottom ? row + 1 : bottom;
            right = col + 1;
        }
    }
    return right ? (struct region){top, left, bottom - top, right - left} : (struct region){0};
}

struct region deal_bounds(const struct deal *deal, int member)
{
    int64_t tasks = 0;
    return bounds_and_count(deal, member, &tasks);
}

struct task task_of(const struct tiling *tiling, int64_t row, int64_t col, struct span steps, int64_t rank)
{
    struct task task = {.row = (int32_t)row,
                        .col = (int32_t)col,
                        .step = (int32_t)(steps.start + rank),
                        .opens = rank == 0,
                        .closes = rank == steps.length - 1,
                        .tiles = {-1, -1, -1}};
    struct term term = tiling_term(tiling, row, col, task.step);
    struct product product = term_product(tiling->call, &term);
    for (int i = 0; i < product.input_count; i++)
        task.tiles[i] = tiling_tile_number(tiling, product.inputs[i].operand, product.inputs[i].region);
    task.tiles[OPERAND_C] = tiling_tile_number(tiling, OPERAND_C, term.output);
    return task;
}

struct walk {
    const struct deal *deal;
    int member;
    struct task_list *list;
    struct region block;
};

/* Appends those of the cell's steps whose rank among this member's is in `ranks`. */
static void visit(struct walk *walk, int64_t block_row, int64_t block_col, struct span ranks)
{
    int64_t row = walk->block.row + block_row, col = walk->block.col + block_col;
    struct span steps = steps_of(walk->deal, walk->member, row, col);
    for (int64_t rank = ranks.start; rank < smaller(ranks.start + ranks.length, steps.length); rank++)
        walk->list->tasks[walk->list->count++] = task_of(walk->deal->tiling, row, col, steps, rank);
}

static void visit_shells(struct walk *walk, int64_t first, int64_t end, struct span ranks)
{
    struct region block = walk->block;
    for (int64_t shell = first; shell < end && (shell < block.rows || shell < block.cols); shell++) {
        for (int64_t row = 0; shell < block.cols && row < smaller(shell, block.rows); row++)
            visit(walk, row, shell, ranks);
        for (int64_t col = 0; shell < block.rows && col < smaller(shell + 1, block.cols); col++)
            visit(walk, shell, col, ranks);
    }
}

static void visit_block(struct walk *walk, int64_t corner)
{
    const struct span all = {0, INT32_MAX};
    const struct tiling *tiling = walk->deal->tiling;
    struct region block = walk->block;
    if (family_is_in_place(tiling->call->family) && block.rows > 1) {
        /* Neighbours on an antidiagonal are independent, so their small solves overlap. */
        for (int64_t sum = 0; sum < block.rows + block.cols - 1; sum++)
            for (int64_t row = smaller(sum, block.rows - 1); row >= 0 && sum - row < block.cols; row--)
                visit(walk, row, sum - row, all);
        return;
    }
    int64_t longest = family_has_two_products(tiling->call->family) ? 2 * tiling->depth : tiling->depth;
    for (int64_t rank = 0; rank < longest; rank++)
        visit_shells(walk, 0, corner, (struct span){rank, 1});
    visit_shells(walk, corner, INT32_MAX, all);
}

bool link_uses(const int64_t first_tile[OPERAND_COUNT + 1], struct task_list *list)
{
    int32_t *next = calloc((size_t)first_tile[OPERAND_COUNT], sizeof *next);
    if (!next)
        return false;
    for (int32_t i = list->count - 1; i >= 0; i--) {
        struct task *task = &list->tasks[i];
        for (int role = 0; role < OPERAND_COUNT; role++) {
            int32_t tile = task->tiles[role];
            if (tile < 0)
                continue;
            task->next_use[role] = next[tile] ? next[tile] - 1 : NEVER_AGAIN;
            if (!next[tile])
                list->distinct[(tile >= first_tile[1]) + (tile >= first_tile[2])]++;
            next[tile] = i + 1;
        }
    }
    free(next);
    return true;
}

bool order_tasks(const struct deal *deal, int member, struct blocking blocking, struct task_list *list)
{
    int64_t count = 0;
    struct region bounds = bounds_and_count(deal, member, &count);
    free(list->tasks);
    *list = (struct task_list){.tasks = malloc((size_t)(count + 1) * sizeof(struct task))};
    if (!list->tasks)
        return false;
    struct walk walk = {.deal = deal, .member = member, .list = list};
    for (int64_t col = 0; col < bounds.cols; col += blocking.cols) {
        for (int64_t row = 0; row < bounds.rows; row += blocking.rows) {
            walk.block =
                (struct region){bounds.row + row, bounds.col + col, smaller(blocking.rows, bounds.rows - row),
                                smaller(blocking.cols, bounds.cols - col)};
            visit_block(&walk, blocking.corner);
        }
    }
    return link_uses(deal->tiling->first_tile, list);
}
