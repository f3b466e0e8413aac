#include "dispatch/level3/warm_up.h"

#include "devmem/process/threads.h"
#include "dispatch/level3/plan/tiling.h"
#include "dispatch/route/gate.h"

#include <stdlib.h>

static const double loading_seconds = 0.2;
enum { LARGEST_SIDE = 512 };
enum loading { NOT_LOADED, LOADING, LOADED };

static _Atomic int states[FAMILY_COUNT][ELEMENT_COUNT];

bool kernels_are_loaded(const struct call *call)
{
    return states[call->family][call->element] == LOADED;
}

void note_kernels_loaded(const struct call *call)
{
    states[call->family][call->element] = LOADED;
}

/* Runs the routine, and the gemm that its tiles need, on whatever the arena holds. A failure will show
 * again in a real call. */
static void run_on_scratch(struct engine *engine, void *context)
{
    struct call kernels[2] = {*(struct call *)context};
    kernels[1] = call_of_shape(FAMILY_GEMM, kernels[0].element, kernels[0].m, kernels[0].n, kernels[0].k);
    size_t bytes = (size_t)LARGEST_SIDE * LARGEST_SIDE * element_size(kernels[0].element);
    struct gpu *gpu = &engine->gpus[0];
    char *arena =
        gate_budget(engine, 0) >= OPERAND_COUNT * bytes ? gpu_arena(gpu, OPERAND_COUNT * bytes) : NULL;
    for (int i = 0; arena && i < 2; i++) {
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            kernels[i].operands[operand] = (struct matrix){arena + operand * bytes, LARGEST_SIDE};
        gpu->table->kernel(gpu->device, gpu->queues[QUEUE_COMPUTE].stream, &kernels[i]);
    }
    queue_drain(&gpu->queues[QUEUE_COMPUTE]);
}

static void warm_up(void *kernel)
{
    gate_run(&(struct bid){.gpu_seconds = loading_seconds}, run_on_scratch, NULL, kernel);
    note_kernels_loaded(kernel);
    free(kernel);
}

bool warm_up_first(const struct call *call, const struct plan *plan, double gain_seconds)
{
    const struct settings *settings = gate_settings();
    if (settings->offload != OFFLOAD_AUTO || settings->reproducible || settings->devices.simulated ||
        gain_seconds > loading_seconds)
        return false;
    /* Loading takes a core from the CPU's BLAS, so it waits until it would have been worth a part of that. */
    static _Atomic int64_t forgone_microseconds[FAMILY_COUNT][ELEMENT_COUNT];
    int64_t gain = gain_seconds > 0 ? (int64_t)(gain_seconds * 1e6) : 0;
    if (atomic_fetch_add(&forgone_microseconds[call->family][call->element], gain) + gain <
        (int64_t)(1e6 * loading_seconds / 4))
        return true;
    int state = NOT_LOADED;
    if (!atomic_compare_exchange_strong(&states[call->family][call->element], &state, LOADING))
        return state == LOADING;
    struct call *kernel = malloc(sizeof *kernel);
    if (kernel) {
        const struct layout *layout = &plan->gpu.layout;
        *kernel = *call;
        kernel->m = smaller(layout->tile_m, LARGEST_SIDE);
        kernel->n = smaller(layout->tile_n, LARGEST_SIDE);
        kernel->k = smaller(layout->tile_k, LARGEST_SIDE);
        if (thread_start("ulms-warm", warm_up, kernel))
            return true;
    }
    free(kernel);
    return false;
}
