/* A gathered call is an ordinary operation on the leader, but for the real routine: that is ScaLAPACK's, so
 * whatever the GPUs leave undone counts as a refusal of the whole. */
#pragma once

#include "dispatch/distributed/request.h"
#include "dispatch/lapack/lapack.h"
#include "dispatch/level3/level3.h"

struct local_call {
    union {
        struct operation operation;
        struct level3_operation product;
        struct lapack_call solver;
    };
    const struct operation_kind *kind; /* the ordinary one */
    const struct distributed_request *request;
    struct call call;
    struct cpu_blas no_cpu;
    bool unfinished;
    int32_t found, info;
};

/* Has no routine, so that no call is split into pieces, some of which the CPU would compute. */
extern const struct cpu_library no_cpu_library;

/* Enough for the kind's functions, all but screen and the two that run it. */
void local_begin(struct local_call *local, const struct distributed_request *request, const void *library);

void predict_local(struct local_call *local, const struct machine *machine, struct prediction *prediction);

/* On the gathered operands. NULL if the stage holds the results; else why not. */
const char *local_run(struct local_call *local, char *stage, const struct machine *machine);
