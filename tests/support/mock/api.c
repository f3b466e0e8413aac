/* The driver's entries, with the toolkit's own prototypes. */
#include "tests/support/mock/machine.h"
#include "tests/support/mock/variants.h"

#include <errno.h>
#include <string.h>

struct CUctx_st {
    int card;
    CUstream legacy;
};

struct CUevent_st {
    int card;
    CUstream stream;
    uint64_t serial;
};

static struct CUctx_st contexts[MOCK_CARDS] = {{.card = 0}, {.card = 1}};
static _Thread_local CUcontext current, pushed_aside;
static _Thread_local CUstream own_streams[MOCK_CARDS];
static _Thread_local CUstreamCaptureMode capture_mode;
static struct mock_kernel modules[8]; /* an unloaded module's handle is soon another's */
static int captures;
static bool refuse_allocation;

void mock_refuse_allocation(void)
{
    refuse_allocation = true;
}

/* Calls that might wait for the GPU ruin a capture, unless the thread has asked for leave. */
static void note_unsafe_call(void)
{
    counts.capture_violations += captures > 0 && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
}

static CUstream resolve(CUstream stream)
{
    if ((uintptr_t)stream > (uintptr_t)CU_STREAM_PER_THREAD) {
        counts.wrong_context += stream->card == ON_HOST;
        return stream;
    }
    CUstream *known = stream == CU_STREAM_PER_THREAD ? &own_streams[current->card] : &current->legacy;
    return *known ? *known : (*known = stream_create(current->card, 0));
}

static CUstream per_thread(CUstream stream)
{
    return stream ? stream : CU_STREAM_PER_THREAD;
}

static CUresult push(CUstream handle, struct operation operation)
{
    CUstream stream = resolve(handle);
    if (!stream->capture)
        stream_push(stream, &operation);
    else if (operation.kind == RUN_KERNEL)
        stream->capture->kernels[stream->capture->count++] = operation;
    else
        counts.capture_violations++;
    return CUDA_SUCCESS;
}

/* Stores an entry's one result. */
#define ANSWER(place, value) (*(place) = (value), CUDA_SUCCESS)

CUresult cuInit(unsigned flags)
{
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    return ANSWER(version, CUDA_VERSION);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice card)
{
    (void)card;
    return ANSWER(value, attribute == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS &&
                             !getenv("ULMSTEST_MOCK_NO_PAGING"));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice card)
{
    return card < MOCK_CARDS ? ANSWER(bytes, (size_t)MOCK_CARD_PAGES * MOCK_PAGE) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice card)
{
    return ANSWER(context, &contexts[card]);
}

CUresult cuDevicePrimaryCtxReset(CUdevice card)
{
    LOCKED;
    machine_reset(card);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    return ANSWER(&current, context);
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    pushed_aside = current;
    return ANSWER(&current, context);
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    *context = current;
    return ANSWER(&current, pushed_aside);
}

CUresult cuCtxSynchronize(void)
{
    LOCKED;
    note_unsafe_call();
    machine_drain(current->card);
    errno = EAGAIN; /* as a wait in the real driver may leave it */
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    return ANSWER(context, current);
}

CUresult cuCtxGetDevice(CUdevice *card)
{
    return current ? ANSWER(card, current->card) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    *least = 0;
    return ANSWER(greatest, -5);
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total)
{
    LOCKED;
    *free_bytes = machine_free_bytes(current->card);
    return cuDeviceTotalMem(total, current->card);
}

static CUresult allocate(enum region_kind kind, void *result, void *start, size_t bytes)
{
    LOCKED;
    if (!current)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!result || bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    struct region *region = refuse_allocation ? NULL : region_create(kind, current->card, start, bytes);
    refuse_allocation = false;
    if (!region)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(result, &region->start, sizeof region->start);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *memory, size_t bytes)
{
    return allocate(REGION_DEVICE, memory, NULL, bytes);
}

