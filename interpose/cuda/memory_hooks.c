/* Allocations and frees. */
#include "devmem/engine/engine.h"
#include "dispatch/report/log.h"
#include "interpose/cuda/allocations.h"
#include "interpose/cuda/counters.h"
#include "interpose/cuda/hooks.h"
#include "interpose/cuda/unified.h"

#include <stdatomic.h>

enum { PITCH_ALIGNMENT = 512 }; /* the texture alignment of every card that CUDA 12 supports */

static bool made_room(CUresult result)
{
    if (result != DRIVER_OUT_OF_MEMORY || !engine_release_memory())
        return false;
    log_message(LOG_LEVEL_INFO, "gave back the library's GPU memory for an allocation of the program's");
    counters_add(driver_card(), COUNT_RETRIED);
    return true;
}

/* Makes the call again if it ran out of memory while our pools held some. */
#define WITH_RETRY(call) \
    ({ \
        CUresult first_try = (call); \
        made_room(first_try) ? (call) : first_try; \
    })

static CUresult failed(CUresult result)
{
    if (result == DRIVER_OUT_OF_MEMORY)
        counters_add(driver_card(), COUNT_FAILED);
    return result;
}

static CUresult granted(enum counter counter, enum origin origin, uintptr_t start, size_t bytes)
{
    /* A pool or a mapping need not be on the current card. */
    struct placement placement = origin == ORIGIN_POOL ? driver_locate(start) : (struct placement){0};
    int card = placement.kind == MEMORY_DEVICE ? placement.card : driver_card();
    if (placement.kind == MEMORY_PINNED || placement.kind == MEMORY_MANAGED)
        origin = ORIGIN_ELSEWHERE;
    counters_add(card, counter);
    if (origin == ORIGIN_CONVERTED)
        counters_add(card, COUNT_CONVERTED);
    allocations_add((struct allocation){start, bytes, origin, card});
    return DRIVER_SUCCESS;
}

/* Whatever cannot be converted, a size of zero included, gets the answer that it would have got. */
static bool convert(CUdeviceptr *memory, size_t bytes)
{
    if (driver_managed_mode() != MANAGED_ON || !memory || bytes == 0)
        return false;
    int card = driver_card();
    int pages_on_demand = 0;
    if (card < 0 || DRIVER(cuDeviceGetAttribute, &pages_on_demand, DRIVER_CONCURRENT_MANAGED_ACCESS, card))
        return false;
    if (!pages_on_demand) {
        static atomic_flag warned = ATOMIC_FLAG_INIT;
        if (!atomic_flag_test_and_set(&warned))
            log_message(LOG_LEVEL_WARN,
                        "ULMS_MANAGED=on is ignored on card %d: it cannot page managed memory "
                        "on demand",
                        card);
        return false;
    }
    if (DRIVER(cuMemAllocManaged, memory, bytes, DRIVER_ATTACH_GLOBAL) != DRIVER_SUCCESS)
        return false;
    granted(COUNT_DEVICE, ORIGIN_CONVERTED, *memory, bytes);
    return true;
}

CUresult on_allocate(enum entry entry, CUdeviceptr *memory, size_t bytes)
{
    if (convert(memory, bytes))
        return DRIVER_SUCCESS;
    CUresult result = WITH_RETRY(DRIVER_AS(cuMemAlloc_v2, entry, memory, bytes));
    return result ? failed(result) : granted(COUNT_DEVICE, ORIGIN_DEVICE, *memory, bytes);
}

CUresult on_allocate_pitch(enum entry entry, CUdeviceptr *memory, size_t *pitch, size_t width, size_t height,
                           unsigned element)
{
    size_t padded = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    size_t bytes = 0;
    if (pitch && (element == 4 || element == 8 || element == 16) &&
        !__builtin_mul_overflow(padded, height, &bytes) && convert(memory, bytes)) {
        *pitch = padded;
        return DRIVER_SUCCESS;
    }
    CUresult result = WITH_RETRY(DRIVER_AS(cuMemAllocPitch_v2, entry, memory, pitch, width, height, element));
    return result || !pitch ? failed(result) : granted(COUNT_DEVICE, ORIGIN_DEVICE, *memory, *pitch * height);
}

