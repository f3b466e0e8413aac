/* A machine in virtual time for route(): the cost models are real, and the work only moves the clock. */
#pragma once

#include "dispatch/route/route.h"

enum work_kind { PRODUCT, FACTORIZATION, SPARSE_PRODUCT, WORK_KIND_COUNT };

struct workload {
    enum work_kind kind;
    int64_t size; /* the order, or a sparse product's width */
    const void *library;
};

extern struct world {
    struct settings settings;
    double now;
    int offloads, refusals, starts, setups;
    const char *refusal;                  /* if set, the GPU gives up at the end of its work */
    const char *closed;                   /* if set, the GPU does not take the job at all */
    double fails_after;                   /* if not 0, the real routine stops with an error after this long */
    void (*while_on_gpu)(double seconds); /* what other threads do meanwhile */
    void (*while_on_cpu)(void);
    double start_seconds;
    struct machine *actual; /* until the start, route() sees a guess instead */
} world;

/* A new process with 16 cores and this card. */
void world_begin(struct device_properties card);

/* Makes it one of the ranks that share the card. */
void world_among_ranks(int ranks, int rank);

/* If the program ended now. Exit waits for a start or a set-up that is under way. */
double world_exit_time(void);

/* Starts the GPU and loads everything, at no cost. */
void world_warm_up(void);

/* What the model of the actual machine says. */
struct prediction world_model(const struct workload *work);

/* One call, which takes these times when warm. */
struct outcome world_call(const struct workload *work, double cpu_seconds, double gpu_seconds);
