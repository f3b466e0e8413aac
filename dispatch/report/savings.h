/* What the time that threads or processes save adds up to. One that begins after another has ended adds to
 * its saving. Of those that work side by side, the run saves only what the best one does. A total starts
 * zeroed and can be shared between processes. Times are in nanoseconds. */
#pragma once

#include <stdint.h>

struct savings {
    _Atomic int64_t total, changed_at;
    _Atomic int best; /* the id of the saver whose total it is */
};

/* A thread or a process. */
struct saver {
    int id; /* 0 until it has joined */
    int64_t joined_at;
    _Atomic int64_t total; /* with what was saved before then */
};

/* Before its first call. */
void savings_join(const struct savings *savings, struct saver *saver, int id);

/* The time is negative for a loss. Returns what the total has gained by it. */
int64_t savings_add(struct savings *savings, struct saver *saver, int64_t time);
