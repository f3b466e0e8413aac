/* A long first call begins on the CPU, to see whether starting the GPU really pays. */
#pragma once

#include "dispatch/level3/cpu_blas.h"
#include "dispatch/route/route.h"

/* As in struct operation_kind. */
enum head_start head_start(struct call *call, struct operation *operation, const struct machine *machine,
                           struct cpu_blas *cpu);
