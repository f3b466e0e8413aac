/* The shapes of call that have taken most time. Like the tally that holds it, a table starts zeroed and can
 * be shared between processes. */
#pragma once

#include "dispatch/report/report.h"

enum { REMEMBERED_CALL_SHAPES = 1024 };

struct shape_total {
    _Atomic uint64_t key;
    _Atomic int64_t calls, time; /* in nanoseconds, since it got its place */
    _Atomic int64_t hold;        /* its time, less that of the calls which have wanted its place */
    unsigned routine;            /* its index in the tally */
    struct call_shape shape;
};

struct shapes {
    struct shape_total totals[REMEMBERED_CALL_SHAPES];
};

void shapes_count(struct shapes *shapes, unsigned routine, const struct call_shape *shape, int64_t time);

void shapes_restart(struct shapes *shapes);

struct shape_words {
    char text[160];
};

/* The arguments that `ulms explain` takes for such a call, as in "dsyevd 3000 --job N". */
struct shape_words shape_words(const char *routine, const struct call_shape *shape);
