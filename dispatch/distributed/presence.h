/* Which ranks of this node have ULMS. One that lacks it would never answer a message, so each that has it
 * holds a name in the kernel, which the others can look up. Nothing is ever sent to that name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Equal for the ranks of one job on one node. */
uint64_t presence_node(void);

/* Only the first call counts. It takes no name if the launcher's jobs cannot be told apart. */
void presence_announce(int world_rank);

/* Ranks either see each other or do not, so if one sees all of a grid, all do. */
bool presence_is_seen(int world_rank);
