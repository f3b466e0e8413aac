/* Each GPU has one block of memory for the job in hand, which plans divide into tiles. */
#include "devmem/engine/lease.h"

/* Left free for the kernels' own workspace and for the program's small allocations. */
static const size_t headroom_bytes = 256 << 20;

/* The bytes that could be had on top of those held. */
static size_t reachable_with(struct gpu *gpu, size_t held)
{
    size_t free_bytes = 0;
    if (gpu->table->free_memory(gpu->device, &free_bytes) != DEVICE_OK)
        return 0;
    size_t reachable = free_bytes + held;
    return reachable - (reachable / 8 < headroom_bytes ? reachable / 8 : headroom_bytes);
}

size_t gpu_without_workspace(const struct gpu *gpu, size_t bytes)
{
    /* On a card that is nearly full the tiles come first. */
    size_t workspace = gpu->emulated_from ? gpu->workspace_bytes : 0;
    return bytes - (workspace < bytes / 2 ? workspace : bytes / 2);
}

size_t gpu_budget(struct gpu *gpu, double share)
{
    size_t ours = gpu->arena_bytes + (gpu->workspace ? gpu->workspace_bytes : 0) + leased_bytes(gpu, false);
    size_t reachable = reachable_with(gpu, ours), held = leased_bytes(gpu, true);
    size_t allowed = (size_t)(share * (double)gpu->properties.memory_bytes);
    gpu->limit = gpu_without_workspace(gpu, allowed < reachable ? allowed : reachable);
    return gpu->limit > held ? gpu->limit - held : 0;
}

static void begin_emulating(struct gpu *gpu)
{
    void *memory = NULL;
    if (reachable_with(gpu, 0) < gpu->workspace_bytes ||
        gpu->table->allocate(gpu->device, gpu->workspace_bytes, &memory) != DEVICE_OK)
        return;
    gpu->workspace = memory;
    gpu->table->emulate(gpu->device, gpu->emulated_from, memory);
}

static void end_emulating(struct gpu *gpu)
{
    gpu->table->emulate(gpu->device, 0, NULL);
    gpu->table->release(gpu->device, gpu->workspace);
    gpu->workspace = NULL;
}

bool gpu_release(struct gpu *gpu)
{
    if (!gpu->arena)
        return false;
    if (gpu->workspace)
        end_emulating(gpu);
    gpu->table->release(gpu->device, gpu->arena);
    gpu->arena = NULL;
    gpu->arena_bytes = 0;
    return true;
}

void *gpu_arena(struct gpu *gpu, size_t bytes)
{
    if (gpu->arena && bytes <= gpu->arena_bytes)
        return gpu->arena;
    gpu_release(gpu);
    void *memory = allocate_beside_leases(gpu, bytes ? bytes : 1);
    if (!memory)
        return NULL;
    gpu->arena = memory;
    gpu->arena_bytes = bytes;
    if (gpu->emulated_from)
        begin_emulating(gpu);
    return memory;
}
