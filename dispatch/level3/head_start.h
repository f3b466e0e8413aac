/* A large call that finds the GPU cold: the CPU works on it, a slab at a time, until the GPU is ready. */
#pragma once

#include "dispatch/level3/choice.h"
#include "dispatch/level3/level3.h"

/* Shrinks the call to what is left. False if the CPU has done it all. */
bool head_start(struct call *call, const struct choice *choice, const struct machine *machine,
                struct cpu_blas *cpu);
