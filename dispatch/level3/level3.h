/* Where a level-3 call enters from the shim. */
#pragma once

#include "dispatch/level3/cpu_blas.h"
#include "dispatch/route/route.h"

struct level3_operation {
    struct operation operation;
    const struct call *original;
    struct call call; /* what is still to be computed */
    struct cpu_blas *real;
    struct cpu_blas parts;                      /* `real`, for use in the middle of route() */
    struct placement located[OPERAND_COUNT];    /* where the program has them */
    struct placement placements[OPERAND_COUNT]; /* what the plan is made for */
    struct shared_plan *shared;
    bool shrunk;
};

extern const struct operation_kind level3_kind;

struct level3_operation level3_operation(const struct call *call, struct cpu_blas *cpu);

/* The CPU's time for calls that take it `alone`, while the operation's other callers compute too. */
double crowded_seconds(const struct operation *operation, const struct host_model *host,
                       const struct call *calls, int32_t count, double alone);

/* route() for a valid call, possibly an empty one. */
void dispatch_level3(const struct call *call, struct cpu_blas *cpu);

/* Takes the products of a batch to lie one after the other, as a tensor's do. */
void note_operands(struct operation *operation, const struct call *first, int32_t count);
