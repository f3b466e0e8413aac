/* Memory that is resident only because of us: freed blocks that wait for their next use, and the stretches of
 * reused ones that the program has not yet written. It may add next to nothing to the process's peak. For one
 * thread at a time; times are nanoseconds. */
#pragma once

#include "devmem/host/pages.h"

enum { SLACK_SHARE = 32 }; /* the peak, and a block for a request, may be larger by this fraction */

/* Any thread may read this. */
extern _Atomic int kept_count __attribute__((visibility("hidden")));

/* For a freed block. False if it is not worth keeping, or may not be kept. */
bool kept_blocks_add(struct mapped_block block, int64_t now);

/* A block for this request, or NULL. */
void *kept_blocks_take(size_t bytes, size_t alignment, int64_t now);

/* Gives back as much as it takes for the process to grow by this much. */
void kept_blocks_make_room(size_t bytes);

/* Gives back what there is of this block, or with NULL of every one. */
void kept_blocks_give_back(const void *start);

/* Returns how soon to look again, or INT64_MAX. */
int64_t kept_blocks_tend(int64_t now);
