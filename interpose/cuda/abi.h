/* The types and constants of the CUDA driver's ABI that the hooks use; they are the same in CUDA 12 and
 * 13. tests/interpose/cuda/abi_check.c compares them, and the signatures in entries.h, with the toolkit's. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    DRIVER_SUCCESS = 0,
    DRIVER_OUT_OF_MEMORY = 2,
    DRIVER_NOT_INITIALIZED = 3,
    DRIVER_NOT_READY = 600,
    DRIVER_NOT_SUPPORTED = 801,

    DRIVER_LOOK_UP_PER_THREAD = 2,
    DRIVER_CONCURRENT_MANAGED_ACCESS = 89,
    DRIVER_POINTER_CONTEXT = 1,
    DRIVER_POINTER_MEMORY_TYPE = 2,
    DRIVER_POINTER_IS_MANAGED = 8,
    DRIVER_POINTER_DEVICE_ORDINAL = 9,
    DRIVER_MEMORY_HOST = 1,
    DRIVER_LOCATION_DEVICE = 1,
    DRIVER_LOCATION_HOST = 2,
    DRIVER_ATTACH_GLOBAL = 1,
    DRIVER_STREAM_NON_BLOCKING = 1,
    DRIVER_EVENT_DISABLE_TIMING = 2,
    DRIVER_NOT_CAPTURING = 0,
    DRIVER_CAPTURE_RELAXED = 2,

    /* These stand where a pointer would. */
    DRIVER_STREAM_LEGACY = 1,
    DRIVER_STREAM_PER_THREAD = 2,
    DRIVER_LAUNCH_BUFFER = 1,
    DRIVER_LAUNCH_BUFFER_SIZE = 2
};

struct driver_location {
    unsigned type;
    int id;
};

struct driver_ipc_handle {
    char bytes[64];
};

/* Its first members only. */
struct driver_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    struct CUstream_st *stream;
};

#ifndef CUDA_VERSION
typedef unsigned CUresult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUfunc_st *CUfunction;
typedef struct CUkern_st *CUkernel;
typedef struct CUmod_st *CUmodule;
typedef struct CUlib_st *CUlibrary;
typedef struct CUmemPoolHandle_st *CUmemoryPool;
typedef struct CUmemAllocationProp_st CUmemAllocationProp;
typedef struct driver_location CUmemLocation;
typedef struct driver_ipc_handle CUipcMemHandle;
typedef struct driver_launch_config CUlaunchConfig;
#endif
