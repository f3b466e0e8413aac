/* A reused block is resident before the program touches it, as a new one would not be. Its idle stretches,
 * those not written since, can still lose their pages. For one thread at a time; times are nanoseconds. */
#pragma once

#include "dispatch/host/pages.h"

#include <stdint.h>

/* The block as it was offered back. */
void reused_blocks_add(struct mapped_block block, int64_t now);

/* For a block that is freed. */
void reused_blocks_forget(const void *start);

/* For one that stays in use, but out of sight: its idle stretches are evicted first. */
void reused_blocks_abandon(const void *start);

/* Finds out which stretches are still idle. The next two go by the last look. */
void reused_blocks_look(void);

size_t reused_blocks_idle_bytes(void);

/* Evicts one stretch of the oldest block, if that was reused by this time. False if none was. */
bool reused_blocks_evict(int64_t latest);
