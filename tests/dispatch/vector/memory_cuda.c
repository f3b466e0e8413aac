#include "tests/dispatch/vector/memory.h"

#include <assert.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <unistd.h>

static cudaStream_t stream;

int memory_start(const struct placement **placements)
{
    static const struct placement kinds[] = {{MEMORY_DEVICE, 0}, {MEMORY_PAGEABLE, 0}, {MEMORY_PINNED, 0}};
    assert(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    *placements = kinds;
    return sizeof kinds / sizeof *kinds;
}

void *memory_allocate(struct placement placement)
{
    void *memory;
    if (placement.kind == MEMORY_PAGEABLE)
        return malloc(BUFFER_BYTES);
    assert((placement.kind == MEMORY_DEVICE ? cudaMalloc : cudaMallocHost)(&memory, BUFFER_BYTES) ==
           cudaSuccess);
    return memory;
}

static void hold_up(void *unused)
{
    (void)unused;
    usleep(200);
}

void memory_write_later(struct placement placement, void *to, const void *pinned, size_t bytes)
{
    (void)placement;
    assert(cudaLaunchHostFunc(stream, hold_up, NULL) == cudaSuccess);
    assert(cudaMemcpyAsync(to, pinned, bytes, cudaMemcpyDefault, stream) == cudaSuccess);
}

void memory_read(void *to, const void *from, size_t bytes)
{
    assert(cudaStreamSynchronize(stream) == cudaSuccess);
    assert(cudaMemcpy(to, from, bytes, cudaMemcpyDefault) == cudaSuccess);
}
