#include "devmem/managed/prefetcher.h"

#include <stdlib.h>

/* Looking further ahead than it takes to hide a transfer only crowds out blocks that could have stayed. */
enum { MOST_LAUNCHES_AHEAD = 64, LOOK_AHEADS_ON_CARD = 16 };

/* As the transfer queue sees it: a launch is over once the queue has waited for it. */
enum flight_state { FLIGHT_OVER, FLIGHT_UNISSUED, FLIGHT_RUNNING };

struct flight {
    enum flight_state state;
    uintptr_t stream;
    size_t prefetched;
};

struct prefetcher {
    struct blocks *blocks;
    struct transfer_queue queue;
    struct prefetch_limits limits;
    struct prefetch_totals totals;

    struct chunk order; /* the head of a ring: order.later stays longest, order.sooner goes first */
    size_t resident, in_flight;
    uint64_t oldest; /* no earlier launch counts towards in_flight */
    uint64_t polled_at, ranked_at, latest_miss;

    uint64_t closed_batches;
    bool batch_is_open;
    struct span gathered; /* adjacent chunks that will make one move */

    struct flight flights[FLIGHT_SLOTS];
    struct sequence sequence;
};

struct prefetcher *prefetcher_create(struct blocks *blocks, struct transfer_queue queue)
{
    struct prefetcher *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->blocks = blocks;
    self->queue = queue;
    self->order.sooner = self->order.later = &self->order;
    self->oldest = 1;
    return self;
}

static void let_go(struct chunk *chunk)
{
    chunk->sooner->later = chunk->later;
    chunk->later->sooner = chunk->sooner;
    chunk->holder->resident -= chunk->bytes;
    chunk->holder = NULL;
}

/* Puts the chunk last in line for eviction. */
static void hold(struct prefetcher *self, struct chunk *chunk)
{
    if (chunk->holder)
        let_go(chunk);
    chunk->holder = self;
    chunk->sooner = &self->order;
    chunk->later = self->order.later;
    chunk->later->sooner = self->order.later = chunk;
    self->resident += chunk->bytes;
}

static void expect(struct prefetcher *self, struct chunk *chunk, uint64_t launch)
{
    hold(self, chunk);
    chunk->next_use = launch;
    chunk->foreseen_at = self->sequence.now;
}

void prefetcher_destroy(struct prefetcher *self)
{
    for (struct chunk *chunk = self->order.later; chunk != &self->order; chunk = chunk->later)
        chunk->holder = NULL;
    free(self);
}

void prefetcher_forget(struct managed_block *block)
{
    for (size_t i = 0; i < block->chunk_count; i++)
        if (block->chunks[i].holder)
            let_go(&block->chunks[i]);
}

/* Walks over the chunks of launch now + distance. */
struct walk {
    const struct blocks *blocks;
    const struct span *span;
    size_t spans_left, chunks_left;
    struct chunk *chunk;
};

static struct walk walk_launch(const struct prefetcher *self, uint64_t distance)
{
    struct walk walk = {.blocks = self->blocks};
    walk.spans_left = sequence_foresee(&self->sequence, distance, &walk.span);
    return walk;
}

static struct chunk *next_chunk(struct walk *walk)
{
    for (; walk->chunks_left == 0; walk->spans_left--) {
        if (walk->spans_left == 0)
            return NULL;
        walk->chunks_left = blocks_chunks(walk->blocks, *walk->span++, &walk->chunk);
    }
    walk->chunks_left--;
    return walk->chunk++;
}

static struct flight *flight_of(struct prefetcher *self, uint64_t launch)
{
    return &self->flights[launch % FLIGHT_SLOTS];
}

static void land(struct prefetcher *self, struct flight *flight)
{
    self->in_flight -= flight->prefetched;
    flight->prefetched = 0;
    flight->state = FLIGHT_OVER;
}

static bool is_tracked(const struct prefetcher *self, uint64_t launch)
{
    return launch > 0 && self->sequence.now - launch < FLIGHT_SLOTS - MOST_LAUNCHES_AHEAD;
}

/* False if another thread has yet to issue the launch, so that there is nothing to wait for. */
static bool await(struct prefetcher *self, uint64_t launch)
{
    struct flight *flight = flight_of(self, launch);
    if (!is_tracked(self, launch) || flight->state == FLIGHT_OVER)
        return true;
    if (flight->state == FLIGHT_UNISSUED)
        return false;
    self->queue.await(self->queue.context, launch % FLIGHT_SLOTS);
    land(self, flight);
    return true;
}

static void poll_flights(struct prefetcher *self)
{
    if (self->polled_at == self->sequence.now)
        return;
    self->polled_at = self->sequence.now;
    for (uint64_t launch = self->oldest; launch < self->sequence.now; launch++) {
        struct flight *flight = flight_of(self, launch);
        if (flight->prefetched && flight->state == FLIGHT_RUNNING &&
            self->queue.has_finished(self->queue.context, launch % FLIGHT_SLOTS))
            land(self, flight);
    }
}

