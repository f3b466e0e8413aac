/* A large call that finds the GPU cold: the CPU works on it, a slice at a time, until the GPU is ready. */
#pragma once

#include "dispatch/level3/cpu_blas.h"
#include "dispatch/route/route.h"

/* Shrinks the call to what is left. */
enum head_start head_start(struct call *call, struct operation *operation, const struct machine *machine,
                           struct cpu_blas *cpu);