CUresult cuMemAllocPitch(CUdeviceptr *memory, size_t *pitch, size_t width, size_t height, unsigned element)
{
    *pitch = (width + 511) / 512 * 512;
    return element % 4 ? CUDA_ERROR_INVALID_VALUE : cuMemAlloc(memory, *pitch * height);
}

CUresult cuMemAllocManaged(CUdeviceptr *memory, size_t bytes, unsigned flags)
{
    return flags == CU_MEM_ATTACH_GLOBAL ? allocate(REGION_MANAGED, memory, NULL, bytes)
                                         : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAllocAsync(CUdeviceptr *memory, size_t bytes, CUstream stream)
{
    (void)stream;
    return cuMemAlloc(memory, bytes);
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags)
{
    (void)flags;
    return allocate(REGION_HOST, memory, NULL, bytes);
}

CUresult cuMemHostRegister(void *memory, size_t bytes, unsigned flags)
{
    (void)flags;
    return allocate(REGION_REGISTERED, &memory, memory, bytes);
}

static CUresult release(CUdeviceptr memory, enum region_kind one_kind, enum region_kind other_kind)
{
    LOCKED;
    struct region *region = region_at(memory);
    if (!region || (uintptr_t)region->start != memory ||
        (region->kind != one_kind && region->kind != other_kind))
        return CUDA_ERROR_INVALID_VALUE;
    region_destroy(region);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr memory)
{
    return release(memory, REGION_DEVICE, REGION_MANAGED);
}

CUresult cuMemFreeAsync(CUdeviceptr memory, CUstream stream)
{
    (void)stream;
    return release(memory, REGION_DEVICE, REGION_DEVICE);
}

CUresult cuMemFreeHost(void *memory)
{
    return release((uintptr_t)memory, REGION_HOST, REGION_HOST);
}

CUresult cuMemHostUnregister(void *memory)
{
    return release((uintptr_t)memory, REGION_REGISTERED, REGION_REGISTERED);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers,
                                CUdeviceptr memory)
{
    LOCKED;
    const struct region *region = region_at(memory);
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(int *)answers[i] = !region                       ? 0
                                 : region->kind >= REGION_HOST ? CU_MEMORYTYPE_HOST
                                                               : CU_MEMORYTYPE_DEVICE;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_CONTEXT)
            *(CUcontext *)answers[i] = region ? &contexts[region->card] : NULL;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED)
            *(bool *)answers[i] = region && region->kind == REGION_MANAGED;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)answers[i] = region ? region->card : CU_DEVICE_INVALID;
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr memory)
{
    LOCKED;
    const struct region *region = region_at(memory);
    return region && region->kind == REGION_DEVICE ? ANSWER(handle, (CUipcMemHandle){0})
                                                   : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr start, size_t bytes, CUmemLocation to, unsigned flags,
                               CUstream stream)
{
    LOCKED;
    const struct region *region = region_at(start);
    if (!region || region->kind != REGION_MANAGED || region_at(start + bytes - 1) != region || flags)
        return CUDA_ERROR_INVALID_VALUE;
    counts.prefetch_calls++;
    counts.low_priority_prefetches += resolve(stream)->priority == 0;
    int destination = to.type == CU_MEM_LOCATION_TYPE_DEVICE ? to.id : ON_HOST;
    return push(
        stream,
        (struct operation){.kind = RUN_PREFETCH, .start = start, .bytes = bytes, .destination = destination});
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    LOCKED;
    return flags == CU_STREAM_NON_BLOCKING ? ANSWER(stream, stream_create(current->card, priority))
                                           : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuStreamSynchronize(CUstream handle)
{
    LOCKED;
    note_unsafe_call();
    CUstream stream = resolve(handle);
    stream_reach(stream, stream->first ? stream->last->serial : 0);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize_ptsz(CUstream stream)
{
    return cuStreamSynchronize(per_thread(stream));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    LOCKED;
    counts.stream_waits++;
    if (!event || !event->stream || flags)
        return CUDA_ERROR_INVALID_VALUE; /* stricter than CUDA, where an unrecorded event holds nothing up */
    return push(stream, (struct operation){
                            .kind = RUN_WAIT, .awaited = event->stream, .awaited_serial = event->serial});
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    return ANSWER(mode, previous);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    LOCKED;
    captures += mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    return ANSWER(&resolve(stream)->capture, calloc(1, sizeof(struct CUgraph_st)));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    LOCKED;
    return ANSWER(status,
                  resolve(stream)->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    LOCKED;
    captures = 0;
    *graph = resolve(stream)->capture;
    return ANSWER(&resolve(stream)->capture, NULL);
}

/* A graph serves as its own executable. */
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    LOCKED;
    CUgraph graph = (CUgraph)executable;
    for (size_t i = 0; i < graph->count; i++)
        push(stream, graph->kernels[i]);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    if (flags > 7 || !(*event = calloc(1, sizeof **event)))
        return CUDA_ERROR_INVALID_VALUE;
    return ANSWER(&(*event)->card, current->card);
}

CUresult cuEventRecord(CUevent event, CUstream handle)
{
    LOCKED;
    if (!event)
        return CUDA_ERROR_INVALID_HANDLE;
    CUstream stream = resolve(handle);
    counts.event_records++;
    counts.wrong_context += stream->card != event->card;
    push(stream, (struct operation){.kind = RUN_RECORD});
    event->stream = stream;
    return ANSWER(&event->serial, stream->first ? stream->last->serial : 0);
}

CUresult cuEventRecord_ptsz(CUevent event, CUstream stream)
{
    return cuEventRecord(event, per_thread(stream));
}

CUresult cuEventQuery(CUevent event)
{
    LOCKED;
    note_unsafe_call();
    counts.event_queries++;
    if (machine_coin())
        machine_step();
    return event->stream && event->stream->finished < event->serial ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
    LOCKED;
    note_unsafe_call();
    if (event->stream)
        stream_reach(event->stream, event->serial);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    free(event);
    return CUDA_SUCCESS;
}

/* A module holds one kernel, and the two share a handle. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    LOCKED;
    struct mock_kernel *slot = modules;
    while (slot->body)
        slot++;
    *slot = *(const struct mock_kernel *)image;
    return ANSWER(module, (CUmodule)slot);
}

CUresult cuModuleUnload(CUmodule module)
{
    LOCKED;
    return ANSWER(&((struct mock_kernel *)module)->body, NULL);
}

static CUresult describe(const void *handle, bool is_library_kernel, size_t index, size_t *offset,
                         size_t *bytes)
{
    const struct mock_kernel *kernel = handle;
    if (kernel->is_library_kernel != is_library_kernel)
        return CUDA_ERROR_INVALID_HANDLE;
    if (index >= kernel->count)
        return CUDA_ERROR_INVALID_VALUE;
    *offset = kernel->parameters[index].offset;
    return ANSWER(bytes, kernel->parameters[index].bytes);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes)
{
    return describe(function, false, index, offset, bytes);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *bytes)
{
    return describe(kernel, true, index, offset, bytes);
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void **arguments, void **extra)
{
    LOCKED;
    if (!function || gx * gy * gz * bx * by * bz == 0 || shared)
        return CUDA_ERROR_INVALID_VALUE;
    struct operation launch = {.kind = RUN_KERNEL, .kernel = *(const struct mock_kernel *)function};
    for (size_t i = 0; arguments && i < launch.kernel.count; i++)
        memcpy(launch.arguments + launch.kernel.parameters[i].offset, arguments[i],
               launch.kernel.parameters[i].bytes);
    if (extra && extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE)
        memcpy(launch.arguments, extra[1], *(const size_t *)extra[3]);
    counts.per_thread_launches += stream == CU_STREAM_PER_THREAD;
    return push(stream, launch);
}

CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                             unsigned by, unsigned bz, unsigned shared, CUstream stream, void **arguments,
                             void **extra)
{
    return cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, per_thread(stream), arguments, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra)
{
    return cuLaunchKernel(function, config->gridDimX, 1, 1, 1, 1, 1, 0, config->hStream, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                                   unsigned by, unsigned bz, unsigned shared, CUstream stream,
                                   void **arguments)
{
    return cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, NULL);
}
