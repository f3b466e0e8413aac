/* Reading a LAPACK call's arguments. */
#pragma once

#include "dispatch/lapack/problem.h"
#include "interpose/entry/arguments.h"

/* Where a real routine's arguments are, counted from 1 as LAPACK's documentation does; 0 for those that it
 * lacks. A matrix is followed by its leading dimension, and `work` by its length. */
struct signature {
    enum lapack_routine routine;
    uint8_t job, right_job, uplo, trans, diag;
    uint8_t m, n, k;
    uint8_t a, b, left, right, vector, work, info;
    uint8_t complex_extra; /* arguments that the complex routine has between lwork and info */
};

/* Those that only syevr has. */
enum { SYEVR_RANGE = 2, SYEVR_FIRST = 9, SYEVR_LAST = 10, SYEVR_FOUND = 12, SYEVR_SUPPORT = 16 };

struct lapack_symbol {
    const struct signature *signature;
    enum element element;
};

struct lapack_call {
    const struct binding *binding;
    const struct arguments *arguments;
    const struct signature *signature;
    int count; /* of arguments; the last is info */
    struct problem problem;
};

static inline void *pointer_at(const struct lapack_call *call, int position)
{
    return position ? argument_pointer(call->arguments, position - 1) : NULL;
}

static inline int64_t number_at(const struct lapack_call *call, int position)
{
    return position ? integer_at(pointer_at(call, position), call->binding->width) : 0;
}

/* Fills in the problem. False for a call that is invalid or has options that only the real routine knows. */
bool lapack_decode(struct lapack_call *call);

/* False for a workspace query, and for a workspace that the real routine might refuse. */
bool lapack_workspace_suffices(const struct lapack_call *call);

/* Has the real routine store the best lengths at the start of the workspaces. */
void lapack_workspace_query(const struct lapack_call *call);

/* A call_handler, for after the size test. */
bool lapack_handle(const struct binding *binding, struct arguments *arguments);