static bool fits_budget(const struct prefetcher *self, size_t bytes)
{
    return self->in_flight + bytes <= self->limits.budget;
}

static bool free_budget(struct prefetcher *self, size_t bytes)
{
    if (!fits_budget(self, bytes))
        poll_flights(self);
    for (uint64_t launch = self->oldest; launch < self->sequence.now && !fits_budget(self, bytes); launch++)
        if (flight_of(self, launch)->prefetched)
            await(self, launch);
    return fits_budget(self, bytes);
}

/* Sorts the resident chunks by their next use. Without a prediction they stay sorted by their last. */
static void rank(struct prefetcher *self)
{
    if (self->ranked_at == self->sequence.now || !sequence_is_predicting(&self->sequence))
        return;
    self->ranked_at = self->sequence.now;
    for (uint64_t distance = self->sequence.period + 1; distance-- > 0;) {
        struct walk walk = walk_launch(self, distance);
        for (struct chunk *chunk; (chunk = next_chunk(&walk));)
            if (chunk->holder == self)
                expect(self, chunk, self->sequence.now + distance);
    }
}

static void move(struct prefetcher *self, struct span span, enum move_reason reason, uint64_t launch)
{
    self->batch_is_open = true;
    self->queue.move(self->queue.context, span, reason, launch);
}

/* Something that is needed later than `launch`, if at all, once the queue has waited for its last use. */
static struct chunk *choose_victim(struct prefetcher *self, uint64_t launch)
{
    rank(self);
    for (struct chunk *chunk = self->order.sooner; chunk != &self->order; chunk = chunk->sooner) {
        if (chunk->foreseen_at == self->sequence.now && chunk->next_use <= launch)
            break;
        if (await(self, chunk->last_use))
            return chunk;
    }
    return NULL;
}

static bool free_room(struct prefetcher *self, size_t bytes, uint64_t launch)
{
    while (self->resident + bytes > self->limits.capacity) {
        struct chunk *victim = choose_victim(self, launch);
        if (!victim)
            return false;
        let_go(victim);
        self->totals.bytes_out += victim->bytes;
        move(self, (struct span){victim->start, victim->start + victim->bytes}, MOVE_EVICTED, launch);
    }
    return true;
}

static void move_gathered(struct prefetcher *self, uint64_t launch)
{
    if (self->gathered.start == self->gathered.end)
        return;
    self->totals.prefetches++;
    move(self, self->gathered, launch == self->sequence.now ? MOVE_NEEDED : MOVE_FORESEEN, launch);
    self->gathered = (struct span){0};
}

static bool bring_in(struct prefetcher *self, struct chunk *chunk, uint64_t launch, bool starts_span)
{
    /* One move must not run from one allocation into the next. */
    if (starts_span || chunk->start != self->gathered.end)
        move_gathered(self, launch);
    if (!free_budget(self, chunk->bytes) || !free_room(self, chunk->bytes, launch))
        return false;
    if (self->gathered.start == self->gathered.end)
        self->gathered.start = chunk->start;
    self->gathered.end = chunk->start + chunk->bytes;

    expect(self, chunk, launch);
    chunk->last_use = 0;
    chunk->batch = self->closed_batches + 1;
    flight_of(self, launch)->prefetched += chunk->bytes;
    self->in_flight += chunk->bytes;
    if (self->totals.peak_in_flight < self->in_flight)
        self->totals.peak_in_flight = self->in_flight;
    self->totals.bytes_in += chunk->bytes;
    if (launch != self->sequence.now)
        self->totals.bytes_foreseen += chunk->bytes;
    return true;
}

/* Returns the bytes for which there was no budget or no room. Adds all that the launch uses to `used`. */
static size_t bring_in_launch(struct prefetcher *self, uint64_t distance, size_t *used)
{
    uint64_t launch = self->sequence.now + distance;
    size_t left = 0;
    struct walk walk = walk_launch(self, distance);
    bool starts_span = true;
    for (struct chunk *chunk; (chunk = next_chunk(&walk)); starts_span = walk.chunks_left == 0) {
        *used += chunk->bytes;
        /* A guess is no reason to take a chunk from another card. */
        if (chunk->holder == self || (chunk->holder && distance > 0)) {
            move_gathered(self, launch);
            continue;
        }
        self->latest_miss = self->sequence.now;
        if (left > 0 || !bring_in(self, chunk, launch, starts_span))
            left += chunk->bytes;
    }
    move_gathered(self, launch);
    return left;
}

