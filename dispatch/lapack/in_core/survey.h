/* Measures the rows and columns of one of the program's matrices, on the host's threads. */
#pragma once

#include "devmem/copy/thread_pool.h"
#include "dispatch/lapack/job/job.h"

/* Elements outside the block's mask count as zero. A NaN shows in sums, but not in largest elements. */
void survey_block(struct lapack_job *job, struct thread_pool *pool, int threads, const struct block *block,
                  struct line_sizes *sizes);
