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
    munmap(mapping, (size_t)(pool - mapping));
    munmap(pool + bytes, SLOT_BYTES - (size_t)(pool - mapping));
    madvise(pool, bytes, MADV_HUGEPAGE);
    madvise(pool, bytes, MADV_DONTFORK);
    if (table->pin(device, pool, bytes) == DEVICE_OK)
        return pool;
    munmap(pool, bytes);
    return NULL;
}

void staging_destroy(const struct device_table *table, struct device *device, char *pool, int threads)
{
    table->unpin(device, pool);
    munmap(pool, staging_bytes(threads));
}
