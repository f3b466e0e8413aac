/* New blocks get huge pages once the program is seen to fill them. One that is touched here and there
 * would otherwise take up to 512 times the memory. For one thread at a time; times are nanoseconds. */
#pragma once

#include "dispatch/host/pages.h"

#include <stdint.h>

void fresh_blocks_add(struct mapped_block block, int64_t now);
void fresh_blocks_forget(const void *start);

/* Returns how soon to look again, or INT64_MAX. */
int64_t fresh_blocks_tend(int64_t now);
