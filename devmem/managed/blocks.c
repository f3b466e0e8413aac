#include "devmem/managed/blocks.h"

#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_CHUNK_SHIFT = 21, /* the driver moves and evicts managed memory in 2 MiB pieces */
    MOST_CHUNKS_ON_CARD = 2048,
    REACHES_ON_CARD = 4 /* a caching allocator's pool hides its tensors' sizes, so one pointer is capped */
};

static uintptr_t end_within(const struct managed_block *block, uintptr_t start, size_t bytes)
{
    return bytes < block->end - start ? start + bytes : block->end;
}

static size_t chunk_index(const struct managed_block *block, uintptr_t address)
{
    return (address - block->start) >> block->chunk_shift;
}

bool blocks_add(struct blocks *blocks, uintptr_t start, size_t bytes, int card, size_t card_bytes)
{
    if (bytes == 0 || card_bytes < REACHES_ON_CARD || card < 0 || card >= MAX_GPUS)
        return false;
    int shift = SMALLEST_CHUNK_SHIFT;
    while (card_bytes >> shift >= MOST_CHUNKS_ON_CARD)
        shift++;
    size_t count = ((bytes - 1) >> shift) + 1;
    struct managed_block *block = calloc(1, sizeof *block + count * sizeof *block->chunks);
    if (!block ||
        !range_map_insert(&blocks->allocations, (struct range){start, start + bytes, (uintptr_t)block})) {
        free(block);
        return false;
    }
    *block = (struct managed_block){.start = start,
                                    .end = start + bytes,
                                    .card = card,
                                    .chunk_shift = shift,
                                    .reach = card_bytes / REACHES_ON_CARD,
                                    .chunk_count = count};
    for (size_t i = 0; i < count; i++) {
        struct chunk *chunk = &block->chunks[i];
        chunk->start = start + (i << shift);
        chunk->bytes = end_within(block, chunk->start, (size_t)1 << shift) - chunk->start;
    }
    blocks->bytes_on[card] += bytes;
    return true;
}

struct managed_block *blocks_find(const struct blocks *blocks, uintptr_t address)
{
    struct range range;
    return range_map_find(&blocks->allocations, address, &range) ? (struct managed_block *)range.value : NULL;
}

static void remove_parts(struct blocks *blocks, uintptr_t start, uintptr_t end)
{
    struct range part;
    while (range_map_take(&blocks->parts, start, end, &part))
        continue;
}

void blocks_remove(struct blocks *blocks, struct managed_block *block)
{
    struct range range;
    range_map_take(&blocks->allocations, block->start, block->end, &range);
    remove_parts(blocks, block->start, block->end);
    for (size_t i = 0; i < block->chunk_count; i++)
        if (block->chunks[i].touched)
            blocks->working_set -= block->chunks[i].bytes;
    blocks->bytes_on[block->card] -= block->end - block->start;
    free(block);
}

static void learn(struct blocks *blocks, enum knowledge knowledge)
{
    if (blocks->knowledge < knowledge)
        blocks->knowledge = knowledge;
}

void blocks_add_part(struct blocks *blocks, uintptr_t start, size_t bytes)
{
    const struct managed_block *block = blocks_find(blocks, start);
    if (!block)
        return;
    uintptr_t end = end_within(block, start, bytes);
    remove_parts(blocks, start, end);
    if (range_map_insert(&blocks->parts, (struct range){start, end, 0}))
        learn(blocks, KNOWS_SUBALLOCATIONS);
}

void blocks_remove_part(struct blocks *blocks, uintptr_t start)
{
    remove_parts(blocks, start, start + 1);
}

size_t blocks_chunks(const struct blocks *blocks, struct span span, struct chunk **first)
{
    struct managed_block *block = blocks_find(blocks, span.start);
    if (!block)
        return 0;
    size_t index = chunk_index(block, span.start);
    *first = &block->chunks[index];
    return chunk_index(block, end_within(block, span.start, span.end - span.start) - 1) - index + 1;
}

double blocks_default_percent(const struct blocks *blocks)
{
    static const double percent[] = {
        [KNOWS_ALLOCATIONS] = 60, [KNOWS_SUBALLOCATIONS] = 80, [KNOWS_OPERANDS] = 100};
    return percent[blocks->knowledge];
}

void footprint_begin(struct footprint *footprint, struct blocks *blocks)
{
    footprint->blocks = blocks;
    footprint->block_count = footprint->span_count = footprint->stated_count = 0;
    blocks->footprints++;
}

static void add_span(struct footprint *footprint, struct managed_block *block, uintptr_t start, uintptr_t end)
{
    const struct chunk *last = &block->chunks[chunk_index(block, end - 1)];
    struct span span = {block->chunks[chunk_index(block, start)].start, last->start + last->bytes};
    if (block->footprint == footprint->blocks->footprints) {
        for (size_t i = footprint->span_count; i-- > 0;)
            if (footprint->spans[i].start <= span.start && span.end <= footprint->spans[i].end)
                return;
    } else {
        block->footprint = footprint->blocks->footprints;
        footprint->block_count++;
    }
    if (footprint->span_count < MAX_SPANS)
        footprint->spans[footprint->span_count++] = span;
}

void footprint_add_extent(struct footprint *footprint, uintptr_t start, size_t bytes)
{
    struct managed_block *block = blocks_find(footprint->blocks, start);
    if (!block || bytes == 0)
        return;
    add_span(footprint, block, start, end_within(block, start, bytes));
    footprint->stated_count = footprint->span_count;
    learn(footprint->blocks, KNOWS_OPERANDS);
}

static void add_pointer(struct footprint *footprint, uintptr_t pointer)
{
    struct managed_block *block = blocks_find(footprint->blocks, pointer);
    if (!block)
        return;
    for (size_t i = 0; i < footprint->stated_count; i++)
        if (footprint->spans[i].start <= pointer && pointer < footprint->spans[i].end)
            return;
    struct range part;
    if (range_map_find(&footprint->blocks->parts, pointer, &part))
        add_span(footprint, block, part.start, part.end);
    else if (block->end - block->start <= block->reach)
        add_span(footprint, block, block->start, block->end);
    else
        add_span(footprint, block, pointer, end_within(block, pointer, block->reach));
}

void footprint_add_argument(struct footprint *footprint, const void *data, size_t bytes, size_t offset)
{
    uintptr_t word;
    for (size_t at = -offset % sizeof word; at + sizeof word <= bytes; at += sizeof word) {
        memcpy(&word, (const char *)data + at, sizeof word);
        if (range_map_may_hold(&footprint->blocks->allocations, word))
            add_pointer(footprint, word);
    }
}
