/* Moving a call's operands between the ranks and the stage. All ranks of the grid call each function. */
#pragma once

#include "dispatch/distributed/grid.h"
#include "dispatch/distributed/workspace.h"

/* Starts zeroed but for the first two. */
struct transfer {
    const struct distributed_request *request;
    struct process_grid *grid;
    struct rank_set far; /* the ranks that cannot map the stage, and send messages instead */
    char *parcel;        /* for those messages */
    struct workspace_lengths lengths;
};

/* Nothing that follows can fail. NULL, or on every rank the same reason why the call cannot be gathered. */
const char *transfer_prepare(struct transfer *transfer, const struct stage_ticket *ticket);

/* Returns once the stage holds the inputs. They stay as they were. */
void transfer_gather(const struct transfer *transfer);

/* Writes all that the real routine would have, and returns once the stage is free. `found` counts the
 * eigenvalues of a routine that takes a range. */
void transfer_scatter(const struct transfer *transfer, int32_t found);

/* For any rank alone, however the call ends. */
void transfer_end(struct transfer *transfer);
