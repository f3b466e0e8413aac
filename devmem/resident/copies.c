#include "devmem/resident/copies.h"

#include "devmem/process/loader_locks.h"
#include "devmem/process/tables.h"
#include "devmem/process/threads.h"
#include "devmem/resident/promises.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ALIGNED_ROWS = 32, PADDED_FROM_ROWS = 512, PIN_SEARCH_STEP = 256 << 10 };
enum { SAMPLED_ROWS = 8, SAMPLED_COLS = 32, LONGEST_SAMPLE_PITCH = 1 << 30 };

/* Only the engine's thread changes the list, and does so under tables_lock. */
static struct resident *_Atomic copies;

/* Whether the part lies within the whole, and where. */
static bool find_part(const struct block *whole, const struct block *part, struct region *place)
{
    struct byte_range all = range_of_block(whole), some = range_of_block(part);
    size_t size = element_size(whole->element), offset = some.start - all.start;
    if (some.start < all.start || some.end > all.end || part->element != whole->element ||
        part->matrix.ld != whole->matrix.ld || offset % size)
        return false;
    int64_t index = (int64_t)(offset / size), ld = whole->matrix.ld;
    *place = (struct region){index % ld, index / ld, part->region.rows, part->region.cols};
    return place->row + place->rows <= whole->region.rows;
}

static struct resident *holder_of(const struct block *part)
{
    struct resident *copy = copies;
    while (copy && !find_part(&copy->host, part, &(struct region){0}))
        copy = copy->next;
    return copy;
}

bool resident_seems_to_hold(const struct block *part, struct block *whole)
{
    if (!copies)
        return false;
    tables_lock();
    const struct resident *copy = holder_of(part);
    if (copy)
        *whole = copy->host;
    tables_unlock();
    return copy;
}

struct resident *resident_hold(const struct block *part)
{
    struct resident *copy = holder_of(part);
    if (copy)
        lease_hold(&copy->lease);
    return copy;
}

struct matrix resident_part(const struct resident *copy, const struct block *part)
{
    struct region place = {0};
    find_part(&copy->host, part, &place);
    return matrix_from(copy->device, part->element, place.row, place.col);
}

static void destroy(struct resident *copy)
{
    if (!copy->promise)
        watch_end(&copy->watch);
    free(copy);
}

static void forget(struct lease *lease)
{
    struct resident *copy = (struct resident *)lease, *before = NULL;
    for (struct resident *other = copies; other != copy; other = other->next)
        before = other;
    tables_lock();
    if (before)
        before->next = copy->next;
    else
        copies = copy->next;
    tables_unlock();
    destroy(copy);
}

void resident_drop(struct engine *engine, struct resident *copy)
{
    lease_end(&engine->gpus[0], &copy->lease);
}

/* Protecting their pages anew would hide what has been written to them. */
static bool drop_overlapping(struct engine *engine, struct byte_range bytes)
{
    for (struct resident *copy = copies, *next; copy; copy = next) {
        next = copy->next;
        if (!ranges_meet(range_of_block(&copy->host), bytes))
            continue;
        if (copy->lease.held)
            return false;
        resident_drop(engine, copy);
    }
    return true;
}

/* CUDA's pins show nowhere in /proc, and the driver answers only for single addresses. */
static bool is_known_to_driver(struct engine *engine, struct byte_range bytes, size_t step)
{
    for (uintptr_t at = bytes.start; at < bytes.end + step; at += step) {
        const void *address = pointer_to(at < bytes.end ? at : bytes.end - 1);
        if (engine->table->locate(engine->gpus[0].device, address, 1).kind != MEMORY_PAGEABLE)
            return true;
    }
    return false;
}

static const char *begin_watching(struct engine *engine, struct resident *copy, bool program_uses_cuda)
{
    struct byte_range bytes = range_of_block(&copy->host);
    const char *obstacle = watch_begin(&copy->watch, bytes, engine->counted_pins, engine->threads);
    if (obstacle ||
        !is_known_to_driver(engine, bytes, program_uses_cuda ? (size_t)getpagesize() : PIN_SEARCH_STEP))
        return obstacle;
    watch_end(&copy->watch);
    return "the matrix is pinned for CUDA; ulms_constant_begin would allow it";
}

