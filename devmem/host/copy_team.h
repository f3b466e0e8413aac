/* Threads that share copies of a few microseconds each, too short for the engine's pool with its system
 * calls. They poll between copies and sleep soon after the last. For one caller at a time. */
#pragma once

#include "devmem/types/call.h"

#include <stdatomic.h>

enum { CACHE_LINE = 64 };

struct strided_copy {
    char *from, *to;                /* the first elements */
    int64_t from_stride, to_stride; /* bytes */
    int64_t count, size;
};

/* Starts threads if need be. Returns into how many parts, at most those wanted, a copy may be cut. */
int copy_team_gather(int wanted);

/* Offers the other parts and copies the first. */
void copy_team_start(const struct strided_copy *copy, int parts);

/* Copies the parts that nobody has taken, and waits for the rest. */
void copy_team_finish(void);

/* Instead, at any point: only waits. Nothing is written afterwards. */
void copy_team_abandon(void);
