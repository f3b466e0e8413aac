/* Where a LAPACK call enters from the shim. */
#pragma once

#include "dispatch/lapack/split/run.h"

struct lapack_call {
    struct operation operation; /* its threads are set beforehand */
    struct problem problem;     /* its routine, element, width and tuned_library are set beforehand */
    void *arguments[MOST_ARGUMENTS];
    void *real;                /* the routine that the program would have reached */
    const void *library;       /* equal for routines of the same one */
    struct cpu_library pieces; /* the same library, for the pieces of a split call */

    /* dispatch_lapack's own. */
    const char *refusal;
    bool quick_way, careful_way;
    struct split_plan split; /* planned if the call is to be split, rather than run on one card */
};

extern const struct operation_kind lapack_kind;

/* Answers the call on whichever side is best, and reports it. False, with nothing done, for a workspace query
 * and for a call that may be invalid: those are for the real routine. */
bool dispatch_lapack(struct lapack_call *call);

/* What route() is told of a problem. `memory` is what the first GPU may use; the others may use the same
 * share of theirs. Sets `split`, and which of the recipe's ways are worth trying. */
struct prediction predict_lapack(struct lapack_call *call, const struct machine *machine, size_t memory,
                                 bool forced);

/* The same, given the whole budget. */
struct prediction predict_within(struct lapack_call *call, const struct machine *machine,
                                 const struct budget *budget);
