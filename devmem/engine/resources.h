/* What the engine owns, and the options that it is built from. */
#pragma once

#include "devmem/engine/queue.h"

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
    struct lease *leases;
    size_t limit; /* on the arena and the leases together, as gpu_budget last found it */
    /* Emulated double precision. Its workspace comes and goes with the arena; without it kernels are native.
     */
    const char *cannot_emulate;    /* why not, or NULL */
    _Atomic int64_t emulated_from; /* the least side for kernel_is_emulated */
    void *workspace;
    size_t workspace_bytes;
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
    size_t counted_pins; /* what the start added to pinned_bytes */
    int threads;         /* the most that can copy at once */
};

struct engine_options {
    int simulated;  /* the N of sim:N, else 0 */
    int card_count; /* 0: every visible card, shared out among the node's ranks */
    int cards[MAX_GPUS];
    int local_rank, local_ranks;
    int node_cards; /* that those ranks have between them, visible here or not; 0 if unknown */
    int threads;
    bool bound;    /* an OpenMP runtime has tied the program's threads to a core each */
    bool patient;  /* waits for a thread that is in the dynamic loader */
    bool open_all; /* otherwise only the first GPU, until engine_open asks for more */
};

/* What is left of these bytes for the arena. */
size_t gpu_without_workspace(const struct gpu *gpu, size_t bytes);

/* In a job: the bytes that the arena may have, given a share of the card and what is free on it. Leases
 * that the job does not hold will make way. */
size_t gpu_budget(struct gpu *gpu, double share);

/* In a job: frees the arena. True if there was one. */
bool gpu_release(struct gpu *gpu);

/* In a job: device memory of at least this size, kept for later jobs, or NULL. Contents are lost. */
void *gpu_arena(struct gpu *gpu, size_t bytes);
