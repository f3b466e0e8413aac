/* Predicted times of a distributed call. Pure. */
#pragma once

#include "dispatch/distributed/request.h"
#include "dispatch/route/route.h"

struct spread {
    struct coordinates shape; /* of the grid */
    int near_ranks;           /* those on the leader's node */
};

/* Turns the prediction of the local call, on a machine with the cores of the near ranks, into that of
 * gathering it against that of the real routine, which for a product on several nodes may use their GPUs. */
void predict_gathering(const struct distributed_request *request, struct spread spread,
                       const struct machine *machine, struct prediction *prediction);

/* How wide PBLAS's panels should be for a product that is not gathered; 0 to leave them as they are. */
int32_t panel_width(const struct distributed_request *request, struct coordinates shape);

/* At most what a rank needs for panels of that width. */
size_t panel_bytes(const struct distributed_request *request, struct coordinates shape);
