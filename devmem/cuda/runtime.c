/* The device table over the CUDA runtime. */
#include "devmem/cuda/backend.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Pitched copies are limited to pitches that fit an int. */
static const size_t largest_pitch = INT32_MAX;

static _Thread_local char last_error[256];
static __typeof__(cuPointerGetAttributes) *get_pointer_attributes;

enum device_status cuda_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return DEVICE_FAILED;
}

enum device_status cuda_check(cudaError_t error, const char *what)
{
    if (error == cudaSuccess)
        return DEVICE_OK;
    cudaGetLastError();
    cuda_fail("%s: %s", what, cudaGetErrorString(error));
    return error == cudaErrorMemoryAllocation ? DEVICE_NO_MEMORY : DEVICE_FAILED;
}

enum device_status cuda_select(const struct device *device)
{
    static _Thread_local int current_card = -1;
    if (current_card == device->card)
        return DEVICE_OK;
    enum device_status status = cuda_check(cudaSetDevice(device->card), "cudaSetDevice");
    /* The program may be capturing a graph on one of its threads; our calls are no part of it. */
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    if (status == DEVICE_OK)
        status =
            cuda_check(cudaThreadExchangeStreamCaptureMode(&mode), "cudaThreadExchangeStreamCaptureMode");
    current_card = status == DEVICE_OK ? device->card : -1;
    return status;
}

#define ON_DEVICE(device, function, ...) \
    (cuda_select(device) == DEVICE_OK ? cuda_check(function(__VA_ARGS__), #function) : DEVICE_FAILED)

static const char *error_text(void)
{
    return last_error[0] ? last_error : "an earlier device operation failed";
}

static enum device_status count_cards(int request, int *cards)
{
    (void)request;
    /* The runtime would call a missing driver too old. */
    int version = 0;
    if (cudaDriverGetVersion(&version) == cudaSuccess && version == 0) {
        cuda_fail("no NVIDIA driver (libcuda.so.1)");
        return DEVICE_FAILED;
    }
    enum device_status status = cuda_check(cudaGetDeviceCount(cards), "cudaGetDeviceCount");
    void *driver = status == DEVICE_OK ? dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) : NULL;
    if (driver)
        *(void **)&get_pointer_attributes = dlsym(driver, "cuPointerGetAttributes");
    return status;
}

static enum device_status open_card(int card, struct device **opened)
{
    struct device *device = calloc(1, sizeof *device);
    if (!device)
        return cuda_fail("out of memory");
    device->card = card;
    enum device_status status = cuda_select(device);
    if (status == DEVICE_OK)
        *opened = device;
    else
        free(device);
    return status;
}

static enum device_status enable_peer(struct device *device, int peer_card)
{
    return ON_DEVICE(device, cudaDeviceEnablePeerAccess, peer_card, 0);
}

static enum device_status free_memory(struct device *device, size_t *bytes)
{
    size_t total = 0;
    return ON_DEVICE(device, cudaMemGetInfo, bytes, &total);
}

static enum device_status allocate(struct device *device, size_t bytes, void **memory)
{
    return ON_DEVICE(device, cudaMalloc, memory, bytes);
}

static void release(struct device *device, void *memory)
{
    (void)ON_DEVICE(device, cudaFree, memory);
}

static enum device_status pin(struct device *device, void *memory, size_t bytes)
{
    return ON_DEVICE(device, cudaHostRegister, memory, bytes, cudaHostRegisterPortable);
}

static void unpin(struct device *device, void *memory)
{
    (void)ON_DEVICE(device, cudaHostUnregister, memory);
}

/* The runtime does not tell an allocation's extent, so this asks the driver. */
static struct placement locate(struct device *device, const void *memory, size_t bytes)
{
    const struct placement pageable = {MEMORY_PAGEABLE, 0};
    unsigned type = 0, managed = 0;
    int card = 0;
    CUdeviceptr address = (CUdeviceptr)memory, start = 0;
    size_t size = 0;
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&type, &managed, &card, &start, &size};
    if (!get_pointer_attributes || cuda_select(device) != DEVICE_OK ||
        get_pointer_attributes(sizeof names / sizeof *names, names, values, address) != CUDA_SUCCESS)
        return pageable;
    if (managed)
        return (struct placement){MEMORY_MANAGED, card};
    if (type == CU_MEMORYTYPE_DEVICE)
        return (struct placement){MEMORY_DEVICE, card};
    bool whole = address >= start && address + bytes <= start + size;
    return type == CU_MEMORYTYPE_HOST && whole ? (struct placement){MEMORY_PINNED, 0} : pageable;
}

