/* Gives a job the copies with which its call was planned. After a false result the job must write nothing to
 * the program's memory, and route() judges the call again. */
#pragma once

#include "devmem/engine/engine.h"
#include "dispatch/route/reuse.h"

/* Holds the copies until the job ends, and uploads those that are due. */
bool copies_fetch(struct engine *engine, const struct host_model *host, struct reuse *reuse);

/* Shows that they are clean. Kernels may already be reading them. */
bool copies_prove(struct engine *engine, struct reuse *reuse);

static inline bool copies_fetch_and_prove(struct engine *engine, const struct host_model *host,
                                          struct reuse *reuse)
{
    return copies_fetch(engine, host, reuse) && copies_prove(engine, reuse);
}
