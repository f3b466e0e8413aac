#include "dispatch/execute/conductor.h"

#include "devmem/copy/thread_pool.h"
#include "devmem/process/threads.h"
#include "dispatch/execute/copiers.h"
#include "dispatch/graph/term.h"

#include <string.h>

/* With no more threads than this, the conductor copies too. */
enum { FEW_THREADS = 4 };

/* A piece on its way. An upload is copied into its slot and then flies; a download the reverse. */
struct flight {
    struct chore chore;
    struct piece piece;
    uint64_t ticket;
    bool copying;
    char *slot;
};

struct conductor {
    struct board board;
    struct flight flights[MOST_CHORES];
    struct run *run;
    int threads;
    int share; /* of the flights, that one direction may have */
    int aloft[NODE_DOWNLOAD + 1];
    /* Those under way, oldest first; and the idle ones, the latest last, since its slot is still cached. */
    struct flight *busy[MOST_CHORES], *idle[MOST_CHORES];
    int busy_count, idle_count;
};

static const struct node *node_of(const struct conductor *conductor, const struct flight *flight)
{
    return &conductor->run->nodes[flight->piece.node];
}

static bool is_staged(const struct conductor *conductor, const struct flight *flight)
{
    return conductor->run->progress[flight->piece.node].staged;
}

static enum device_status give_to_device(const struct conductor *conductor, const struct flight *flight)
{
    const struct node *node = node_of(conductor, flight);
    const struct queue *queue = run_queue(conductor->run, node);
    const struct block *block = &flight->chore.block;
    struct matrix host = matrix_from(block->matrix, block->element, block->region.row, block->region.col);
    if (node->transfer.location.ld == 0)
        return queue->table->prefetch(queue->device, queue->stream, host.data,
                                      matrix_span_bytes(host, block->element, block->region));
    host = is_staged(conductor, flight) ? flight->chore.slot : host;
    struct matrix tile = matrix_from(
        execution_tile(conductor->run->execution, node->gpu, node->transfer.location), block->element,
        block->region.row - node->transfer.region.row, block->region.col - node->transfer.region.col);
    bool up = node->kind == NODE_UPLOAD;
    struct copy copy = copy_between(up ? tile : host, up ? host : tile, block->element, block->region);
    return queue->table->copy(queue->device, queue->stream, &copy);
}

static void take_off(struct conductor *conductor, struct flight *flight)
{
    struct run *run = conductor->run;
    const struct node *node = node_of(conductor, flight);
    flight->copying = false;
    if (run_check(run, give_to_device(conductor, flight)) && run_mark(run, node, &flight->ticket) &&
        node->kind == NODE_UPLOAD)
        run_settle(run, flight->piece, flight->ticket);
}

static void hand_to_copiers(struct conductor *conductor, struct flight *flight)
{
    flight->copying = true;
    board_post(&conductor->board, &flight->chore);
}

static bool start_flight(struct conductor *conductor, int gpu, enum node_kind kind)
{
    struct run *run = conductor->run;
    struct piece piece;
    if (run->failed || conductor->idle_count == 0 || conductor->aloft[kind] == conductor->share ||
        !run_take(run, gpu, kind, &piece))
        return false;
    struct flight *flight = conductor->idle[--conductor->idle_count];
    conductor->busy[conductor->busy_count++] = flight;
    conductor->aloft[kind]++;

    const struct node *node = &run->nodes[piece.node];
    const struct operand_memory *memory =
        execution_memory(run->execution, node->product, node->transfer.operand);
    struct region region =
        piece_region(node->transfer.region, run->progress[piece.node].cutting, piece.index);
    flight->piece = piece;
    flight->chore.packing = kind == NODE_UPLOAD;
    flight->chore.operand = node->transfer.operand;
    flight->chore.exceptions = &run->exceptions[node->product];
    flight->chore.block = (struct block){memory->matrix, memory->element, region, node->transfer.mask};
    flight->chore.slot = (struct matrix){flight->slot, packed_ld(region.rows, memory->element)};
    flight->chore.stores = run->stores;
    if (kind == NODE_UPLOAD && is_staged(conductor, flight))
        hand_to_copiers(conductor, flight);
    else
        take_off(conductor, flight);
    return true;
}

enum advance { ADVANCE_NONE, ADVANCE_ONWARD, ADVANCE_LAST };

