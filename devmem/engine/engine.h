/* The process's GPUs and the threads that drive them. Every device operation happens on one of those
 * threads, so the caller's stack, signal mask, CUDA device and last CUDA error are never touched. */
#pragma once

#include "devmem/engine/queue.h"

#include <pthread.h>
#include <stdatomic.h>

enum { COMPUTE_QUEUES = 3 };
enum { QUEUE_UP, QUEUE_DOWN, QUEUE_PEER, QUEUE_COMPUTE, QUEUE_COUNT = QUEUE_COMPUTE + COMPUTE_QUEUES };

struct gpu {
    const struct device_table *table;
    struct device *device;
    struct device_properties properties;
    struct queue queues[QUEUE_COUNT];
    void *arena;
    size_t arena_bytes;
};

struct engine {
    void *module;
    const struct device_table *table;
    int gpu_count;
    int ranks_per_card;
    struct gpu gpus[MAX_GPUS];
    _Atomic unsigned open_gpus; /* bit g: gpus[g] may be used. Bit 0 is set once the engine is ready. */
    struct thread_pool *pool;
    char *staging;
    int threads; /* the most that can copy at once */
};

struct engine_options {
    int simulated;  /* the N of sim:N, else 0 */
    int card_count; /* 0: every visible card, shared out among the node's ranks */
    int cards[MAX_GPUS];
    int local_rank, local_ranks;
    int threads;
    bool bound;    /* an OpenMP runtime has tied the program's threads to a core each */
    bool patient;  /* waits for a thread that is in the dynamic loader */
    bool open_all; /* otherwise only the first GPU, until engine_open asks for more */
};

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

/* Frees the GPUs' arenas now, as happens anyway after a few idle seconds. True if any was freed. */
bool engine_release_memory(void);

/* In a job: the bytes that the arena may have, given a share of the card and what is free on it. */
size_t gpu_budget(struct gpu *gpu, double share);

/* In a job: frees the arena. True if there was one. */
bool gpu_release(struct gpu *gpu);

/* In a job: device memory of at least this size, kept for later jobs, or NULL. Contents are lost. */
void *gpu_arena(struct gpu *gpu, size_t bytes);
