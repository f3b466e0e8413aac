/* The calls that end a context or a module, and with it what we know about its handles. */
#include "devmem/engine/engine.h"
#include "interpose/cuda/allocations.h"
#include "interpose/cuda/hooks.h"
#include "interpose/cuda/parameters.h"
#include "interpose/cuda/unified.h"

static void forget_context(CUcontext context, int card)
{
    parameters_invalidate();
    unified_retire(context, card);
    allocations_sweep(0, UINTPTR_MAX);
}

CUresult on_context_destroy(enum entry entry, CUcontext context)
{
    CUresult result = DRIVER_AS(cuCtxDestroy_v2, entry, context);
    if (result == DRIVER_SUCCESS)
        forget_context(context, -1);
    return result;
}

/* The engine's streams and pinned memory live in the primary contexts that it shares with the program. */
static void stop_engine_on(int card)
{
    if (engine_state() == ENGINE_COLD)
        return;
    const struct engine *engine = engine_await();
    for (int gpu = 0; engine && gpu < engine->gpu_count; gpu++) {
        const struct device_properties *properties = &engine->gpus[gpu].properties;
        if ((engine->open_gpus >> gpu & 1) && !properties->simulated && properties->card == card) {
            engine_release_memory();
            engine_give_up("the program reset a GPU that the library was using");
            return;
        }
    }
}

CUresult on_card_reset(enum entry entry, CUdevice card)
{
    stop_engine_on(card);
    CUresult result = DRIVER_AS(cuDevicePrimaryCtxReset, entry, card);
    if (result == DRIVER_SUCCESS)
        forget_context(NULL, card);
    return result;
}

CUresult on_card_release(enum entry entry, CUdevice card)
{
    CUresult result = DRIVER_AS(cuDevicePrimaryCtxRelease, entry, card);
    unsigned flags = 0;
    int active = 1;
    if (result == DRIVER_SUCCESS &&
        DRIVER(cuDevicePrimaryCtxGetState, card, &flags, &active) == DRIVER_SUCCESS && !active)
        forget_context(NULL, card);
    return result;
}

CUresult on_module_unload(enum entry entry, CUmodule module)
{
    parameters_invalidate();
    return DRIVER_AS(cuModuleUnload, entry, module);
}

CUresult on_library_unload(enum entry entry, CUlibrary library)
{
    parameters_invalidate();
    return DRIVER_AS(cuLibraryUnload, entry, library);
}