CUresult on_allocate_managed(enum entry entry, CUdeviceptr *memory, size_t bytes, unsigned flags)
{
    CUresult result = WITH_RETRY(DRIVER_AS(cuMemAllocManaged, entry, memory, bytes, flags));
    return result ? failed(result) : granted(COUNT_MANAGED, ORIGIN_MANAGED, *memory, bytes);
}

CUresult on_allocate_host(enum entry entry, void **memory, size_t bytes)
{
    CUresult result = DRIVER_AS(cuMemAllocHost_v2, entry, memory, bytes);
    return result ? failed(result) : granted(COUNT_PINNED, ORIGIN_PINNED, (uintptr_t)*memory, bytes);
}

CUresult on_host_allocate(enum entry entry, void **memory, size_t bytes, unsigned flags)
{
    CUresult result = DRIVER_AS(cuMemHostAlloc, entry, memory, bytes, flags);
    return result ? failed(result) : granted(COUNT_PINNED, ORIGIN_PINNED, (uintptr_t)*memory, bytes);
}

CUresult on_register(enum entry entry, void *memory, size_t bytes, unsigned flags)
{
    CUresult result = DRIVER_AS(cuMemHostRegister_v2, entry, memory, bytes, flags);
    return result ? failed(result) : granted(COUNT_PINNED, ORIGIN_PINNED, (uintptr_t)memory, bytes);
}

CUresult on_allocate_async(enum entry entry, CUdeviceptr *memory, size_t bytes, CUstream stream)
{
    CUresult result = WITH_RETRY(DRIVER_AS(cuMemAllocAsync, entry, memory, bytes, stream));
    return result ? failed(result) : granted(COUNT_STREAM_ORDERED, ORIGIN_POOL, *memory, bytes);
}

CUresult on_allocate_pool(enum entry entry, CUdeviceptr *memory, size_t bytes, CUmemoryPool pool,
                          CUstream stream)
{
    CUresult result = WITH_RETRY(DRIVER_AS(cuMemAllocFromPoolAsync, entry, memory, bytes, pool, stream));
    return result ? failed(result) : granted(COUNT_STREAM_ORDERED, ORIGIN_POOL, *memory, bytes);
}

CUresult on_create(enum entry entry, unsigned long long *handle, size_t bytes,
                   const CUmemAllocationProp *properties, unsigned long long flags)
{
    return failed(WITH_RETRY(DRIVER_AS(cuMemCreate, entry, handle, bytes, properties, flags)));
}

CUresult on_map(enum entry entry, CUdeviceptr memory, size_t bytes, size_t offset, unsigned long long handle,
                unsigned long long flags)
{
    CUresult result = DRIVER_AS(cuMemMap, entry, memory, bytes, offset, handle, flags);
    return result ? result : granted(COUNT_MAPPED, ORIGIN_POOL, memory, bytes);
}

/* An allocation leaves the map before it is freed: afterwards another thread may own its address. */
static struct allocation withdraw(uintptr_t start)
{
    struct allocation allocation;
    if (!allocations_find(start, &allocation) || allocation.start != start)
        return (struct allocation){0};
    allocations_remove(start, allocation.bytes);
    if (allocation.origin == ORIGIN_CONVERTED)
        unified_finish_transfers();
    return allocation;
}

static CUresult freed(CUresult result, struct allocation allocation)
{
    if (allocation.bytes > 0 && result == DRIVER_SUCCESS)
        counters_add(allocation.card, COUNT_FREED);
    else if (allocation.bytes > 0)
        allocations_add(allocation);
    return result;
}

CUresult on_unmap(enum entry entry, CUdeviceptr memory, size_t bytes)
{
    struct allocation first = withdraw(memory);
    CUresult result = DRIVER_AS(cuMemUnmap, entry, memory, bytes);
    if (result == DRIVER_SUCCESS)
        allocations_remove(memory, bytes);
    return freed(result, first);
}

