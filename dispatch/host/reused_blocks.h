/* A reused block is resident before the program touches it, as a new one would not be. Until then it can
 * still lose its pages. For one thread at a time; times are nanoseconds. */
#pragma once

#include "dispatch/host/pages.h"

#include <stdint.h>

/* `marked` is the block as it was offered back, and `bytes` what is left of it. */
void reused_blocks_add(struct mapped_block marked, size_t bytes, int64_t now);
void reused_blocks_forget(const void *start);

/* The size of those that are still untouched. */
size_t reused_blocks_idle_bytes(void);

/* Takes the pages of the oldest such block, if it was reused by this time. False if none was. */
bool reused_blocks_evict(int64_t latest);
