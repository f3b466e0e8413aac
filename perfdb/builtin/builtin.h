/* The built-in profile: what hardware with given properties usually achieves. */
#pragma once

#include "perfdb/host/cpu.h"
#include "perfdb/model/machine.h"

enum { DEFAULT_COPY_THREADS = 16, LARGEST_PIECE_BYTES = 8 << 20 };

/* Fills the whole machine, for a process that computes on `cores` and copies on `copy_threads`. The host
 * of simulated GPUs feeds them as a server built for that many would, however few cores are really there. */
void machine_builtin(struct machine *machine, const struct cpu_properties *cpu, int cores, int copy_threads,
                     const struct device_properties *gpus, int gpu_count);

/* A current data-centre GPU: the stand-in until the driver tells what is there. */
struct device_properties typical_gpu(int card);
