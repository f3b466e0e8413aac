/* The recent launches, and the period with which they repeat. All zeros is an empty sequence. */
#pragma once

#include "devmem/managed/blocks.h"

enum { SEQUENCE_STEPS = 1 << 15, SEQUENCE_SPANS = 1 << 18 };

struct launch_record {
    uint64_t signature; /* of the kernel and its spans */
    uint64_t same_as;   /* the previous launch in the same slot of latest_with, or 0 */
    uint64_t first_span;
    size_t span_count;
};

struct sequence {
    uint64_t now;    /* the latest launch; they count from 1 */
    uint64_t period; /* 0: no guess */
    uint64_t streak; /* launches in a row that agree with the period */
    uint64_t predictions, hits;
    uint64_t spans_stored;
    uint64_t latest_with[SEQUENCE_STEPS]; /* by the signatures of a launch and the few before it */
    struct launch_record steps[SEQUENCE_STEPS];
    struct span spans[SEQUENCE_SPANS];
};

void sequence_append(struct sequence *sequence, uintptr_t kernel, const struct span *spans, size_t count);

/* False in the initial state, and again after a mismatch until a period has proved itself. */
bool sequence_is_predicting(const struct sequence *sequence);

/* The spans of launch now + distance, and their number. The distance is at most the period. */
size_t sequence_foresee(const struct sequence *sequence, uint64_t distance, const struct span **spans);
