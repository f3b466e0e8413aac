#include "dispatch/execute/resident.h"

#include "devmem/process/threads.h"
#include "devmem/resident/copies.h"
#include "dispatch/execute/move.h"
#include "dispatch/route/gpus.h"

#include <stdio.h>

static const char device_failed[] = "the GPU failed";

static void upload(struct engine *engine, const struct host_model *host, struct reuse *reuse,
                   struct reusable *input)
{
    /* The job needs some room of its own. */
    const double largest_share = 0.9;
    if (block_bytes(&input->block) > largest_share * (double)memory_budget(engine, 0)) {
        input->mishap = "the GPU has too little free memory to keep the matrix";
        return;
    }
    double start = clock_seconds();
    struct resident *copy = resident_create(engine, &input->block, watching_allocations, &input->mishap);
    if (!copy)
        return;
    struct move move = {MOVE_UP, 0, input->block, copy->device};
    move.block.mask = MASK_FULL;
    struct move_result moved = {0};
    input->uploaded = move_all(engine, host, &move, 1, &moved);
    input->upload_seconds = clock_seconds() - start;
    reuse->bytes_up += moved.bytes_up;
    copy->specials = moved.inputs_held;
    if (input->uploaded) {
        input->copy = copy;
        return;
    }
    snprintf(reuse->error, sizeof reuse->error, "%s", moved.error);
    input->mishap = device_failed;
    resident_drop(engine, copy);
}

bool copies_fetch(struct engine *engine, const struct host_model *host, struct reuse *reuse)
{
    struct reusable *inputs = reuse->inputs, *end = inputs + REUSABLE_INPUTS;
    /* First, so that an upload evicts none of them. */
    for (struct reusable *input = inputs; input < end; input++)
        input->copy = input->on_card ? resident_hold(&input->block) : NULL;
    for (struct reusable *input = inputs; input < end; input++) {
        if (!input->on_card)
            continue;
        if (!(input->copy = resident_hold(&input->block)) && input->due)
            upload(engine, host, reuse, input);
        if (!input->copy) {
            input->mishap = input->mishap ? input->mishap : "the matrix's copy has just been evicted";
            return false;
        }
        input->device = resident_part(input->copy, &input->block);
        reuse->specials |= input->copy->specials;
    }
    return true;
}

bool copies_prove(struct engine *engine, struct reuse *reuse)
{
    for (struct reusable *input = reuse->inputs; input < reuse->inputs + REUSABLE_INPUTS; input++) {
        enum proof proof = input->copy ? resident_prove(engine, input->copy, &input->block) : PROOF_CLEAN;
        if (proof == PROOF_CLEAN)
            continue;
        if (proof == PROOF_FAILED)
            snprintf(reuse->error, sizeof reuse->error, "%s", engine->table->error_text());
        if (proof == PROOF_BELIED)
            reuse_turn_off(input->copy->promise != 0);
        input->mishap = proof == PROOF_FAILED ? device_failed : matrix_changed;
        queue_drain(&engine->gpus[0].queues[QUEUE_COMPUTE]);
        resident_drop(engine, input->copy);
        return false;
    }
    return true;
}