static void close_batch(struct prefetcher *self)
{
    if (self->batch_is_open)
        self->queue.close_batch(self->queue.context, ++self->closed_batches);
    self->batch_is_open = false;
}

/* Notes the latest launch's use of the chunks that are here. False if some are not. */
static bool use_chunks(struct prefetcher *self, uint64_t *batch)
{
    struct blocks *blocks = self->blocks;
    bool complete = true;
    struct walk walk = walk_launch(self, 0);
    for (struct chunk *chunk; (chunk = next_chunk(&walk));) {
        if (!chunk->touched)
            blocks->working_set += chunk->bytes;
        chunk->touched = true;
        if (chunk->holder != self) {
            complete = false;
            continue;
        }
        expect(self, chunk, self->sequence.now);
        chunk->last_use = self->sequence.now;
        if (*batch < chunk->batch)
            *batch = chunk->batch;
    }
    if (blocks->peak_working_set < blocks->working_set)
        blocks->peak_working_set = blocks->working_set;
    return complete;
}

static void count_launch(struct prefetcher *self, const struct footprint *footprint)
{
    self->totals.launches = self->sequence.now;
    self->totals.predictions = self->sequence.predictions;
    self->totals.hits = self->sequence.hits;
    self->totals.blocks += footprint->block_count;
    if (self->totals.most_blocks < footprint->block_count)
        self->totals.most_blocks = footprint->block_count;
}

/* A kernel that outlives thousands of later launches may never end: it is dropped, not waited for. */
static void advance_oldest(struct prefetcher *self)
{
    for (; self->oldest < self->sequence.now; self->oldest++) {
        struct flight *flight = flight_of(self, self->oldest);
        if (!is_tracked(self, self->oldest))
            land(self, flight);
        else if (flight->prefetched)
            break;
    }
}

struct admission prefetcher_admit(struct prefetcher *self, struct prefetch_limits limits, uintptr_t kernel,
                                  uintptr_t stream, const struct footprint *footprint)
{
    self->limits = limits;
    sequence_append(&self->sequence, kernel, footprint->spans, footprint->span_count);
    count_launch(self, footprint);
    advance_oldest(self);

    struct admission admission = {.launch = self->sequence.now};
    struct flight *flight = flight_of(self, admission.launch);
    flight->state = FLIGHT_UNISSUED;
    flight->stream = stream;
    if (!use_chunks(self, &admission.batch)) {
        size_t used = 0;
        self->totals.bytes_left_to_fault += bring_in_launch(self, 0, &used);
        close_batch(self);
        use_chunks(self, &admission.batch);
    }
    admission.mark_end = flight->prefetched > 0 || (limits.crowded && footprint->span_count > 0);
    return admission;
}

static void look_ahead(struct prefetcher *self)
{
    const struct sequence *sequence = &self->sequence;
    /* A loop that went all the way round without a miss is resident. */
    if (!sequence_is_predicting(sequence) || sequence->now - self->latest_miss >= sequence->period)
        return;
    size_t used = 0;
    for (uint64_t distance = 1; distance <= sequence->period && distance <= MOST_LAUNCHES_AHEAD; distance++)
        if (bring_in_launch(self, distance, &used) > 0 || used >= self->limits.capacity / LOOK_AHEADS_ON_CARD)
            break;
    close_batch(self);
}

void prefetcher_launched(struct prefetcher *self, uint64_t launch, bool end_marked)
{
    if (!is_tracked(self, launch))
        return;
    if (end_marked)
        flight_of(self, launch)->state = FLIGHT_RUNNING;
    else
        land(self, flight_of(self, launch));
    look_ahead(self);
}

void prefetcher_finished(struct prefetcher *self, uintptr_t stream, uint64_t launch)
{
    for (; is_tracked(self, launch) && launch >= self->oldest; launch--) {
        struct flight *flight = flight_of(self, launch);
        if (flight->stream == stream && flight->state == FLIGHT_RUNNING)
            land(self, flight);
    }
}

const struct prefetch_totals *prefetcher_totals(const struct prefetcher *self)
{
    return &self->totals;
}

void prefetch_totals_add(struct prefetch_totals *sum, const struct prefetch_totals *more)
{
    sum->launches += more->launches;
    sum->predictions += more->predictions;
    sum->hits += more->hits;
    sum->blocks += more->blocks;
    sum->prefetches += more->prefetches;
    sum->bytes_in += more->bytes_in;
    sum->bytes_foreseen += more->bytes_foreseen;
    sum->bytes_out += more->bytes_out;
    sum->bytes_left_to_fault += more->bytes_left_to_fault;
    if (sum->most_blocks < more->most_blocks)
        sum->most_blocks = more->most_blocks;
    if (sum->peak_in_flight < more->peak_in_flight)
        sum->peak_in_flight = more->peak_in_flight;
}
