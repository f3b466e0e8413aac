/* The steps of the cold start. They run on the library's threads. */
#pragma once

#include "devmem/engine/resources.h"

enum { CAUSE_BYTES = 320 };

/* Whether the address space has room for a start. A thread that allocates leaves the C library with a heap
 * that cannot be unmapped, so one that is bound to fail must not begin. */
bool bring_up_has_room(char cause[CAUSE_BYTES]);

/* Opens the back end and the first GPU that will open, and makes the staging pool and the thread pool. Stops
 * early once it is no longer wanted. False with the cause, and then it has given back what it can. */
bool bring_up_engine(struct engine *engine, const struct engine_options *options, bool (*wanted)(void),
                     char cause[CAUSE_BYTES]);

/* Opens one more GPU and joins it to its open peers. */
bool bring_up_gpu(struct engine *engine, int index);
