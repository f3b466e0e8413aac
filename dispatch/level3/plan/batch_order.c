#include "dispatch/level3/plan/batch_order.h"

#include "dispatch/level3/plan/schedule.h"

#include <stdlib.h>

static void number_tiles(const struct batch *batch, struct batch_tiling *tiling)
{
    int64_t next = 0;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        for (int32_t i = 0; i < batch->count; i++) {
            int64_t *first = tiling->products[i].first_tile;
            int64_t tiles = operand == OPERAND_A   ? tiling->products[i].rows * tiling->products[i].depth
                            : operand == OPERAND_B ? tiling->products[i].depth * tiling->products[i].cols
                                                   : tiling->products[i].rows * tiling->products[i].cols;
            int32_t source = batch->sources[i][operand];
            first[operand] = source == i ? next : tiling->products[source].first_tile[operand];
            next += source == i ? tiles : 0;
        }
        tiling->first_tile[operand + 1] = next;
    }
}

bool tile_batch(const struct batch *batch, int64_t side, struct batch_tiling *tiling)
{
    *tiling = (struct batch_tiling){tiling->products, .count = batch->count};
    for (int32_t i = 0; i < batch->count; i++) {
        const struct call *call = &batch->products[i];
        struct layout layout = {even_tile(call->m, side), even_tile(call->n, side),
                                .tile_k = even_tile(call->k, side)};
        if ((double)tiling->tasks + tiling_task_count(call, &layout) > MAX_TASKS)
            return false;
        struct tiling *product = &tiling->products[i];
        *product = tiling_of(call, &layout);
        tiling->cells += product->rows * product->cols;
        tiling->tasks += product->rows * product->cols * product->depth;
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
            size_t bytes = tiling_slot_bytes(product, operand);
            tiling->slot_bytes[operand] =
                bytes > tiling->slot_bytes[operand] ? bytes : tiling->slot_bytes[operand];
        }
    }
    number_tiles(batch, tiling);
    return true;
}

static double product_work(const struct tiling *product)
{
    return (double)product->call->m * (double)product->call->n * (double)(product->call->k + 1);
}

/* How much of the batch's work falls to the members before this one. */
static double work_before(const struct batch_tiling *tiling, const struct machine *machine,
                          const struct layout *layout, int member)
{
    double work = 0, before = 0, all = 0;
    for (int32_t i = 0; i < tiling->count; i++)
        work += product_work(&tiling->products[i]);
    for (int i = 0; i < layout->gpu_count; i++) {
        double speed = machine->gpus[layout->gpus[i]].processor.flops[tiling->products->call->element];
        before += i < member ? speed : 0;
        all += speed;
    }
    return member < layout->gpu_count ? work * before / all : __builtin_inf();
}

bool order_batch(const struct batch_tiling *tiling, const struct machine *machine,
                 const struct layout *layout, int member, struct task_list *list)
{
    *list = (struct task_list){.tasks = malloc((size_t)tiling->tasks * sizeof(struct task))};
    if (!list->tasks)
        return false;
    double from = work_before(tiling, machine, layout, member),
           to = work_before(tiling, machine, layout, member + 1);
    double dealt = 0;
    for (int32_t i = 0; i < tiling->count; i++) {
        const struct tiling *product = &tiling->products[i];
        int64_t cells = product->rows * product->cols;
        double each = product_work(product) / (double)cells;
        for (int64_t cell = 0; cell < cells; cell++) {
            double middle = dealt + each / 2;
            dealt += each;
            for (int64_t step = 0; middle >= from && middle < to && step < product->depth; step++) {
                list->tasks[list->count] = task_of(product, cell % product->rows, cell / product->rows,
                                                   (struct span){0, product->depth}, step);
                list->tasks[list->count++].product = i;
            }
        }
    }
    return link_uses(tiling->first_tile, list);
}
