/* Decides what moves to and from one card, and when. It makes no CUDA call and never blocks: it writes
 * a single ordered queue of transfers, in which waits for launches stand between the moves. */
#pragma once

#include "devmem/managed/sequence.h"

enum { FLIGHT_SLOTS = 4096 };

enum move_reason { MOVE_NEEDED, MOVE_FORESEEN, MOVE_EVICTED };

/* A slot is a launch's number modulo FLIGHT_SLOTS. */
struct transfer_queue {
    void *context;
    bool (*has_finished)(void *context, size_t slot);
    /* Later transfers start once the launch in the slot has finished. */
    void (*await)(void *context, size_t slot);
    void (*move)(void *context, struct span span, enum move_reason reason, uint64_t launch);
    /* The transfers since the previous batch make up this one. Batches count from 1. */
    void (*close_batch)(void *context, uint64_t batch);
};

struct prefetch_totals {
    uint64_t launches, predictions, hits;
    uint64_t blocks, most_blocks; /* that launches used */
    uint64_t prefetches, bytes_in, bytes_foreseen, bytes_out;
    uint64_t bytes_left_to_fault; /* needed, but over the budget */
    uint64_t peak_in_flight;
};

struct prefetch_limits {
    size_t capacity; /* the most that can be on the card */
    size_t budget;   /* the most that may be prefetched for launches that have not finished */
    bool crowded;    /* the card's blocks do not all fit */
};

struct admission {
    uint64_t launch;
    uint64_t batch; /* the kernel starts after this one; 0 for none */
    bool mark_end;  /* the queue may ask about this launch, so record an event behind it */
};

/* NULL if memory ran out. */
struct prefetcher *prefetcher_create(struct blocks *blocks, struct transfer_queue queue);
void prefetcher_destroy(struct prefetcher *self);

/* Before a launch: brings in what it uses. `stream` is any value that names its stream. */
struct admission prefetcher_admit(struct prefetcher *self, struct prefetch_limits limits, uintptr_t kernel,
                                  uintptr_t stream, const struct footprint *footprint);

/* After it, whether or not it succeeded: brings in what the next ones are predicted to use. */
void prefetcher_launched(struct prefetcher *self, uint64_t launch, bool end_marked);

/* The stream's launches up to this one are known to have finished. */
void prefetcher_finished(struct prefetcher *self, uintptr_t stream, uint64_t launch);

/* Takes a block that is about to be freed from whichever prefetchers hold its chunks. */
void prefetcher_forget(struct managed_block *block);

const struct prefetch_totals *prefetcher_totals(const struct prefetcher *self);
void prefetch_totals_add(struct prefetch_totals *sum, const struct prefetch_totals *more);
