/* Freed blocks that wait for their next use, as long as they add next to nothing to the process's peak of
 * resident memory. For one thread at a time; times are nanoseconds. */
#pragma once

#include "dispatch/host/pages.h"

#include <stdint.h>

/* Any thread may read this. A block counts until it is unmapped. */
extern _Atomic size_t kept_bytes __attribute__((visibility("hidden")));

/* False if the block is not worth keeping, or may not be kept. */
bool kept_blocks_add(struct mapped_block block, int64_t now);

/* A block for this request. Or NULL, and then room has been made for a new one. */
void *kept_blocks_take(size_t bytes, size_t alignment, int64_t now);

void kept_blocks_release(void);

/* Returns how soon to look again, or INT64_MAX. */
int64_t kept_blocks_tend(int64_t now);
