/* Where a batch of gemm calls enters from the shim. */
#pragma once

#include "dispatch/level3/cpu_blas.h"

typedef void product_visitor(void *context, const struct call *product);

/* The program's call, whose products are all valid. */
struct batched_call {
    struct cpu_blas real; /* `forward` computes the whole batch */
    const char *routine;  /* plain lower-case name, in static storage */
    int64_t count;
    uint64_t multiplications; /* of an average product */
    void (*visit)(const struct batched_call *call, product_visitor *visitor, void *context); /* in order */
};

/* route() for a batch of at least one product. */
void dispatch_batch(struct batched_call *call);
