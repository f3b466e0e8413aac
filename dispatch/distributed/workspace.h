/* A GPU needs none of the caller's workspace, but a call with too little of it is still invalid. */
#pragma once

#include "devmem/types/scalar.h"
#include "dispatch/distributed/request.h"

enum { WORKSPACE_COUNT = 3 };

/* What a query leaves at the head of work, rwork and iwork. Some routines pass a few numbers through there.
 */
struct workspace_lengths {
    struct element_slot heads[WORKSPACE_COUNT][4];
};

/* For all ranks together, since the real routine is asked. False if this rank has too little. */
bool workspace_suffices(const struct distributed_request *request, struct workspace_lengths *lengths);

/* Leaves the lengths in the caller's workspaces, as the real routine does. */
void workspace_report(const struct distributed_request *request, const struct workspace_lengths *lengths);