static enum device_status create_stream(struct device *device, struct stream **stream)
{
    return ON_DEVICE(device, cudaStreamCreateWithFlags, (cudaStream_t *)stream, cudaStreamNonBlocking);
}

static enum device_status create_event(struct device *device, struct event **event)
{
    return ON_DEVICE(device, cudaEventCreateWithFlags, (cudaEvent_t *)event, cudaEventDisableTiming);
}

static enum device_status record(struct device *device, struct stream *stream, struct event *event)
{
    return ON_DEVICE(device, cudaEventRecord, (cudaEvent_t)event, (cudaStream_t)stream);
}

static enum device_status wait_for(struct device *device, struct stream *stream, struct event *event)
{
    return ON_DEVICE(device, cudaStreamWaitEvent, (cudaStream_t)stream, (cudaEvent_t)event, 0);
}

static enum device_status query(struct device *device, struct event *event)
{
    if (cuda_select(device) != DEVICE_OK)
        return DEVICE_FAILED;
    cudaError_t error = cudaEventQuery((cudaEvent_t)event);
    return error == cudaErrorNotReady ? DEVICE_PENDING : cuda_check(error, "cudaEventQuery");
}

static enum device_status drain(struct device *device, struct stream *stream)
{
    return ON_DEVICE(device, cudaStreamSynchronize, (cudaStream_t)stream);
}

static enum device_status drain_card(struct device *device)
{
    return ON_DEVICE(device, cudaDeviceSynchronize, );
}

enum device_status cuda_copy(struct device *device, struct stream *stream, const struct copy *copy)
{
    cudaStream_t on = (cudaStream_t)stream;
    if (copy->height == 1 || (copy->to_pitch == copy->width && copy->from_pitch == copy->width))
        return ON_DEVICE(device, cudaMemcpyAsync, copy->to, copy->from, copy->width * copy->height,
                         cudaMemcpyDefault, on);
    if (copy->to_pitch <= largest_pitch && copy->from_pitch <= largest_pitch)
        return ON_DEVICE(device, cudaMemcpy2DAsync, copy->to, copy->to_pitch, copy->from, copy->from_pitch,
                         copy->width, copy->height, cudaMemcpyDefault, on);
    enum device_status status = DEVICE_OK;
    for (size_t run = 0; run < copy->height && status == DEVICE_OK; run++)
        status =
            ON_DEVICE(device, cudaMemcpyAsync, (char *)copy->to + run * copy->to_pitch,
                      (const char *)copy->from + run * copy->from_pitch, copy->width, cudaMemcpyDefault, on);
    return status;
}

/* Only a hint: where the driver refuses it, the kernels fault the pages in. */
static enum device_status prefetch(struct device *device, struct stream *stream, const void *memory,
                                   size_t bytes)
{
#if CUDART_VERSION >= 13000
    struct cudaMemLocation target = {.type = cudaMemLocationTypeDevice, .id = device->card};
    (void)ON_DEVICE(device, cudaMemPrefetchAsync, memory, bytes, target, 0, (cudaStream_t)stream);
#else
    (void)ON_DEVICE(device, cudaMemPrefetchAsync, memory, bytes, device->card, (cudaStream_t)stream);
#endif
    return DEVICE_OK;
}

MODULE_EXPORT const struct device_table ulms_device_table = {
    .version = DEVICE_TABLE_VERSION,
    .error_text = error_text,
    .count = count_cards,
    .describe = cuda_describe,
    .load_kernels = cuda_load_kernels,
    .open = open_card,
    .prepare = cuda_prepare,
    .can_emulate = cuda_can_emulate,
    .emulate = cuda_emulate,
    .enable_peer = enable_peer,
    .free_memory = free_memory,
    .allocate = allocate,
    .release = release,
    .pin = pin,
    .unpin = unpin,
    .locate = locate,
    .create_stream = create_stream,
    .create_event = create_event,
    .record = record,
    .wait = wait_for,
    .query = query,
    .drain = drain,
    .drain_card = drain_card,
    .copy = cuda_copy,
    .prefetch = prefetch,
    .kernel = cuda_kernel,
};
