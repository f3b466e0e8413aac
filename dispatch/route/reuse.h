/* A call's inputs that may have, or may earn, a copy on the GPU. */
#pragma once

#include "devmem/copy/block.h"
#include "perfdb/model/machine.h"

/* A smaller matrix lies in the CPU's caches, and is read from there before a GPU can answer. */
enum { SMALLEST_KEPT_BYTES = 16 << 20, REUSABLE_INPUTS = 2 };

struct reusable {
    struct block block; /* set by screen, for a host matrix that the call only reads; else empty */

    /* For the kind to read. The call is planned as if the matrix were on the first GPU. That is a fact about
     * the operand alone: the call may still go to the CPU. */
    bool on_card;
    const char *why_not;

    /* Set by the job; see dispatch/execute/resident.h. */
    struct resident *copy;
    struct matrix device;
    const char *mishap; /* why there is no copy after all */
    bool uploaded;
    double upload_seconds; /* with protecting its pages */

    /* route()'s own. */
    struct block whole; /* of which it is a part, if that has a copy */
    bool due;           /* it has none, but has earned one */
    bool earning;
};

struct reuse {
    struct reusable inputs[REUSABLE_INPUTS];

    /* Set by the job. */
    unsigned specials; /* enum special, of the copies */
    double bytes_up;
    char error[160]; /* if the device failed */

    /* route()'s own. */
    bool considered;
    double seconds_if_kept;
};

extern const char matrix_changed[];

static inline bool reuse_has_copies(const struct reuse *reuse)
{
    return reuse->inputs[0].on_card || reuse->inputs[1].on_card;
}

static inline double block_bytes(const struct block *block)
{
    return (double)block->region.rows * (double)block->region.cols * (double)element_size(block->element);
}

/* Whether anything is kept at all, by the settings. */
bool reuse_is_on(void);

/* A copy was stale although it had been vouched for. Warns once. */
void reuse_turn_off(bool promised);

/* The rest is for route(). */
struct operation;

/* Before the decision: finds the inputs' copies, and which inputs have earned one. Returns why a kind that
 * needs a copy is not worth judging, or NULL. */
const char *reuse_consider(struct operation *operation, const struct machine *machine);

/* After run_on_gpus. True if a copy was not to be had, and the call is to be judged again without any. */
bool reuse_conclude(struct operation *operation, const struct machine *machine, bool computed);

/* In place of a job and reuse_conclude, in a rehearsal. Returns the time that uploading copies would take. */
double reuse_rehearse(struct operation *operation, const struct machine *machine);

/* Once the side is settled: credits each input with what a copy would have gained. */
void reuse_note_missed_gain(const struct operation *operation);
