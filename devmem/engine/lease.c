#include "devmem/engine/lease.h"

#include "devmem/process/threads.h"

size_t leased_bytes(const struct gpu *gpu, bool held_only)
{
    size_t bytes = 0;
    for (const struct lease *lease = gpu->leases; lease; lease = lease->next)
        bytes += lease->held || !held_only ? lease->bytes : 0;
    return bytes;
}

void lease_hold(struct lease *lease)
{
    lease->held = true;
}

void lease_end(struct gpu *gpu, struct lease *lease)
{
    struct lease **link = &gpu->leases;
    while (*link != lease)
        link = &(*link)->next;
    *link = lease->next;
    gpu->table->release(gpu->device, lease->memory);
    lease->ended(lease);
}

static bool evict_one(struct gpu *gpu)
{
    struct lease *oldest = NULL;
    for (struct lease *lease = gpu->leases; lease; lease = lease->next)
        if (!lease->held && (!oldest || lease->used_at < oldest->used_at))
            oldest = lease;
    if (oldest)
        lease_end(gpu, oldest);
    return oldest;
}

void *allocate_beside_leases(struct gpu *gpu, size_t bytes)
{
    while (leased_bytes(gpu, false) + gpu->arena_bytes + bytes > gpu->limit && evict_one(gpu))
        continue;
    void *memory = NULL;
    while (gpu->table->allocate(gpu->device, bytes, &memory) != DEVICE_OK)
        if (!evict_one(gpu))
            return NULL;
    return memory;
}

bool lease_begin(struct gpu *gpu, struct lease *lease, size_t bytes)
{
    /* The arena holds nothing between jobs, so it goes first. */
    if (leased_bytes(gpu, false) + gpu->arena_bytes + bytes > gpu->limit)
        gpu_release(gpu);
    void *memory = allocate_beside_leases(gpu, bytes);
    if (!memory)
        return false;
    *lease = (struct lease){lease->ended, memory, bytes, .held = true, .next = gpu->leases};
    gpu->leases = lease;
    return true;
}

bool leases_expire(struct gpu *gpu, double unused_seconds)
{
    bool ended = false;
    double now = gpu->leases ? clock_seconds() : 0;
    for (struct lease *lease = gpu->leases, *next; lease; lease = next) {
        next = lease->next;
        lease->used_at = lease->held ? now : lease->used_at;
        lease->held = false;
        if (now - lease->used_at >= unused_seconds) {
            lease_end(gpu, lease);
            ended = true;
        }
    }
    return ended;
}
