#include "dispatch/level3/warm_up.h"

#include "devmem/process/threads.h"
#include "dispatch/level3/plan/tiling.h"
#include "dispatch/route/admission.h"

#include <stdlib.h>

enum { LARGEST_SIDE = 512 };

struct setup *kernel_setup(const struct call *call)
{
    static struct setup setups[FAMILY_COUNT][ELEMENT_COUNT];
    return &setups[call->family][call->element];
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
    process_router()->queued_nanoseconds += nanoseconds(KERNEL_LOADING_SECONDS);
    gate_run(&(struct bid){.gpu_seconds = KERNEL_LOADING_SECONDS}, run_on_scratch, NULL, kernel);
    process_router()->queued_nanoseconds -= nanoseconds(KERNEL_LOADING_SECONDS);
    kernel_setup(kernel)->state = SETUP_DONE;
    free(kernel);
}

bool load_kernels_in_background(const struct call *call, const struct layout *layout)
{
    struct call *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return false;
    *kernel = *call;
    kernel->m = smaller(layout->tile_m, LARGEST_SIDE);
    kernel->n = smaller(layout->tile_n, LARGEST_SIDE);
    kernel->k = smaller(layout->tile_k, LARGEST_SIDE);
    if (thread_start("ulms-warm", warm_up, kernel))
        return true;
    free(kernel);
    return false;
}
