/* The steps of the cold start. They run on the library's threads. */
#pragma once

#include "devmem/engine/engine.h"

enum { CAUSE_BYTES = 320 };

/* Opens the back end and the first GPU, and makes the staging pool and the thread pool. Stops early once the
 * engine is unavailable. False with the cause. */
bool bring_up_engine(struct engine *engine, const struct engine_options *options, char cause[CAUSE_BYTES]);

/* Opens one more GPU and joins it to its open peers. */
bool bring_up_gpu(struct engine *engine, int index);
