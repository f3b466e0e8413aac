#include "dispatch/execute/execute.h"

#include "devmem/copy/staging.h"
#include "dispatch/execute/conductor.h"
#include "dispatch/graph/cost.h"

#include <stdio.h>
#include <stdlib.h>

static bool needs_staging(const struct execution *execution, const struct node *node)
{
    if (node->kind >= NODE_PEER)
        return false;
    enum memory_kind kind = execution_memory(execution, node->product, node->transfer.operand)->kind;
    if (kind != MEMORY_PINNED)
        return kind < MEMORY_PINNED;
    return node->transfer.mask != MASK_FULL || (node->kind == NODE_DOWNLOAD && execution->stage_downloads);
}

static struct cutting cutting_of(const struct run *run, const struct node *node, bool staged)
{
    const struct execution *execution = run->execution;
    if (node->kind == NODE_KERNEL)
        return (struct cutting){.down = 1, .count = 1};
    struct region region = node->transfer.region;
    if (!staged)
        return (struct cutting){region.rows, region.cols, 1, 1};
    /* The pieces of an in-place result must not depend on each other, or the CPU could not finish it. */
    const struct call *call = execution->call;
    bool by_rows =
        node->kind == NODE_DOWNLOAD && call && family_is_in_place(call->family) && call->side == 'R';
    return cut_region(region, execution->memories[node->transfer.operand].element, run->piece_bytes, by_rows);
}

static void line_up(struct run *run)
{
    const struct execution *execution = run->execution;
    int32_t heads[MAX_GPUS][NODE_KIND_COUNT];
    run->gpus = graph_lines(execution->graph, heads, run->next);
    for (int gpu = 0; gpu < run->gpus; gpu++)
        for (int kind = 0; kind < NODE_KIND_COUNT; kind++)
            run->lines[gpu][kind].head = run->lines[gpu][kind].watched = heads[gpu][kind];
    run->untaken = execution->graph->node_count;
    size_t largest = staging_largest_slot(run->engine->threads, run->gpus > 1 ? run->gpus : 1);
    run->piece_bytes =
        execution->piece_bytes && execution->piece_bytes < largest ? execution->piece_bytes : largest;
}

/* Whether an input reaches the GPU without passing the host's threads. Which of a batch's calls it serves is
 * told by their own memories, since a shared operand is uploaded for the first alone. */
static bool has_unseen_input(const struct run *run, int32_t product)
{
    const struct execution *execution = run->execution;
    bool unseen = false;
    for (int operand = 0; execution->call && operand < OPERAND_COUNT; operand++) {
        const struct operand_memory *memory = execution_memory(execution, product, operand);
        enum memory_kind kind = memory->is_copy ? MEMORY_PAGEABLE : memory->kind;
        bool read = operand != OPERAND_C || call_reads_output(&execution->call[product]);
        unseen |= kind >= MEMORY_MANAGED || (execution->batch_size && read && kind == MEMORY_PINNED);
    }
    for (int32_t i = 0; !execution->batch_size && i < execution->graph->node_count; i++)
        unseen |= run->nodes[i].kind == NODE_UPLOAD && !run->progress[i].staged;
    return unseen;
}

static int32_t exceptions_count(const struct execution *execution)
{
    return execution->batch_size ? execution->batch_size : 1;
}

static bool begin_exceptions(struct run *run)
{
    const struct execution *execution = run->execution;
    int32_t count = exceptions_count(execution);
    run->exceptions = calloc((size_t)count, sizeof *run->exceptions);
    bool begun = run->exceptions;
    for (int32_t i = 0; begun && i < count; i++) {
        begun = exceptions_begin(&run->exceptions[i], execution->call ? &execution->call[i] : NULL,
                                 execution->inputs_held);
        run->exceptions[i].batch = run->exceptions;
        run->exceptions[i].batch_size = count;
        if (has_unseen_input(run, i))
            exceptions_note_unseen_input(&run->exceptions[i]);
    }
    return begun;
}

static void end_exceptions(struct run *run)
{
    struct execution *execution = run->execution;
    execution->raised = 0;
    for (int32_t i = 0; run->exceptions && i < exceptions_count(execution); i++) {
        execution->inputs_held |= run->exceptions[i].everywhere;
        unsigned raised = exceptions_end(&run->exceptions[i]);
        execution->raised |= raised;
        if (execution->raised_by_call)
            execution->raised_by_call[i] = raised;
    }
    free(run->exceptions);
}

/* Everything that recovery needs is allocated first. Returns the number of threads worth waking, or 0
 * without memory. */
