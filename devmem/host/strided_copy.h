/* Programs such as NumPy transpose a matrix with one strided ?copy for each column, which keeps one core
 * waiting for memory. Runs of such calls are spread over several threads. */
#pragma once

#include "devmem/host/copy_team.h"

/* A macro, for the entry code. Shorter copies are over before another core could help. */
#define SHORTEST_SPREAD_COPY 1500

extern _Atomic bool strided_copies_tuned;

/* `threads` counts the caller. */
void strided_copies_begin(int threads);

/* Whether this thread has just made a run of them. */
bool strided_copies_are_recent(void);

/* A call as the BLAS takes it: a vector with a negative step is given by its last element. False if
 * nothing was done. Leaves errno and the floating-point flags alone. */
bool strided_copy_spread(int64_t count, const void *from, int64_t from_step, void *to, int64_t to_step,
                         enum element element);
