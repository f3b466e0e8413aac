/* The entries that cuda.h declares only for code built with a per-thread default stream. */
#pragma once

#include <cuda.h>

__typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;
__typeof__(cuEventRecord) cuEventRecord_ptsz;
__typeof__(cuStreamSynchronize) cuStreamSynchronize_ptsz;
