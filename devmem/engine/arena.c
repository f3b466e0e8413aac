/* Each GPU has one block of memory, which plans divide into tiles. */
#include "devmem/engine/resources.h"

/* Left free for the kernels' own workspace and for the program's small allocations. */
static const size_t headroom_bytes = 256 << 20;

size_t gpu_budget(struct gpu *gpu, double share)
{
    size_t free_bytes = 0;
    if (gpu->table->free_memory(gpu->device, &free_bytes) != DEVICE_OK)
        return 0;
    size_t reachable = free_bytes + gpu->arena_bytes;
    reachable -= reachable / 8 < headroom_bytes ? reachable / 8 : headroom_bytes;
    size_t allowed = (size_t)(share * (double)gpu->properties.memory_bytes);
    return allowed < reachable ? allowed : reachable;
}

bool gpu_release(struct gpu *gpu)
{
    if (!gpu->arena)
        return false;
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
    void *memory = NULL;
    if (gpu->table->allocate(gpu->device, bytes ? bytes : 1, &memory) != DEVICE_OK)
        return NULL;
    gpu->arena = memory;
    gpu->arena_bytes = bytes;
    return memory;
}
