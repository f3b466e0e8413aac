/* Clean copies of host matrices, on the first GPU. A copy holds its matrix's whole rectangle, whatever the
 * mask. Blocks begin at their matrices' first elements, and reasons are in static storage. */
#pragma once

#include "devmem/copy/block.h"
#include "devmem/engine/lease.h"
#include "devmem/resident/watch.h"

struct resident {
    struct lease lease;
    struct block host;
    struct matrix device;
    unsigned specials; /* the uploader's note of the infinities and NaNs in it */
    uint64_t promise;  /* 0: the watch vouches for it */
    struct watch watch;
    struct resident *next;
};

static inline struct byte_range range_of_block(const struct block *block)
{
    uintptr_t start = (uintptr_t)block->matrix.data;
    return (struct byte_range){start,
                               start + matrix_span_bytes(block->matrix, block->element, block->region)};
}

/* From any thread, as a hint: whether a copy holds this part, and of which matrix. */
bool resident_seems_to_hold(const struct block *part, struct block *whole);

/* The rest is for use in jobs. */

/* The copy that holds this part, now held by the job; or NULL. It may be stale. */
struct resident *resident_hold(const struct block *part);

/* After gpu_budget: a held copy, into which the matrix is yet to be uploaded. Or NULL, and why. */
struct resident *resident_create(struct engine *engine, const struct block *host, bool program_uses_cuda,
                                 const char **obstacle);

struct matrix resident_part(const struct resident *copy, const struct block *part);

enum proof {
    PROOF_CLEAN,
    PROOF_CHANGED,
    PROOF_BELIED, /* the watch or the promise vouches for the part, but a sample of it differs */
    PROOF_FAILED  /* the device did */
};

/* Uses the staging pool and the download queue, so kernels may run meanwhile. */
enum proof resident_prove(struct engine *engine, struct resident *copy, const struct block *part);

void resident_drop(struct engine *engine, struct resident *copy);
