/* For each hooked entry: the wrapper that look-ups hand out, and an exported symbol for programs that
 * are linked with the driver. */
#include "devmem/process/threads.h"
#include "dispatch/report/log.h"
#include "interpose/cuda/counters.h"
#include "interpose/cuda/dlsym.h"
#include "interpose/cuda/hooks.h"

#include <dlfcn.h>
#include <stdatomic.h>

/* Keeps a call from being seen again where the driver, or a tool under it, makes it through another. */
static _Thread_local bool in_handler __attribute__((tls_model("initial-exec")));

#define WRAPPER(name, abi, variant, since, scope, handler, ...) \
    static CUresult wrap_##name##abi##variant PARAMETERS_OF(__VA_ARGS__) \
    { \
        enum entry entry = ENTRY_##name##abi##variant; \
        if (SCOPE_##scope == SCOPE_ANYONE) \
            return handler(entry, APPLY(UNPACK, ARGUMENTS_OF(__VA_ARGS__))); \
        if (on_library_thread || in_handler || cuda_was_forked) \
            return DRIVER_AS(name##abi##variant, entry, APPLY(UNPACK, ARGUMENTS_OF(__VA_ARGS__))); \
        in_handler = true; \
        CUresult result = handler(entry, APPLY(UNPACK, ARGUMENTS_OF(__VA_ARGS__))); \
        in_handler = false; \
        return result; \
    }
HOOKED_ENTRIES(WRAPPER)

#define HOOK(name, abi, variant, since, scope, ...) \
    {#name, since, sizeof #variant > 1, SCOPE_##scope, (void *)wrap_##name##abi##variant},
const struct hook hooks[HOOK_COUNT] = {HOOKED_ENTRIES(HOOK)};

void *hook_or(enum entry entry, void *real)
{
    if (!driver_entries[entry] ||
        (hooks[entry].scope == SCOPE_MANAGED && driver_managed_mode() == MANAGED_OFF))
        return real;
    static _Atomic bool logged[HOOK_COUNT];
    if (!atomic_exchange(&logged[entry], true))
        log_message(LOG_LEVEL_DEBUG, "hooked %s", driver_symbol(entry));
    return hooks[entry].wrapper;
}

CUstream hook_stream(enum entry entry, CUstream stream)
{
    uintptr_t implicit = hooks[entry].per_thread ? DRIVER_STREAM_PER_THREAD : DRIVER_STREAM_LEGACY;
    return stream ? stream : (CUstream)implicit;
}

bool hooks_contain(const void *address)
{
    Dl_info ours;
    Dl_info theirs;
    return dladdr(hooks, &ours) && dladdr(address, &theirs) && ours.dli_fbase == theirs.dli_fbase;
}

/* A definition between ours and the driver's belongs to another tool, or to a stub that loads the driver.
 * It gets the call untouched, and meets the wrapper when it looks the driver's up. */
static void *export_target(enum entry entry)
{
    static void *_Atomic targets[HOOK_COUNT];
    void *target = targets[entry];
    if (target)
        return target;
    target = dlsym_unhooked(RTLD_NEXT, driver_symbol(entry));
    if (driver_adopt(!target) && (!target || target == driver_entries[entry]))
        target = hook_or(entry, driver_entries[entry]);
    dlerror();
    targets[entry] = target;
    return target;
}

#define EXPORTED(name, abi, variant, since, scope, handler, ...) \
    __attribute__((visibility("default"))) name##abi##variant##_function name##abi##variant; \
    CUresult name##abi##variant PARAMETERS_OF(__VA_ARGS__) \
    { \
        name##abi##variant##_function *target = export_target(ENTRY_##name##abi##variant); \
        return target ? target ARGUMENTS_OF(__VA_ARGS__) : DRIVER_NOT_INITIALIZED; \
    }
HOOKED_ENTRIES(EXPORTED)
