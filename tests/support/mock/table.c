/* cuGetProcAddress: the newest revision of an entry that the asked version has. */
#include "tests/support/mock/variants.h"

#include <stdbool.h>
#include <string.h>

/* Stands for revisions that the hooks must leave alone, and for the private tables without which the
 * closed CUDA runtime does not start. */
static CUresult not_supported(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult look_up_v1(const char *name, void **function, int version, cuuint64_t flags)
{
    cuGetProcAddress(name, function, version, flags, NULL);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

#define ENTRY(name, since) \
    { \
#name, since, false, (void *)name \
    }
#define PER_THREAD(name, since) \
    { \
#name, since, true, (void *)name##_ptsz \
    }
#define OTHER(name, since) \
    { \
#name, since, false, (void *)not_supported \
    }

/* clang-format off */
static const struct {
    const char *name;
    int since;
    bool per_thread;
    void *function;
} entries[] = {
    {"cuGetProcAddress", 11030, false, (void *)look_up_v1}, ENTRY(cuGetProcAddress, 12000),
    OTHER(cuGetExportTable, 3000), ENTRY(cuInit, 2000), ENTRY(cuDriverGetVersion, 2020),
    ENTRY(cuDevicePrimaryCtxRetain, 7000), ENTRY(cuDevicePrimaryCtxReset, 11000), ENTRY(cuCtxSetCurrent, 4000),
    OTHER(cuMemAlloc, 2000), ENTRY(cuMemAlloc, 3020), OTHER(cuMemAlloc, 99000),
    ENTRY(cuMemAllocPitch, 3020), ENTRY(cuMemAllocManaged, 6000), ENTRY(cuMemAllocAsync, 11020),
    ENTRY(cuMemHostAlloc, 2020), ENTRY(cuMemHostRegister, 6050), ENTRY(cuMemFree, 3020),
    ENTRY(cuMemFreeAsync, 11020), ENTRY(cuMemFreeHost, 2000), ENTRY(cuMemHostUnregister, 4000),
    ENTRY(cuIpcGetMemHandle, 4010), ENTRY(cuStreamCreateWithPriority, 5050),
    ENTRY(cuStreamSynchronize, 2000), PER_THREAD(cuStreamSynchronize, 7000),
    ENTRY(cuStreamBeginCapture, 10010), ENTRY(cuStreamEndCapture, 10000), ENTRY(cuGraphLaunch, 10000),
    ENTRY(cuEventCreate, 2000), ENTRY(cuEventRecord, 2000), PER_THREAD(cuEventRecord, 7000),
    ENTRY(cuEventSynchronize, 2000), ENTRY(cuEventDestroy, 4000),
    ENTRY(cuModuleLoadData, 2000), ENTRY(cuModuleUnload, 2000),
    ENTRY(cuLaunchKernel, 4000), PER_THREAD(cuLaunchKernel, 7000),
    ENTRY(cuLaunchKernelEx, 11060), ENTRY(cuLaunchCooperativeKernel, 9000),
};
/* clang-format on */

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status)
{
    *function = NULL;
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
        if (strcmp(name, entries[i].name) == 0 && entries[i].since <= version &&
            (!entries[i].per_thread || flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
            *function = entries[i].function;
    if (status)
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
