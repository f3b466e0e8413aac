#include "dispatch/vector/job.h"

#include "devmem/types/scalar.h"
#include "dispatch/execute/resident.h"
#include "dispatch/route/gpus.h"
#include "dispatch/vector/host.h"

#include <stdio.h>
#include <stdlib.h>

enum { ALIGNMENT = 256 };

struct operand_view {
    struct block block; /* empty if the call does not use the operand */
    struct placement placement;
    bool read, written;
    struct matrix copy; /* packed, on the side that computes; no data if the operand is used in place */
};

struct run {
    struct engine *engine;
    struct vector_job *job;
    struct queue *queue;
    int card;
    struct operand_view views[VECTOR_OPERAND_COUNT];
};

struct block vector_block(struct vector vector, enum element element, int64_t length)
{
    int64_t step = labs(vector.step), count = step == 0 && length > 0 ? 1 : length;
    if (step <= 1)
        return (struct block){{vector.data, count}, element, {0, 0, count, 1}, MASK_FULL};
    return (struct block){{vector.data, step}, element, {0, 0, 1, count}, MASK_FULL};
}

static size_t packed_bytes(const struct block *block)
{
    return block->region.rows * block->region.cols * element_size(block->element);
}

static size_t aligned_bytes(const struct block *block)
{
    return (packed_bytes(block) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void view_operands(struct run *run)
{
    const struct vector_call *call = &run->job->call;
    bool scales_only = call->operation == VECTOR_GEMV && scalar_is_zero(call->alpha);
    struct region a = {0, 0, call->m, vector_call_has_matrix(call) && !scales_only ? call->n : 0};
    run->views[VECTOR_A].block = (struct block){call->a, call->element, a, MASK_FULL};
    run->views[VECTOR_X].block =
        vector_block(call->x, call->element, scales_only ? 0 : vector_x_length(call));
    run->views[VECTOR_Y].block = vector_block(call->y, call->element, vector_y_length(call));
    for (int i = 0; i < VECTOR_OPERAND_COUNT; i++) {
        struct operand_view *view = &run->views[i];
        view->read = packed_bytes(&view->block) > 0;
        view->placement = view->read ? run->job->placements[i] : (struct placement){MEMORY_PAGEABLE, 0};
    }
    struct operand_view *y = &run->views[VECTOR_Y];
    y->written = !vector_call_reduces(call);
    y->read &= vector_call_reads_output(call);
}

static struct vector copied_vector(struct vector vector, struct matrix copy)
{
    return copy.data ? (struct vector){copy.data, (vector.step > 0) - (vector.step < 0)} : vector;
}

static struct vector_call call_on_copies(const struct run *run)
{
    struct vector_call call = run->job->call;
    if (run->views[VECTOR_A].copy.data)
        call.a = run->views[VECTOR_A].copy;
    call.x = copied_vector(call.x, run->views[VECTOR_X].copy);
    call.y = copied_vector(call.y, run->views[VECTOR_Y].copy);
    return call;
}

static bool succeeded(struct run *run, enum device_status status)
{
    if (status != DEVICE_OK)
        snprintf(run->job->error, sizeof run->job->error, "%s", run->engine->table->error_text());
    return status == DEVICE_OK;
}

/* Transfers between the host and any card's memory. */
static bool move(struct run *run, enum move_kind kind, const struct block *shape, struct matrix host,
                 struct matrix device)
{
    struct move transfer = {kind, run->job->gpu, {host, shape->element, shape->region, MASK_FULL}, device};
    struct vector_job *job = run->job;
    if (move_all(run->engine, job->host, &transfer, 1, &job->moved))
        return true;
    snprintf(job->error, sizeof job->error, "%s", job->moved.error);
    return false;
}

static bool copy_between_cards(struct run *run, const struct block *shape, struct matrix to,
                               struct matrix from)
{
    struct copy copy = copy_between(to, from, shape->element, shape->region);
    return succeeded(run, run->engine->table->copy(run->queue->device, run->queue->stream, &copy));
}

/* Prefers the card of the largest resident operand. */
static int choose_gpu(const struct run *run)
{
    const struct operand_view *largest = NULL;
    for (const struct operand_view *view = run->views; view < run->views + VECTOR_OPERAND_COUNT; view++)
        if (is_resident(view->placement) &&
            (!largest || packed_bytes(&view->block) >= packed_bytes(&largest->block)))
            largest = view;
    for (int gpu = 0; largest && gpu < run->engine->gpu_count; gpu++) {
        if (run->engine->gpus[gpu].properties.card != largest->placement.card)
            continue;
        if (!(run->engine->open_gpus >> gpu & 1)) {
            engine_open(1U << gpu);
            engine_await_opening();
        }
        return run->engine->open_gpus >> gpu & 1 ? gpu : 0;
    }
    return 0;
}

/* The program may have work pending on a card that the engine does not use. */
static bool drain_card(struct run *run, int card)
{
    static struct device *others[64];
    const struct device_table *table = run->engine->table;
    if (card == run->card || (unsigned)card >= sizeof others / sizeof *others)
        return succeeded(run, table->drain_card(run->queue->device));
    struct device *device = others[card];
    if (!device && !succeeded(run, table->open(card, &device)))
        return false;
    others[card] = device;
    return succeeded(run, table->drain_card(device));
}

static bool await_program(struct run *run)
{
    int drained = -1;
    for (int i = 0; i < VECTOR_OPERAND_COUNT; i++) {
        struct placement placement = run->views[i].placement;
        if (!is_resident(placement) || placement.card == drained)
            continue;
        if (!drain_card(run, placement.card))
            return false;
        drained = placement.card;
    }
    return true;
}

static bool is_usable_in_place(const struct run *run, const struct operand_view *view)
{
    return packed_bytes(&view->block) == 0 || view->placement.kind == MEMORY_MANAGED ||
           (view->placement.kind == MEMORY_DEVICE && view->placement.card == run->card);
}

/* Backward vectors that the kernel cannot take are reversed into `spare`. */
static bool needs_reversal(const struct vector_call *call, int operand)
{
    return call->trans == 'R' && operand != VECTOR_A && (operand == VECTOR_X ? call->x : call->y).step < 0;
}

/* Gives arena memory to the operands that need it. False if they do not fit. */
static bool make_room(struct run *run, void *spare[VECTOR_OPERAND_COUNT])
{
    size_t total = 0;
    for (int i = 0; i < VECTOR_OPERAND_COUNT; i++)
        total += aligned_bytes(&run->views[i].block) *
                 (!is_usable_in_place(run, &run->views[i]) + needs_reversal(&run->job->call, i));
    if (total == 0)
        return true;
    struct gpu *gpu = &run->engine->gpus[run->job->gpu];
    char *arena = total <= gpu->arena_bytes || total <= memory_budget(run->engine, run->job->gpu)
                      ? gpu_arena(gpu, total)
                      : NULL;
    for (int i = 0; arena && i < VECTOR_OPERAND_COUNT; i++) {
        struct operand_view *view = &run->views[i];
        if (!is_usable_in_place(run, view)) {
            view->copy = (struct matrix){arena, view->block.region.rows};
            arena += aligned_bytes(&view->block);
        }
        if (needs_reversal(&run->job->call, i)) {
            spare[i] = arena;
            arena += aligned_bytes(&view->block);
        }
    }
    return arena;
}

static bool bring_to_gpu(struct run *run, const struct operand_view *view)
{
    const struct block *block = &view->block;
    if (view->placement.kind == MEMORY_MANAGED) {
        /* Only a hint: not every platform can prefetch. */
        run->engine->table->prefetch(run->queue->device, run->queue->stream, block->matrix.data,
                                     matrix_span_bytes(block->matrix, block->element, block->region));
    }
    if (!view->copy.data || !view->read)
        return true;
    return view->placement.kind == MEMORY_DEVICE ? copy_between_cards(run, block, view->copy, block->matrix)
                                                 : move(run, MOVE_UP, block, block->matrix, view->copy);
}

/* Queues the kernels. Nothing of y is written if it fails. */
static bool launch(struct run *run, const struct vector_table *table, void *spare[VECTOR_OPERAND_COUNT],
                   void *result)
{
    const struct vector_call given = call_on_copies(run);
    struct vector_call call = given, steps[4];
    const struct vector_call copy = {.operation = VECTOR_COPY, .element = call.element};
    int count = 0;
    for (int i = VECTOR_X; i <= VECTOR_Y; i++) {
        struct vector *vector = i == VECTOR_X ? &call.x : &call.y;
        if (!spare[i])
            continue;
        steps[count] = copy;
        steps[count].n = i == VECTOR_X ? vector_x_length(&call) : vector_y_length(&call);
        steps[count].x = *vector;
        steps[count++].y = *vector = (struct vector){spare[i], 1};
    }
    steps[count++] = call;
    if (spare[VECTOR_Y]) {
        steps[count] = copy;
        steps[count].n = vector_y_length(&call);
        steps[count].x = call.y;
        steps[count++].y = given.y;
    }
    for (int i = 0; i < count; i++)
        if (!succeeded(run, table->kernel(run->queue->device, run->queue->stream, &steps[i], result)))
            return false;
    return true;
}

/* After a failure while y was being written. */
static enum vector_status damage(const struct operand_view *y)
{
    return y->read && y->written ? VECTOR_LOST : VECTOR_UNTOUCHED;
}

static enum vector_status return_output(struct run *run)
{
    const struct operand_view *y = &run->views[VECTOR_Y];
    if (!y->written || !y->copy.data)
        return VECTOR_DONE;
    if (y->placement.kind == MEMORY_DEVICE) {
        if (!copy_between_cards(run, &y->block, y->block.matrix, y->copy))
            return VECTOR_UNTOUCHED;
        return succeeded(run, queue_drain(run->queue)) ? VECTOR_DONE : damage(y);
    }
    if (!y->read)
        return move(run, MOVE_DOWN, &y->block, y->block.matrix, y->copy) ? VECTOR_DONE : VECTOR_UNTOUCHED;
    /* The old y is an input, so it stays until all of the new one has arrived. */
    struct matrix arrived = {malloc(packed_bytes(&y->block)), y->copy.ld};
    bool done = arrived.data && move(run, MOVE_DOWN, &y->block, arrived, y->copy);
    if (done)
        block_unpack(&y->block, arrived);
    free(arrived.data);
    return done ? VECTOR_DONE : VECTOR_UNTOUCHED;
}

/* An element that is only combined with itself is safe. */
static bool output_overlaps(const struct run *run, int operand)
{
    const struct vector_call *call = &run->job->call;
    const struct operand_view *input = &run->views[operand], *y = &run->views[VECTOR_Y];
    bool same =
        call->operation != VECTOR_GEMV && call->x.data == call->y.data && call->x.step == call->y.step;
    return y->written && input->read && !same && blocks_overlap(&input->block, &y->block);
}

/* What cuBLAS leaves undefined. */
static const char *obstacle(const struct run *run)
{
    const struct vector_call *call = &run->job->call;
    for (const struct operand_view *view = run->views; view < run->views + VECTOR_OPERAND_COUNT; view++)
        if (is_resident(view->placement) && !suits_kernels(view->block.matrix.data, call->element))
            return "a complex operand is not aligned to its size";
    if (output_overlaps(run, VECTOR_A) || output_overlaps(run, VECTOR_X))
        return "the output overlaps an input";
    if ((vector_x_length(call) && call->x.step == 0) || (vector_y_length(call) && call->y.step == 0))
        return "an increment is zero";
    return call->operation == VECTOR_GEMV && scalar_is_zero(call->alpha) ? "alpha is zero" : NULL;
}

static enum vector_status on_gpu(struct run *run)
{
    struct vector_job *job = run->job;
    const struct vector_table *table = engine_extension(VECTOR_TABLE_SYMBOL);
    void *spare[VECTOR_OPERAND_COUNT] = {0};
    job->reason = table ? obstacle(run) : "the back end has no vector kernels";
    if (!job->reason && !make_room(run, spare))
        job->reason = "the host operands do not fit the GPU's memory";
    if (job->reason)
        return VECTOR_UNTOUCHED;

    struct element_slot result = {0};
    bool launched = bring_to_gpu(run, &run->views[VECTOR_A]) && bring_to_gpu(run, &run->views[VECTOR_X]) &&
                    bring_to_gpu(run, &run->views[VECTOR_Y]) && launch(run, table, spare, &result);
    /* The proof takes as long as a short kernel, so the two run together. */
    bool proven = !launched || !job->reuse || copies_prove(run->engine, job->reuse);
    bool drained = succeeded(run, queue_drain(run->queue));
    if (!proven)
        return VECTOR_UNTOUCHED;
    if (!launched || !drained)
        return launched && !run->views[VECTOR_Y].copy.data ? damage(&run->views[VECTOR_Y]) : VECTOR_UNTOUCHED;
    job->result = scalar_load(&result, job->call.element);
    return return_output(run);
}

static enum vector_status on_host(struct run *run)
{
    bool fetched = true;
    for (struct operand_view *view = run->views; view < run->views + VECTOR_OPERAND_COUNT; view++) {
        view->copy = (struct matrix){NULL, view->block.region.rows};
        if (!fetched || view->placement.kind != MEMORY_DEVICE)
            continue;
        view->copy.data = calloc(1, packed_bytes(&view->block));
        fetched = view->copy.data &&
                  (!view->read || move(run, MOVE_DOWN, &view->block, view->copy, view->block.matrix));
    }
    enum vector_status status = fetched ? VECTOR_DONE : VECTOR_UNTOUCHED;
    const struct operand_view *y = &run->views[VECTOR_Y];
    if (fetched) {
        struct vector_call call = call_on_copies(run);
        run->job->result = vector_compute(&call);
        /* The whole result is at hand, so writing it a second time is harmless. */
        for (int tries = 0; y->written && y->copy.data && tries < 2; tries++) {
            status = move(run, MOVE_UP, &y->block, y->copy, y->block.matrix) ? VECTOR_DONE : damage(y);
            if (status == VECTOR_DONE)
                break;
        }
    }
    for (int i = 0; i < VECTOR_OPERAND_COUNT; i++)
        free(run->views[i].copy.data);
    return status;
}

/* From here on the copy is the call's A, and the real routine stands in for the host's loops. */
static void run_on_copy(struct run *run)
{
    struct vector_job *job = run->job;
    if (!copies_fetch(run->engine, job->host, job->reuse))
        return;
    struct matrix host = job->call.a;
    run->queue = &run->engine->gpus[0].queues[QUEUE_COMPUTE];
    run->card = run->engine->gpus[0].properties.card;
    job->call.a = job->reuse->inputs[0].device;
    job->placements[VECTOR_A] = (struct placement){MEMORY_DEVICE, run->card};
    job->moved.inputs_held = job->reuse->specials;
    view_operands(run);
    job->status = on_gpu(run);
    job->call.a = host;
}

void vector_job_run(struct engine *engine, void *context)
{
    struct run run = {.engine = engine, .job = context};
    if (run.job->reuse) {
        run_on_copy(&run);
        return;
    }
    view_operands(&run);
    struct gpu *gpu = &engine->gpus[run.job->gpu = choose_gpu(&run)];
    run.queue = &gpu->queues[QUEUE_COMPUTE];
    run.card = gpu->properties.card;
    if (!await_program(&run))
        return;
    run.job->status = on_gpu(&run);
    if (run.job->status == VECTOR_UNTOUCHED)
        run.job->status = on_host(&run);
}
