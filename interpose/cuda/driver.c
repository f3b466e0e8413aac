#include "interpose/cuda/driver.h"

#include "dispatch/report/log.h"
#include "interpose/cuda/dlsym.h"

#include <dlfcn.h>
#include <stdatomic.h>

void *_Atomic driver_entries[ENTRY_COUNT];

static _Atomic bool adopted;

#define HOOKED_SYMBOL(name, abi, variant, ...) #name #abi #variant,
#define CALLED_SYMBOL(name, abi, ...) #name #abi,

const char *driver_symbol(enum entry entry)
{
    static const char *const symbols[] = {HOOKED_ENTRIES(HOOKED_SYMBOL) CALLED_ENTRIES(CALLED_SYMBOL)};
    return symbols[entry];
}

/* Threads may race through this and store the same values. A lock would deadlock with a constructor that
 * calls CUDA while it holds the dynamic loader's. */
bool driver_adopt(bool load)
{
    if (adopted)
        return true;
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | (load ? 0 : RTLD_NOLOAD));
    if (driver) {
        for (int entry = 0; entry < ENTRY_COUNT; entry++)
            driver_entries[entry] = dlsym_unhooked(driver, driver_symbol(entry));
        adopted = true;
    }
    dlerror();
    return driver;
}

enum managed_mode driver_managed_mode(void)
{
    enum managed_mode mode = settings_get()->managed;
    if (mode == MANAGED_OFF || driver_entries[ENTRY_cuFuncGetParamInfo])
        return mode;
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        log_message(LOG_LEVEL_WARN, "ULMS_MANAGED is ignored: it needs a driver for CUDA 12.4 or later");
    return MANAGED_OFF;
}

int driver_card(void)
{
    CUdevice card = -1;
    return DRIVER(cuCtxGetDevice, &card) == DRIVER_SUCCESS ? card : -1;
}

struct placement driver_locate(uintptr_t address)
{
    unsigned asked[] = {DRIVER_POINTER_MEMORY_TYPE, DRIVER_POINTER_IS_MANAGED, DRIVER_POINTER_DEVICE_ORDINAL};
    unsigned type = 0;
    unsigned managed = 0;
    int card = 0;
    void *answers[] = {&type, &managed, &card};
    if (DRIVER(cuPointerGetAttributes, 3, asked, answers, address) != DRIVER_SUCCESS || type == 0)
        return (struct placement){MEMORY_PAGEABLE, 0};
    enum memory_kind kind = managed                      ? MEMORY_MANAGED
                            : type == DRIVER_MEMORY_HOST ? MEMORY_PINNED
                                                         : MEMORY_DEVICE;
    return (struct placement){kind, card < 0 ? 0 : card};
}

void driver_await_users(uintptr_t address)
{
    CUcontext current = NULL, owner = NULL; /* pools and mappings have no owner */
    (void)DRIVER(cuCtxGetCurrent, &current);
    (void)DRIVER(cuPointerGetAttributes, 1, &(unsigned){DRIVER_POINTER_CONTEXT}, &(void *){&owner}, address);
    if (current)
        (void)DRIVER(cuCtxSynchronize, );
    if (owner && owner != current && DRIVER(cuCtxPushCurrent_v2, owner) == DRIVER_SUCCESS) {
        (void)DRIVER(cuCtxSynchronize, );
        (void)DRIVER(cuCtxPopCurrent_v2, &owner);
    }
}

bool driver_is_capturing(CUstream stream)
{
    unsigned status = DRIVER_NOT_CAPTURING;
    return DRIVER(cuStreamIsCapturing, stream, &status) != DRIVER_SUCCESS || status != DRIVER_NOT_CAPTURING;
}