static enum advance advance_flight(struct conductor *conductor, struct flight *flight)
{
    const struct node *node = node_of(conductor, flight);
    bool up = node->kind == NODE_UPLOAD;
    if (flight->copying ? flight->chore.parts_left > 0 : !run_reached(conductor->run, node, flight->ticket))
        return ADVANCE_NONE;
    if (up && flight->copying) {
        take_off(conductor, flight);
        return ADVANCE_ONWARD;
    }
    if (!up && !flight->copying && is_staged(conductor, flight)) {
        hand_to_copiers(conductor, flight);
        return ADVANCE_ONWARD;
    }
    if (!up)
        run_settle(conductor->run, flight->piece, flight->ticket);
    return ADVANCE_LAST;
}

static bool advance_flights(struct conductor *conductor)
{
    bool progressed = false;
    int kept = 0;
    for (int i = 0; i < conductor->busy_count; i++) {
        struct flight *flight = conductor->busy[i];
        enum advance advance = conductor->run->failed ? ADVANCE_NONE : advance_flight(conductor, flight);
        progressed |= advance != ADVANCE_NONE;
        if (advance == ADVANCE_LAST) {
            conductor->aloft[node_of(conductor, flight)->kind]--;
            conductor->idle[conductor->idle_count++] = flight;
        } else {
            conductor->busy[kept++] = flight;
        }
    }
    conductor->busy_count = kept;
    return progressed;
}

static bool conduct_round(struct conductor *conductor, int first_gpu)
{
    struct run *run = conductor->run;
    memset(run->behind, 0, sizeof run->behind);
    bool progressed = advance_flights(conductor);
    for (int i = 0; i < run->gpus; i++) {
        int gpu = (first_gpu + i) % run->gpus;
        progressed |= run_launch(run, gpu);
        progressed |= start_flight(conductor, gpu, NODE_UPLOAD);
        progressed |= start_flight(conductor, gpu, NODE_DOWNLOAD);
    }
    return progressed;
}

static void lead(struct conductor *conductor)
{
    struct run *run = conductor->run;
    double idle_since = 0;
    for (int gpu = 0; !run->failed; gpu = (gpu + 1) % run->gpus) {
        bool progressed = conduct_round(conductor, gpu);
        bool timed = !run->execution->timings || run_watch(run);
        if (run->untaken == 0 && conductor->busy_count == 0 && timed)
            break;
        if (!progressed && (conductor->threads <= FEW_THREADS || !conductor->board.attended))
            progressed = board_work(&conductor->board);
        if (progressed) {
            idle_since = 0;
        } else {
            idle_since = idle_since > 0 ? idle_since : clock_seconds();
            thread_relax(idle_since);
        }
    }
    conductor->board.closed = true;
}

static void play_part(void *context, int member)
{
    struct conductor *conductor = context;
    if (member == 0)
        lead(conductor);
    else
        board_attend(&conductor->board);
}

static void cut_slots(struct conductor *conductor)
{
    const struct engine *engine = conductor->run->engine;
    size_t bytes = (size_t)divide_up((int64_t)conductor->run->piece_bytes, SLOT_BYTES) * SLOT_BYTES;
    int count = (int)smaller((int64_t)conductor->threads * SLOTS_PER_THREAD,
                             (int64_t)(staging_bytes(engine->threads) / bytes));
    conductor->share = (count + 1) / 2;
    for (int slot = count - 1; slot >= 0; slot--) {
        conductor->flights[slot].slot = engine->staging + (size_t)slot * bytes;
        conductor->idle[conductor->idle_count++] = &conductor->flights[slot];
    }
}

void conduct(struct run *run, int threads)
{
    if (run->untaken == 0)
        return;
    struct conductor conductor = {.run = run, .threads = threads};
    cut_slots(&conductor);
    const struct execution *execution = run->execution;
    if (execution->call && execution->memories[OPERAND_C].kind == MEMORY_UNTOUCHED) {
        struct stretch output = outputs_stretch(execution->call, execution_call_count(execution));
        board_expect_output(&conductor.board, output.start, output.bytes);
    }
    thread_pool_run(run->engine->pool, threads, play_part, &conductor);
    /* After a failure, every piece that has arrived is taken home. They arrive in order, so trmm has not
     * overwritten input that the CPU needs for a missing one. */
    while (board_work(&conductor.board))
        continue;
    for (int i = 0; i < conductor.busy_count; i++) {
        const struct flight *flight = conductor.busy[i];
        if (flight->copying && !flight->chore.packing)
            run_settle(run, flight->piece, flight->ticket);
    }
}
