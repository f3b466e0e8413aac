/* Where ScaLAPACK's calls enter from the shim. A rank that sends what another does not expect hangs the job.
 * So whether ranks meet depends only on what they agreed when the grid was made and on a call's global
 * arguments; all that one rank alone knows goes into a vote, or into the leader's orders. */
#pragma once

#include "dispatch/distributed/messages.h"
#include "dispatch/distributed/request.h"

/* The request has its signature, its arguments and the real routine. Answers and reports the call; or else
 * returns false, with nothing done, and the real routine is to have it. */
bool dispatch_distributed(struct distributed_request *request, const struct message_library *library);

/* Has `make` call the real routine that makes a grid, and enrols the ranks of the context that it stores.
 * False, with nothing done, if the grid is another routine's own. */
bool dispatch_new_grid(const struct message_library *library, void (*make)(void *call), void *call,
                       const int32_t *context);

/* What pilaenv_ is to answer on this thread; 0 to leave that to the real routine. */
int32_t distributed_panel_width(void);
