/* The allocations that the prefetcher looks after, and the parts of them that a launch uses.
 * Not thread-safe: one lock covers the blocks and every prefetcher that shares them. */
#pragma once

#include "devmem/backend/device.h"
#include "devmem/managed/range_map.h"

struct prefetcher;

/* The unit that moves between host and card. */
struct chunk {
    uintptr_t start;
    size_t bytes;
    bool touched;
    struct prefetcher *holder;      /* whose card it is on, or on the way to; the rest is the holder's */
    struct chunk *sooner, *later;   /* the holder's order of eviction: the latest goes first */
    uint64_t last_use;              /* launch */
    uint64_t next_use, foreseen_at; /* a predicted launch, and the launch at which it was predicted */
    uint64_t batch;                 /* the transfers that bring it */
};

struct managed_block {
    uintptr_t start, end;
    int card;
    int chunk_shift;
    size_t reach;       /* the most that one pointer into the block is taken to stand for */
    uint64_t footprint; /* the latest one that included it */
    size_t chunk_count;
    struct chunk chunks[];
};

enum knowledge { KNOWS_ALLOCATIONS, KNOWS_SUBALLOCATIONS, KNOWS_OPERANDS };

struct blocks {
    struct range_map allocations; /* values are blocks */
    struct range_map parts;       /* the framework's sub-allocations */
    enum knowledge knowledge;
    size_t bytes_on[MAX_GPUS];
    size_t working_set, peak_working_set; /* live bytes that some launch has used */
    uint64_t footprints;
};

/* Whole chunks of one block. */
struct span {
    uintptr_t start, end;
};

enum { MAX_SPANS = 4096 };

/* What one launch uses. Spans may overlap. */
struct footprint {
    struct blocks *blocks;
    size_t block_count, span_count;
    size_t stated_count; /* the first spans come from known extents */
    struct span spans[MAX_SPANS];
};

/* False if the range overlaps a block, or memory ran out. */
bool blocks_add(struct blocks *blocks, uintptr_t start, size_t bytes, int card, size_t card_bytes);
struct managed_block *blocks_find(const struct blocks *blocks, uintptr_t address);
/* No prefetcher may hold any of its chunks. */
void blocks_remove(struct blocks *blocks, struct managed_block *block);

/* Ignored unless it starts inside a block. */
void blocks_add_part(struct blocks *blocks, uintptr_t start, size_t bytes);
void blocks_remove_part(struct blocks *blocks, uintptr_t start);

/* The span's chunks, and their number; none if its block has been freed. */
size_t blocks_chunks(const struct blocks *blocks, struct span span, struct chunk **first);

/* The percent of a card that prefetched bytes may take up, unless the user has set it. */
double blocks_default_percent(const struct blocks *blocks);

void footprint_begin(struct footprint *footprint, struct blocks *blocks);
/* An operand whose extent is known. These come before any arguments. */
void footprint_add_extent(struct footprint *footprint, uintptr_t start, size_t bytes);
/* Takes every aligned word for a possible pointer. `offset` is where `data` lies among the arguments. */
void footprint_add_argument(struct footprint *footprint, const void *data, size_t bytes, size_t offset);
