#include "dispatch/level3/plan/batch.h"

#include "dispatch/graph/term.h"

#include <stdlib.h>

bool batch_create(struct batch *batch, int32_t capacity)
{
    *batch = (struct batch){.products = malloc(((size_t)capacity + 1) * sizeof *batch->products),
                            .sources = malloc(((size_t)capacity + 1) * sizeof *batch->sources)};
    return batch->products && batch->sources;
}

void batch_add(struct batch *batch, const struct call *product)
{
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        batch->sources[batch->count][operand] = batch->count;
    batch->products[batch->count++] = *product;
}

void batch_free(struct batch *batch)
{
    free(batch->products);
    free(batch->sources);
    *batch = (struct batch){0};
}

struct use {
    struct block block;
    enum operand operand;
    int32_t product;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* By address, with the uses of one matrix as one operand side by side. */
static int compare_uses(const void *first, const void *second)
{
    const struct use *a = first, *b = second;
    return COMPARE((uintptr_t)a->block.matrix.data, (uintptr_t)b->block.matrix.data)
               ?: COMPARE(a->block.matrix.ld, b->block.matrix.ld)
               ?: COMPARE(a->block.region.rows, b->block.region.rows)
               ?: COMPARE(a->block.region.cols, b->block.region.cols)
               ?: COMPARE(a->operand, b->operand) ?: COMPARE(a->product, b->product);
}

static size_t list_uses(const struct batch *batch, struct use *uses)
{
    size_t count = 0;
    for (int32_t i = 0; i < batch->count; i++) {
        const struct call *call = &batch->products[i];
        for (enum operand operand = call->k ? OPERAND_A : OPERAND_C; operand < OPERAND_COUNT; operand++)
            uses[count++] = (struct use){
                {call->operands[operand], call->element, call_extent(call, operand), MASK_FULL}, operand, i};
    }
    qsort(uses, count, sizeof *uses, compare_uses);
    return count;
}

/* Keeps only the first use of each input. Returns how many uses are left. */
static size_t merge_shared(struct batch *batch, struct use *uses, size_t count)
{
    size_t kept = 0;
    for (const struct use *use = uses; use < uses + count; use++) {
        const struct use *last = kept ? &uses[kept - 1] : NULL;
        if (last && use->operand != OPERAND_C && use->operand == last->operand &&
            share_operand(&batch->products[last->product], &batch->products[use->product], use->operand))
            batch->sources[use->product][use->operand] = last->product;
        else
            uses[kept++] = *use;
    }
    return kept;
}

static const char *find_overlap(const struct use *uses, size_t count)
{
    for (const struct use *low = uses; low < uses + count; low++) {
        const struct block *block = &low->block;
        uintptr_t end =
            (uintptr_t)block->matrix.data + matrix_span_bytes(block->matrix, block->element, block->region);
        for (const struct use *high = low + 1;
             high < uses + count && (uintptr_t)high->block.matrix.data < end; high++) {
            int outputs = (low->operand == OPERAND_C) + (high->operand == OPERAND_C);
            if (outputs && blocks_overlap(block, &high->block))
                return outputs == 2 ? "two outputs overlap" : "the output overlaps an input";
        }
    }
    return NULL;
}

const char *batch_survey(struct batch *batch)
{
    struct use *uses = malloc(((size_t)batch->count * OPERAND_COUNT + 1) * sizeof *uses);
    if (!uses)
        return "out of host memory";
    const char *overlap = find_overlap(uses, merge_shared(batch, uses, list_uses(batch, uses)));
    free(uses);
    return overlap;
}
