/* What the planner knows of a machine. Seconds, bytes, bytes per second and watts throughout. */
#pragma once

#include "devmem/backend/device.h"

/* A CPU's BLAS or one GPU's. */
struct processor {
    double flops[ELEMENT_COUNT];   /* a large gemm's rate */
    double bandwidth;              /* of its own memory */
    double latency;                /* of the smallest call */
    double watts;                  /* while computing */
    int threads;                   /* that a CPU's BLAS runs on; 0 for a GPU */
    int64_t emulated_from;         /* the least side for kernel_is_emulated */
    struct measurements *measured; /* NULL until calibrated; see measured.h */
};

struct link {
    double latency, bandwidth;
};

struct gpu_model {
    struct device_properties properties;
    struct processor processor;
    struct link up, down;        /* from and to pinned memory, one direction at a time */
    double both_ways;            /* their sum when both run */
    struct link peers[MAX_GPUS]; /* from gpus[i] of the same machine; bandwidth 0 without a path */
};

struct host_model {
    struct processor processor;
    int cores;
    int copy_threads;
    int local_ranks, card_sharers; /* of an MPI job, this one included: on the node, and for each card */
    bool leads_card;               /* it is the first of those that share its card */
    size_t piece_bytes;
    /* What copy_threads together move between pageable memory and the GPUs, links aside. */
    double staged_up, staged_down, staged_both_ways;
    double staged_untouched; /* down, into pages that do not exist yet */
    double registering;      /* pinning and unpinning the program's memory, before any byte moves */
    double thread_copy;      /* one thread's rate */
    double all_links;        /* the sum over every GPU's pinned transfers at once */
    double cold_start;       /* until the first GPU's first result */
    double pool_waking;      /* what waking the copy threads adds to a call */
    double call_overhead;    /* the smallest offloaded call, from entry to return */
};

struct machine {
    bool calibrated;
    struct host_model host;
    int gpu_count;
    struct gpu_model gpus[MAX_GPUS];
};

/* The time of one call on resident data; on a GPU, its share of the time when independent calls are
 * spread over the compute queues. Pure, and quick enough to use for every distinct kernel of a plan. */
double kernel_seconds(const struct processor *processor, const struct call *call);
