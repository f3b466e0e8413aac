#include "dispatch/execute/run.h"

#include "devmem/process/threads.h"
#include "dispatch/graph/term.h"

#include <stdio.h>

bool run_check(struct run *run, enum device_status status)
{
    if (status != DEVICE_OK && status != DEVICE_PENDING && !run->failed) {
        run->failed = true;
        snprintf(run->execution->error, sizeof run->execution->error, "%s", run->engine->table->error_text());
    }
    return status == DEVICE_OK;
}

struct queue *run_queue(const struct run *run, const struct node *node)
{
    return &run->engine->gpus[node->gpu].queues[node->queue];
}

bool run_reached(struct run *run, const struct node *node, uint64_t ticket)
{
    struct queue *queue = run_queue(run, node);
    unsigned *behind = &run->behind[node->gpu], bit = 1U << node->queue;
    if (queue->reached < ticket && !(*behind & bit) && !run_check(run, queue_poll(queue, ticket)))
        *behind |= bit;
    return queue->reached >= ticket;
}

static bool is_done(struct run *run, int32_t index)
{
    const struct progress *progress = &run->progress[index];
    return progress->pending == 0 && run_reached(run, &run->nodes[index], progress->ticket);
}

/* Kernels and peer copies wait on the device, so their dependencies need only be on their way. Transfers
 * wait here: one that waited on the device would tie up a staging slot. */
static bool is_ready(struct run *run, const struct node *node)
{
    const int32_t *dependencies = &run->execution->graph->dependencies[node->first_dependency];
    for (int32_t i = 0; i < node->dependency_count; i++)
        if (node->kind >= NODE_PEER ? run->progress[dependencies[i]].pending > 0
                                    : !is_done(run, dependencies[i]))
            return false;
    return !run->failed;
}

static void note_taken(struct run *run, struct line *line)
{
    int32_t index = line->head;
    struct progress *progress = &run->progress[index];
    if (progress->taken == 0 && run->execution->timings)
        run->execution->timings[index].start = clock_seconds();
    if (++progress->taken == progress->cutting.count) {
        line->head = run->next[index];
        run->untaken--;
    }
}

bool run_take(struct run *run, int gpu, enum node_kind kind, struct piece *piece)
{
    struct line *line = &run->lines[gpu][kind];
    int32_t index = line->head;
    if (index < 0 || (run->progress[index].taken == 0 && !is_ready(run, &run->nodes[index])))
        return false;
    *piece = (struct piece){index, run->progress[index].taken};
    note_taken(run, line);
    return true;
}

bool run_mark(struct run *run, const struct node *node, uint64_t *ticket)
{
    struct queue *queue = run_queue(run, node);
    return run_check(run, queue_mark(queue, ticket)) &&
           (!run->execution->sync || run_check(run, queue_await(queue, *ticket)));
}

void run_settle(struct run *run, struct piece piece, uint64_t ticket)
{
    struct progress *progress = &run->progress[piece.node];
    if (progress->home)
        progress->home[piece.index] = true;
    progress->ticket = ticket > progress->ticket ? ticket : progress->ticket;
    progress->pending--;
}

static struct matrix on_gpu(const struct run *run, int gpu, struct location location, struct tile tile)
{
    const struct operand_memory *memory =
        &run->execution->memories[tile.operand]; /* a batch has none resident */
    if (location.ld > 0)
        return execution_tile(run->execution, gpu, location);
    return matrix_from(memory->matrix, memory->element, tile.region.row, tile.region.col);
}

static enum device_status launch_kernel(const struct run *run, const struct node *node,
                                        const struct queue *queue)
{
    struct product product = term_product(&run->execution->call[node->product], &node->kernel.term);
    struct matrix *operands = product.kernel.operands;
    const struct location *locations = node->kernel.locations;
    operands[OPERAND_C] =
        on_gpu(run, node->gpu, locations[OPERAND_C], (struct tile){OPERAND_C, node->kernel.term.output, 0});
    /* Libraries check the arguments of operands that they never read. */
    for (int i = 0; i < OPERAND_C; i++)
        operands[i] = i < product.input_count ? on_gpu(run, node->gpu, locations[i], product.inputs[i])
                                              : operands[OPERAND_C];
    struct call kernel =
        kernel_on_gpu(&product.kernel, execution_memory(run->execution, node->product, OPERAND_C)->kind);
    if (!family_is_gemmt(kernel.family))
        return queue->table->kernel(queue->device, queue->stream, &kernel);
    enum device_status status = DEVICE_OK;
    for (int64_t i = 0; status == DEVICE_OK && i < gemmt_piece_count(&kernel); i++) {
        struct call piece = gemmt_piece(&kernel, i);
        status = queue->table->kernel(queue->device, queue->stream, &piece);
    }
    return status;
}

static enum device_status launch_peer_copy(const struct run *run, const struct node *node,
                                           const struct queue *queue)
{
    struct tile tile = {(enum operand)node->transfer.operand, node->transfer.region, MASK_FULL};
    struct copy copy = copy_between(on_gpu(run, node->gpu, node->transfer.location, tile),
                                    on_gpu(run, node->transfer.source_gpu, node->transfer.source, tile),
                                    run->execution->call->element, tile.region);
    return queue->table->copy(queue->device, queue->stream, &copy);
}

static bool launch(struct run *run, int32_t index)
{
    const struct node *node = &run->nodes[index];
    struct queue *queue = run_queue(run, node);
    for (int32_t i = 0; i < node->dependency_count; i++) {
        int32_t earlier = run->execution->graph->dependencies[node->first_dependency + i];
        if (!run_check(run, queue_follow(queue, run_queue(run, &run->nodes[earlier]),
                                         run->progress[earlier].ticket)))
            return false;
    }
    uint64_t ticket = 0;
    if (!run_check(run, (node->kind == NODE_KERNEL ? launch_kernel : launch_peer_copy)(run, node, queue)) ||
        !run_mark(run, node, &ticket))
        return false;
    run_settle(run, (struct piece){index, 0}, ticket);
    return true;
}

bool run_launch(struct run *run, int gpu)
{
    bool launched = false;
    for (enum node_kind kind = NODE_PEER; kind <= NODE_KERNEL; kind++) {
        int32_t index = run->lines[gpu][kind].head;
        struct piece piece;
        /* One at a time, so that finished pieces are not kept waiting. */
        if (index >= 0 && run_check(run, queue_has_room(run_queue(run, &run->nodes[index]))) &&
            run_take(run, gpu, kind, &piece))
            launched |= launch(run, index);
    }
    return launched;
}

bool run_watch(struct run *run)
{
    bool all = true;
    for (int gpu = 0; gpu < run->gpus; gpu++) {
        for (int kind = 0; kind < NODE_KIND_COUNT; kind++) {
            struct line *line = &run->lines[gpu][kind];
            for (; line->watched >= 0 && is_done(run, line->watched);
                 line->watched = run->next[line->watched])
                run->execution->timings[line->watched].end = clock_seconds();
            all &= line->watched < 0;
        }
    }
    return all;
}
