/* The leader decides, and tells the other ranks. They are told to GATHER at most once, and then either to
 * SCATTER or to call the REAL routine. */
#pragma once

#include "dispatch/distributed/transfer.h"

struct order {
    enum { ORDER_REAL, ORDER_GATHER, ORDER_SCATTER } step;
    int32_t found;
    struct stage_ticket ticket;
    char reason[96];
    double rehearsed_seconds; /* as in struct operation */
};

/* The leader's side of a call. Leaves the caller's state as route() does. */
void lead_call(const struct distributed_request *request, struct process_grid *grid);

/* For all ranks together, before an ordered call of the real routine: agrees on the width of its panels. */
void agree_on_panels(const struct distributed_request *request, const struct process_grid *grid);
