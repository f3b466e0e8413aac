/* The library that the caller would have reached without us. */
#pragma once

#include "devmem/copy/loan.h"
#include "devmem/types/call.h"

/* Neither entry may come back into dispatch_level3, and both run on the calling thread only. */
struct cpu_blas {
    const void *identity; /* equal for calls that reach the same library */
    /* Makes the program's call, unchanged. */
    void (*forward)(struct cpu_blas *cpu);
    /* Computes a part: a call of the same element type, and of the same family or gemm. */
    void (*compute)(struct cpu_blas *cpu, const struct call *part);
    struct thread_source threads;
};
