/* One ScaLAPACK call, as a rank sees it. */
#pragma once

#include "dispatch/distributed/layout.h"
#include "dispatch/distributed/signature.h"
#include "dispatch/lapack/job/problem.h"

enum { PART_COUNT = ARG_values + 1 };

/* Of a matrix. Keeps every count of bytes far from overflowing. */
#define MOST_ELEMENTS (INT64_C(1) << 40)

struct distributed_request {
    const struct distributed_signature *signature;
    void *arguments[MOST_DISTRIBUTED_ARGUMENTS];
    void *real; /* the routine that the program would have reached */

    /* The call on one rank, without data: one of these two. */
    struct call product;
    struct problem problem;

    struct part parts[PART_COUNT]; /* by role; zeroed if absent */
    size_t stage_bytes;
    bool fits_local_arrays; /* on this rank; the rest holds for all or none */
};

/* NULL if the routine has no such argument. */
static inline void *request_argument(const struct distributed_request *request, enum argument_role role)
{
    const struct argument_place *place = &request->signature->places[role];
    return place->present ? request->arguments[place->index] : NULL;
}

static inline int32_t request_integer(const struct distributed_request *request, enum argument_role role)
{
    const int32_t *integer = request_argument(request, role);
    return integer ? *integer : 0;
}

/* Reads the options and sizes. False for a workspace query, and for a call that is empty or invalid. */
bool request_decode(struct distributed_request *request);

/* Sets the parts' extents and their places in the stage, which need only those. */
void request_shape_parts(struct distributed_request *request);

int32_t request_context(const struct distributed_request *request);

/* Reads the descriptors, for a grid of this shape. False if the real routine may reject them, or if a matrix
 * is replicated. */
bool request_locate_parts(struct distributed_request *request, struct coordinates shape,
                          struct coordinates rank);

/* Whether a product lies within one row or column of the grid. PBLAS then needs no other rank, and would not
 * notice one that left the call out. */
bool request_is_confined(const struct distributed_request *request);

/* As in struct operation. */
double request_multiplications(const struct distributed_request *request);

/* Whether no grid could gain by gathering it. */
bool request_is_small(const struct distributed_request *request);

/* Equal on ranks that were given the same call. */
uint64_t request_fingerprint(const struct distributed_request *request);

/* For the log. */
void request_describe(const struct distributed_request *request, char *text, size_t size);

/* Calls the real routine with these arguments. */
void request_call_real(const struct distributed_request *request, void *const *arguments);
