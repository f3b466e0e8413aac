/* The process's GPUs and the threads that drive them. Every device operation happens on one of those
 * threads, so the caller's stack, signal mask, CUDA device and last CUDA error are never touched. */
#pragma once

#include "devmem/engine/resources.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

enum engine_state {
    ENGINE_COLD,
    ENGINE_STARTING,
    ENGINE_READY,
    ENGINE_UNAVAILABLE /* it could not start, was given up, or the process forked or is exiting */
};

enum engine_state engine_state(void);

/* Why the engine is unavailable, in static storage. */
const char *engine_trouble(void);

bool engine_failed_to_start(void);

/* Begins the start in the background; later calls do nothing. */
void engine_start(const struct engine_options *options);

/* Waits for the start. NULL unless the engine is ready or retired. Outside a job, only gpu_count, open_gpus,
 * threads and the GPUs' properties may be read. */
struct engine *engine_await(void);

/* Opens further GPUs in the background. */
void engine_open(unsigned gpus);

/* Waits until that is over. */
void engine_await_opening(void);

/* Runs `job` on the engine's thread, with the GPUs to itself, after the jobs of earlier callers. The
 * calling thread runs `meanwhile`, if any, and waits. False if neither ran: the engine is unavailable,
 * or the caller is a constructor that holds the dynamic loader's lock, which CUDA needs. */
bool engine_run(void (*job)(struct engine *, void *), void (*meanwhile)(void *), void *context);

struct pace {
    double seconds;  /* predicted; the end of a short job is awaited awake */
    bool eager;      /* the program keeps its data on the GPU, so the engine stays awake a while for more */
    double patience; /* with another thread that is in the dynamic loader; 0 for the usual */
    /* If set, the mask under which the caller waits. Otherwise a signal that it has blocked could have its
     * handler run on another of the program's threads. */
    const sigset_t *signal_mask;
    bool crowded; /* the program's threads have every core but the caller's, so nobody waits awake */
};

/* engine_run at a given pace. A library thread may use this one, unless it is in a job. */
bool engine_run_paced(void (*job)(struct engine *, void *), void (*meanwhile)(void *), void *context,
                      struct pace pace);

/* Another table that the back end exports, by its symbol; NULL if it has none. For use in jobs. */
const void *engine_extension(const char *symbol);

/* No more jobs will run. */
void engine_give_up(const char *cause);

/* The engine counts as unavailable, but those who ask regardless are served, since the CPU cannot reach
 * device memory. */
void engine_retire(const char *cause);

/* Whether another thread is ending the process. */
bool engine_exits_elsewhere(void);

/* Frees the GPUs' arenas and leases now, as happens anyway after a few idle seconds. True if any was freed.
 */
bool engine_release_memory(void);
