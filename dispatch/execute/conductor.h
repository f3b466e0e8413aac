/* One thread makes all of a graph's device calls. They cost it a few microseconds each; from many threads
 * they cost several times that, and still run one at a time. */
#pragma once

#include "dispatch/execute/run.h"

/* Returns once every node is given to its device and every transfer is done, or the run has failed and
 * no thread is copying. */
void conduct(struct run *run, int threads);
