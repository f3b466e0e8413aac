/* Compiles only if the hooks' own declarations of the driver agree with the toolkit's. */
#include <cuda.h>
#include <cudaTypedefs.h>

#include "interpose/cuda/entries.h"

#define SAME_TYPE(ours, theirs) _Static_assert(__builtin_types_compatible_p(ours *, theirs), #ours);
#define CHECK_HOOKED(name, abi, variant, since, ...) \
    SAME_TYPE(name##abi##variant##_function, PFN_##name##_v##since##variant)
#define CHECK_CALLED(name, abi, since, ...) SAME_TYPE(name##abi##_function, PFN_##name##_v##since)

/* cudaTypedefs.h keeps these revisions to the driver's own build. */
typedef PFN_cuIpcOpenMemHandle_v11000 PFN_cuIpcOpenMemHandle_v4010;
typedef PFN_cuDevicePrimaryCtxReset_v11000 PFN_cuDevicePrimaryCtxReset_v7000;
typedef PFN_cuDevicePrimaryCtxRelease_v11000 PFN_cuDevicePrimaryCtxRelease_v7000;

HOOKED_ENTRIES(CHECK_HOOKED)
CALLED_ENTRIES(CHECK_CALLED)

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
SAME(DRIVER_SUCCESS, CUDA_SUCCESS);
SAME(DRIVER_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME(DRIVER_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED);
SAME(DRIVER_NOT_READY, CUDA_ERROR_NOT_READY);
SAME(DRIVER_NOT_SUPPORTED, CUDA_ERROR_NOT_SUPPORTED);
SAME(DRIVER_LOOK_UP_PER_THREAD, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
SAME(DRIVER_CONCURRENT_MANAGED_ACCESS, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
SAME(DRIVER_POINTER_CONTEXT, CU_POINTER_ATTRIBUTE_CONTEXT);
SAME(DRIVER_POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(DRIVER_POINTER_IS_MANAGED, CU_POINTER_ATTRIBUTE_IS_MANAGED);
SAME(DRIVER_POINTER_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
SAME(DRIVER_MEMORY_HOST, CU_MEMORYTYPE_HOST);
SAME(DRIVER_LOCATION_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE);
SAME(DRIVER_LOCATION_HOST, CU_MEM_LOCATION_TYPE_HOST);
SAME(DRIVER_ATTACH_GLOBAL, CU_MEM_ATTACH_GLOBAL);
SAME(DRIVER_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
SAME(DRIVER_EVENT_DISABLE_TIMING, CU_EVENT_DISABLE_TIMING);
SAME(DRIVER_NOT_CAPTURING, CU_STREAM_CAPTURE_STATUS_NONE);
SAME(DRIVER_CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(DRIVER_LAUNCH_BUFFER, CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT);
SAME(DRIVER_LAUNCH_BUFFER_SIZE, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
SAME(sizeof(struct driver_ipc_handle), sizeof(CUipcMemHandle));
SAME(sizeof(struct driver_location), sizeof(CUmemLocation));
SAME(offsetof(struct driver_location, id), offsetof(CUmemLocation, id));
SAME(offsetof(struct driver_launch_config, stream), offsetof(CUlaunchConfig, hStream));

int main(void)
{
    return (uintptr_t)CU_STREAM_LEGACY != DRIVER_STREAM_LEGACY ||
           (uintptr_t)CU_STREAM_PER_THREAD != DRIVER_STREAM_PER_THREAD;
}
