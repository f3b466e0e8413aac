/* The pinned pool that pageable memory passes through. Each call cuts it into slots to suit its pieces. */
#pragma once

#include "devmem/backend/device.h"

/* A slot is no smaller than SLOT_BYTES. 40 threads of 3 such slots keep the pool under 256 MiB. */
enum { SLOTS_PER_THREAD = 3, SLOT_BYTES = 2 << 20, MAX_COPY_THREADS = 40 };

static inline size_t staging_bytes(int threads)
{
    return (size_t)threads * SLOTS_PER_THREAD * SLOT_BYTES;
}

/* The largest slot that leaves each GPU enough of them to keep both directions busy. */
static inline size_t staging_largest_slot(int threads, int gpus)
{
    const size_t slots_per_gpu = 12;
    size_t units = staging_bytes(threads) / SLOT_BYTES / (slots_per_gpu * (size_t)gpus);
    return SLOT_BYTES * (units > 1 ? units : 1);
}

/* The pool for this many threads, or NULL. */
char *staging_create(const struct device_table *table, struct device *device, int threads);

void staging_destroy(const struct device_table *table, struct device *device, char *pool, int threads);