struct resident *resident_create(struct engine *engine, const struct block *host, bool program_uses_cuda,
                                 const char **obstacle)
{
    *obstacle = "the call's other matrix overlaps it";
    if (!drop_overlapping(engine, range_of_block(host)))
        return NULL;
    struct resident *copy = malloc(sizeof *copy);
    *obstacle = "out of host memory";
    if (!copy)
        return NULL;
    *copy = (struct resident){
        .lease.ended = forget, .host = *host, .promise = promise_covering(range_of_block(host))};
    if ((*obstacle = copy->promise ? NULL : begin_watching(engine, copy, program_uses_cuda))) {
        free(copy);
        return NULL;
    }
    int64_t rows = host->region.rows;
    int64_t ld = rows < PADDED_FROM_ROWS ? rows : divide_up(rows, ALIGNED_ROWS) * ALIGNED_ROWS;
    if (!lease_begin(&engine->gpus[0], &copy->lease,
                     (size_t)(ld * host->region.cols) * element_size(host->element))) {
        destroy(copy);
        *obstacle = "the GPU has too little free memory to keep the matrix";
        return NULL;
    }
    copy->device = (struct matrix){copy->lease.memory, ld};
    tables_lock();
    copy->next = copies;
    copies = copy;
    tables_unlock();
    return copy;
}

static int64_t random_below(int64_t bound)
{
    static uint64_t state;
    state = (state ? state : (uint64_t)clock_nanoseconds()) * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((state >> 16) % (uint64_t)bound);
}

/* A few rows of every step-th column, which one transfer can fetch. */
struct sample {
    struct region region;
    int64_t step;
};

static struct sample draw_sample(const struct block *part, struct matrix device)
{
    int64_t rows = smaller(part->region.rows, SAMPLED_ROWS), cols = smaller(part->region.cols, SAMPLED_COLS);
    int64_t longest_step = LONGEST_SAMPLE_PITCH / (device.ld * (int64_t)element_size(part->element));
    int64_t step = smaller(part->region.cols / cols, longest_step > 1 ? longest_step : 1);
    return (struct sample){{random_below(part->region.rows - rows + 1),
                            random_below(part->region.cols - (cols - 1) * step), rows, cols},
                           step};
}

static bool sample_agrees(const struct block *part, struct sample sample, struct matrix fetched)
{
    for (int64_t i = 0; i < sample.region.cols; i++) {
        struct block run = *part;
        run.region =
            (struct region){sample.region.row, sample.region.col + i * sample.step, sample.region.rows, 1};
        struct region owned = owned_column(&run, 0);
        if (owned.rows > 0 &&
            memcmp(matrix_at(fetched, part->element, owned.row, i),
                   matrix_at(part->matrix, part->element, run.region.row + owned.row, run.region.col),
                   (size_t)owned.rows * element_size(part->element)) != 0)
            return false;
    }
    return true;
}

static bool is_vouched_for(struct resident *copy, const struct block *part)
{
    return copy->promise ? promise_covering(range_of_block(&copy->host)) == copy->promise
                         : watch_finds_unchanged(&copy->watch, range_of_block(part));
}

enum proof resident_prove(struct engine *engine, struct resident *copy, const struct block *part)
{
    struct queue *queue = &engine->gpus[0].queues[QUEUE_DOWN];
    struct matrix device = resident_part(copy, part);
    struct sample sample = draw_sample(part, device);
    struct matrix fetched = {engine->staging, sample.region.rows};
    struct matrix sampled = {matrix_at(device, part->element, sample.region.row, sample.region.col),
                             device.ld * sample.step};
    struct copy transfer = copy_between(fetched, sampled, part->element, sample.region);
    bool sent = engine->table->copy(queue->device, queue->stream, &transfer) == DEVICE_OK;
    bool vouched = sent && is_vouched_for(copy, part);
    if (queue_drain(queue) != DEVICE_OK || !sent)
        return PROOF_FAILED;
    if (vouched && sample_agrees(part, sample, fetched))
        return PROOF_CLEAN;
    /* Another thread may have written since the scan. */
    return vouched && is_vouched_for(copy, part) ? PROOF_BELIED : PROOF_CHANGED;
}