static int prepare(struct run *run, bool **homes)
{
    struct execution *execution = run->execution;
    int32_t count = execution->graph->node_count;
    run->progress = calloc((size_t)count + 1, sizeof *run->progress);
    run->next = malloc(((size_t)count + 1) * sizeof *run->next);
    if (!run->progress || !run->next)
        return 0;
    line_up(run);
    size_t download_pieces = 0;
    double staged_bytes[NODE_KIND_COUNT] = {0};
    for (int32_t i = 0; i < count; i++) {
        struct progress *progress = &run->progress[i];
        progress->staged = needs_staging(execution, &run->nodes[i]);
        progress->cutting = cutting_of(run, &run->nodes[i], progress->staged);
        progress->pending = progress->cutting.count;
        download_pieces += run->nodes[i].kind == NODE_DOWNLOAD ? progress->cutting.count : 0;
        staged_bytes[run->nodes[i].kind] += progress->staged ? run->nodes[i].bytes : 0;
    }
    bool *home = *homes = calloc(download_pieces + 1, sizeof **homes);
    execution->unfinished = malloc((download_pieces + 1) * sizeof *execution->unfinished);
    if (!home || !execution->unfinished || !begin_exceptions(run))
        return 0;
    for (int32_t i = 0; i < count; i++) {
        if (run->nodes[i].kind == NODE_DOWNLOAD) {
            run->progress[i].home = home;
            home += run->progress[i].cutting.count;
        }
    }

    run->stores = stores_for_uploads(staged_bytes[NODE_UPLOAD]);
    int useful = threads_for(staged_bytes[NODE_UPLOAD] + staged_bytes[NODE_DOWNLOAD]);
    int allowed = execution->threads < run->engine->threads ? execution->threads : run->engine->threads;
    int threads = useful < allowed ? useful : allowed;
    return threads > 1 ? threads : 1;
}

/* Afterwards nothing touches the program's memory, the slots or the arenas, even after a failure. */
static void drain_used_queues(struct run *run)
{
    bool used[MAX_GPUS][QUEUE_COUNT] = {0};
    for (int32_t i = 0; i < run->execution->graph->node_count; i++)
        used[run->nodes[i].gpu][run->nodes[i].queue] = true;
    for (int gpu = 0; gpu < run->gpus; gpu++)
        for (int queue = 0; queue < QUEUE_COUNT; queue++)
            if (used[gpu][queue])
                run_check(run, queue_drain(&run->engine->gpus[gpu].queues[queue]));
}

static void list_unfinished(const struct run *run)
{
    struct execution *execution = run->execution;
    for (int32_t i = 0; i < execution->graph->node_count; i++) {
        const struct progress *progress = &run->progress[i];
        if (!progress->home || progress->pending == 0)
            continue;
        struct region region = run->nodes[i].transfer.region;
        int32_t product = run->nodes[i].product;
        if (progress->pending == progress->cutting.count) {
            execution->unfinished[execution->unfinished_count++] = (struct output_part){product, region};
            continue;
        }
        for (int32_t piece = 0; piece < progress->cutting.count; piece++)
            if (!progress->home[piece])
                execution->unfinished[execution->unfinished_count++] =
                    (struct output_part){product, piece_region(region, progress->cutting, piece)};
    }
}

enum execution_status execute_graph(struct engine *engine, struct execution *execution)
{
    execution->error[0] = '\0';
    execution->unfinished = NULL;
    execution->unfinished_count = 0;
    struct run run = {.engine = engine, .execution = execution, .nodes = execution->graph->nodes};
    bool *homes = NULL;
    int threads = prepare(&run, &homes);
    if (threads > 0) {
        conduct(&run, threads);
        drain_used_queues(&run);
    } else {
        snprintf(execution->error, sizeof execution->error, "out of host memory");
    }
    if (run.failed) {
        list_unfinished(&run);
    } else {
        free(execution->unfinished);
        execution->unfinished = NULL;
    }
    end_exceptions(&run);
    free(homes);
    free(run.progress);
    free(run.next);
    return threads == 0 ? EXECUTION_NOT_STARTED : run.failed ? EXECUTION_FAILED : EXECUTION_DONE;
}

struct operand_memory operand_memory_of(struct engine *engine, struct matrix matrix, enum element element,
                                        struct region region)
{
    size_t bytes = matrix_span_bytes(matrix, element, region);
    struct operand_memory memory = {matrix, element, .kind = MEMORY_PAGEABLE};
    if (bytes)
        memory.kind =
            engine->table
                ->locate(engine->gpus[0].device, matrix_at(matrix, element, region.row, region.col), bytes)
                .kind;
    return memory;
}
