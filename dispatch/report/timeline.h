/* How long at least one call was under way, however calls overlap or nest. Like the tally that holds it, a
 * timeline starts zeroed and can be shared between processes. Times are in nanoseconds. */
#pragma once

#include <stdint.h>

/* A moment at which calls of several kinds were under way counts for the first. */
enum activity { ACTIVITY_GPU, ACTIVITY_CPU, ACTIVITY_FORWARDED, ACTIVITY_COUNT };

enum { TIMELINE_SPANS = 256 };

struct span {
    int64_t begin, end, busy; /* less than its length once it has merged with others */
};

/* Disjoint spans in order. A call is only heard of when it ends, and then replaces those that it covers. */
struct busy_time {
    _Atomic int64_t total;
    unsigned count;
    struct span spans[TIMELINE_SPANS];
};

struct timeline {
    _Atomic int64_t locked_at, began;
    struct busy_time up_to[ACTIVITY_COUNT]; /* each of its own activity and those before it */
};

int64_t timeline_now(void);

/* Forgets everything, and counts from this moment. */
void timeline_restart(struct timeline *timeline, int64_t moment);

/* `end` is about now. */
void timeline_add(struct timeline *timeline, enum activity activity, int64_t begin, int64_t end);

int64_t timeline_busy(const struct timeline *timeline, enum activity activity);
