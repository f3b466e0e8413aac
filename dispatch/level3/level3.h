/* Where a level-3 call enters from the shim. */
#pragma once

#include "devmem/types/call.h"

/* The library that the caller would have reached without us. Neither entry may come back into
 * dispatch_level3, and both run on the calling thread only. */
struct cpu_blas {
    const void *identity; /* equal for calls that reach the same library */
    /* Makes the program's call, unchanged. */
    void (*forward)(struct cpu_blas *cpu);
    /* Computes a part: a call of the same element type, and of the same family or gemm. */
    void (*compute)(struct cpu_blas *cpu, const struct call *part);
};

/* Computes a valid call, possibly an empty one, on whichever route is best, and reports it. Keeps errno
 * and the floating-point environment as the real routine would. */
void dispatch_level3(const struct call *call, struct cpu_blas *cpu);