CUresult on_free(enum entry entry, CUdeviceptr memory)
{
    struct allocation allocation = withdraw(memory);
    return freed(DRIVER_AS(cuMemFree_v2, entry, memory), allocation);
}

CUresult on_free_host(enum entry entry, void *memory)
{
    struct allocation allocation = withdraw((uintptr_t)memory);
    return freed(DRIVER_AS(cuMemFreeHost, entry, memory), allocation);
}

static bool is_converted(uintptr_t address)
{
    struct allocation allocation;
    return allocations_find(address, &allocation) && allocation.origin == ORIGIN_CONVERTED;
}

/* cudaFreeAsync takes memory from cudaMalloc, but not managed memory. */
CUresult on_free_async(enum entry entry, CUdeviceptr memory, CUstream stream)
{
    if (is_converted(memory) && !driver_is_capturing(hook_stream(entry, stream))) {
        CUresult result = DRIVER(cuStreamSynchronize, hook_stream(entry, stream));
        return result ? result : on_free(ENTRY_cuMemFree_v2, memory);
    }
    struct allocation allocation = is_converted(memory) ? (struct allocation){0} : withdraw(memory);
    return freed(DRIVER_AS(cuMemFreeAsync, entry, memory, stream), allocation);
}

CUresult on_ipc_get(enum entry entry, CUipcMemHandle *handle, CUdeviceptr memory)
{
    CUresult result = DRIVER_AS(cuIpcGetMemHandle, entry, handle, memory);
    if (result != DRIVER_SUCCESS && is_converted(memory))
        log_message(LOG_LEVEL_ERROR,
                    "cudaIpcGetMemHandle failed because ULMS_MANAGED=on made the allocation at %#llx managed "
                    "memory, which processes cannot share; run this program with ULMS_MANAGED=off",
                    memory);
    return result;
}

/* Device memory that the program reaches without having allocated it: BLAS must still recognise it. */
static void note_elsewhere(CUdeviceptr start, size_t bytes)
{
    struct allocation known;
    if (!allocations_find(start, &known) ||
        (known.origin == ORIGIN_ELSEWHERE && (known.start != start || known.bytes != bytes)))
        allocations_add((struct allocation){start, bytes, ORIGIN_ELSEWHERE, driver_card()});
}

CUresult on_ipc_open(enum entry entry, CUdeviceptr *memory, CUipcMemHandle handle, unsigned flags)
{
    CUresult result = DRIVER_AS(cuIpcOpenMemHandle, entry, memory, handle, flags);
    CUdeviceptr start = 0;
    size_t bytes = 0;
    if (result == DRIVER_SUCCESS &&
        DRIVER(cuMemGetAddressRange_v2, &start, &bytes, *memory) == DRIVER_SUCCESS)
        note_elsewhere(start, bytes);
    return result;
}

/* A handle that was opened twice outlives its first close. */
CUresult on_ipc_close(enum entry entry, CUdeviceptr memory)
{
    CUresult result = DRIVER_AS(cuIpcCloseMemHandle, entry, memory);
    if (result == DRIVER_SUCCESS)
        allocations_sweep(memory, memory + 1);
    return result;
}

CUresult on_module_global(enum entry entry, CUdeviceptr *memory, size_t *bytes, CUmodule module,
                          const char *name)
{
    size_t size = 0;
    size_t *wanted = memory && !bytes ? &size : bytes;
    CUresult result = DRIVER_AS(cuModuleGetGlobal_v2, entry, memory, wanted, module, name);
    if (result == DRIVER_SUCCESS && memory)
        note_elsewhere(*memory, *wanted);
    return result;
}

CUresult on_library_global(enum entry entry, CUdeviceptr *memory, size_t *bytes, CUlibrary library,
                           const char *name)
{
    size_t size = 0;
    size_t *wanted = memory && !bytes ? &size : bytes;
    CUresult result = DRIVER_AS(cuLibraryGetGlobal, entry, memory, wanted, library, name);
    if (result == DRIVER_SUCCESS && memory)
        note_elsewhere(*memory, *wanted);
    return result;
}
