#include "devmem/copy/staging.h"

#include <sys/mman.h>

char *staging_create(const struct device_table *table, struct device *device, int threads)
{
    size_t bytes = staging_bytes(threads);
    char *mapping =
        mmap(NULL, bytes + SLOT_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    /* Huge pages pin several times faster, and a forked child has no use for the pool. */
    char *pool = mapping + -(uintptr_t)mapping % SLOT_BYTES;
    madvise(pool, bytes, MADV_HUGEPAGE);
    madvise(pool, bytes, MADV_DONTFORK);
    if (table->pin(device, pool, bytes) == DEVICE_OK)
        return pool;
    munmap(mapping, bytes + SLOT_BYTES);
    return NULL;
}
