/* The memory in which a leader's matrices are gathered. The ranks of its node map it, and copy their own
 * parts side by side. It is kept between calls, since fresh pages cost several times as much as the copy. */
#pragma once

#include "dispatch/distributed/held_file.h"

#include <stddef.h>

/* What a rank needs to find the stage. Pages from `filled` on have yet to be made. */
struct stage_ticket {
    int64_t process;
    struct held_file file;
    uint64_t bytes, filled;
};

/* On the leader. NULL, and then the stage is this thread's until stage_leave; or else why not. */
const char *stage_enter(size_t bytes, struct stage_ticket *ticket);

/* `filled` as in the ticket. After a few idle seconds the memory is given back. */
void stage_leave(size_t filled);

/* One rank's mapping. Starts zeroed. */
struct stage_view {
    char *memory;
    size_t bytes;
    uint64_t inode;
};

/* False if the stage is out of this rank's reach. */
bool stage_map(struct stage_view *view, const struct stage_ticket *ticket);

void stage_unmap(struct stage_view *view);

/* Makes one of `shares` parts of the pages that are lacking. False without memory. */
bool stage_fill(const struct stage_view *view, const struct stage_ticket *ticket, int share, int shares);
