#include "dispatch/execute/move.h"

#include "devmem/copy/staging.h"
#include "devmem/copy/thread_pool.h"
#include "dispatch/execute/pieces.h"
#include "dispatch/execute/trace.h"
#include "dispatch/graph/cost.h"
#include "dispatch/route/gpus.h"

#include <stdio.h>
#include <stdlib.h>

/* A triangle travels in strips this wide, each as tall as it needs to be. */
enum { STRIP_COLUMNS = 256 };

static bool is_host_copy(const struct move *move)
{
    return move->kind == MOVE_SAVE || move->kind == MOVE_RESTORE;
}

static bool is_empty(struct region region)
{
    return region.rows <= 0 || region.cols <= 0;
}

/* The part of these columns that the mask reaches into. */
static struct region strip_of(const struct block *block, int64_t col, int64_t cols)
{
    int64_t top = block->region.row, bottom = top + block->region.rows;
    if ((block->mask & MASK_LOWER) && col > top)
        top = col;
    if (block->mask & MASK_UPPER)
        bottom = smaller(bottom, col + cols);
    return (struct region){top, col, bottom - top, cols};
}

static bool add_strips(struct graph *graph, const struct move *move, int index, struct move_result *result)
{
    const struct block *block = &move->block;
    int64_t end = block->region.col + block->region.cols;
    int64_t width = block->mask & (MASK_LOWER | MASK_UPPER) ? STRIP_COLUMNS : block->region.cols;
    for (int64_t col = block->region.col; col < end; col += width) {
        struct region strip = strip_of(block, col, smaller(width, end - col));
        if (is_empty(strip))
            continue;
        struct node *node = graph_add(graph, move->kind == MOVE_UP ? NODE_UPLOAD : NODE_DOWNLOAD, move->gpu);
        if (!node)
            return false;
        void *start =
            matrix_at(move->other, block->element, strip.row - block->region.row, col - block->region.col);
        node->transfer.operand = index;
        node->transfer.mask = block->mask;
        node->transfer.region = strip;
        /* With no arena, an offset is an address. */
        node->transfer.location = (struct location){(int64_t)(intptr_t)start, move->other.ld};
        node->bytes = (double)strip.rows * (double)strip.cols * (double)element_size(block->element);
        *(move->kind == MOVE_UP ? &result->bytes_up : &result->bytes_down) += node->bytes;
    }
    return true;
}

struct host_copy {
    const struct move *move;
    struct cutting cutting;
    _Atomic int32_t next;
};

static void copy_on_host(void *context, int member)
{
    (void)member;
    struct host_copy *copy = context;
    const struct block *whole = &copy->move->block;
    for (int32_t index; (index = copy->next++) < copy->cutting.count;) {
        struct block block = *whole;
        block.region = piece_region(whole->region, copy->cutting, index);
        if (whole->mask & (MASK_LOWER | MASK_UPPER))
            block.region = strip_of(&block, block.region.col, block.region.cols);
        if (is_empty(block.region))
            continue;
        struct matrix other =
            matrix_from(copy->move->other, block.element, block.region.row - whole->region.row,
                        block.region.col - whole->region.col);
        if (copy->move->kind == MOVE_SAVE)
            block_pack(&block, other, STORES_STREAMING);
        else
            block_unpack(&block, other);
    }
}

static bool move_on_devices(struct engine *engine, const struct host_model *host, const struct move *moves,
                            int count, struct move_result *result)
{
    struct graph graph = {0};
    struct operand_memory *memories = calloc((size_t)count + 1, sizeof *memories);
    struct execution execution = {.graph = &graph,
                                  .memories = memories,
                                  .threads = host->copy_threads,
                                  .sync = settings_get()->sync,
                                  .inputs_held = result->inputs_held,
                                  .error = "out of host memory"};
    double before = result->bytes_up + result->bytes_down;
    bool done = memories;
    for (int i = 0; i < count && done; i++) {
        const struct block *block = &moves[i].block;
        if (is_host_copy(&moves[i]) || is_empty(block->region))
            continue;
        /* Only the host can unpack, and an empty region counts as pageable. */
        struct region located = block->mask & MASK_PACKED ? (struct region){0} : block->region;
        memories[i] = operand_memory_of(engine, block->matrix, block->element, located);
        /* The host can stage managed memory, and so keep to a mask. */
        if (memories[i].kind == MEMORY_MANAGED && block->mask != MASK_FULL)
            memories[i].kind = MEMORY_PAGEABLE;
        done = add_strips(&graph, &moves[i], i, result);
    }
    execution.piece_bytes = piece_bytes_for(host, result->bytes_up + result->bytes_down - before);
    done =
        done && (graph.node_count == 0 || execute_traced(engine, &execution, "transfer") == EXECUTION_DONE);
    snprintf(result->error, sizeof result->error, "%s", done ? "" : execution.error);
    result->raised |= done ? execution.raised : 0;
    result->inputs_held = execution.inputs_held;
    free(execution.unfinished);
    free(memories);
    graph_free(&graph);
    return done;
}

bool move_all(struct engine *engine, const struct host_model *host, const struct move *moves, int count,
              struct move_result *result)
{
    bool any_on_devices = false;
    for (int i = 0; i < count; i++) {
        any_on_devices |= !is_host_copy(&moves[i]);
        if (!is_host_copy(&moves[i]) || is_empty(moves[i].block.region))
            continue;
        struct host_copy copy = {
            &moves[i], cut_region(moves[i].block.region, moves[i].block.element, SLOT_BYTES, false), 0};
        thread_pool_run(engine->pool, (int)smaller(copy.cutting.count, host->copy_threads), copy_on_host,
                        &copy);
    }
    result->error[0] = '\0';
    return !any_on_devices || move_on_devices(engine, host, moves, count, result);
}

double move_seconds(const struct machine *machine, int gpu, double bytes_up, double bytes_down)
{
    struct traffic traffic = {bytes_up, bytes_down, bytes_up, bytes_down, .untouched = 0};
    return fixed_seconds(&machine->host, bytes_up + bytes_down) + traffic_seconds(&traffic, machine, &gpu, 1);
}
