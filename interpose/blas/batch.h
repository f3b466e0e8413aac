/* ?gemm_batch and ?gemm_batch_strided, whose arguments are gemm's with arrays or strides added. */
#pragma once

#include "interpose/blas/level3.h"

struct batch_routine {
    struct level3_routine gemm;
    const char *name; /* plain and lower-case */
    bool strided;
};

/* Who computes a batch on the CPU. */
struct batch_provider {
    const struct binding *binding; /* of the batched routine, or of gemm where the caller has none */
    bool batched;
    enum width width; /* of the caller's integers */
};

/* Computes a call whose arguments are those that the caller passed. */
void batch_handle(const struct symbol *symbol, struct batch_provider provider,
                  const struct outgoing *arguments);
