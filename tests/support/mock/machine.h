/* The mock's model of memory and streams. Everything here needs the lock: see LOCKED. */
#pragma once

#include "tests/support/mock/mock.h"

#include <cuda.h>
#include <stdint.h>

enum { ON_HOST = -1 };

struct page {
    int card;
    uint64_t arrival;
    bool unused;                 /* prefetched, and no kernel has used it since */
    uint64_t queued[MOCK_CARDS]; /* the oldest prefetch to each card that has yet to run; 0 for none */
};

enum region_kind { REGION_DEVICE, REGION_MANAGED, REGION_HOST, REGION_REGISTERED };

struct region {
    struct region *next;
    char *start;
    size_t bytes;
    enum region_kind kind;
    int card;
    struct page pages[];
};

struct operation {
    struct operation *next;
    enum { RUN_KERNEL, RUN_PREFETCH, RUN_RECORD, RUN_WAIT } kind;
    uint64_t serial;
    struct mock_kernel kernel;
    _Alignas(16) char arguments[MOCK_ARGUMENT_BYTES];
    CUdeviceptr start;
    size_t bytes;
    int destination;
    CUstream awaited; /* a wait ends when this stream has run its operation `awaited_serial` */
    uint64_t awaited_serial;
};

struct CUstream_st {
    CUstream next;
    int card, priority;
    struct operation *first, *last;
    uint64_t finished;
    CUgraph capture;
};

struct CUgraph_st {
    size_t count;
    struct operation kernels[16];
};

#define MOCK_COUNTS(X) \
    X(kernels) \
    X(managed_allocations) \
    X(fault_bytes) \
    X(prefetch_bytes) \
    X(prefetch_calls) \
    X(evicted_bytes) \
    X(peak_unused_bytes) \
    X(early_kernels) \
    X(capture_violations) \
    X(frees_under_prefetch) \
    X(stream_waits) \
    X(event_records) X(event_queries) X(low_priority_prefetches) X(wrong_context) X(per_thread_launches)

#define MOCK_COUNT_FIELD(name) uint64_t name;
extern struct mock_counts {
    MOCK_COUNTS(MOCK_COUNT_FIELD)
} counts;

int machine_lock(void);
void machine_unlock(const int *held);
#define LOCKED __attribute__((cleanup(machine_unlock))) const int held = machine_lock()

/* `start` is NULL unless the memory exists already. NULL if the card is full. */
struct region *region_create(enum region_kind kind, int card, void *start, size_t bytes);
struct region *region_at(CUdeviceptr address);
void region_destroy(struct region *region);
void machine_reset(int card);
size_t machine_free_bytes(int card);

CUstream stream_create(int card, int priority);
void stream_push(CUstream stream, const struct operation *operation);
/* Runs operations until the stream has finished the one with this serial. */
void stream_reach(CUstream stream, uint64_t serial);
void machine_drain(int card);
/* Runs one operation. False if none is left. */
bool machine_step(void);
/* True about every other time. */
bool machine_coin(void);
