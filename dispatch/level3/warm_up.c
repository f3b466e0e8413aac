#include "dispatch/level3/warm_up.h"

#include "dispatch/level3/plan/tiling.h"

enum { LARGEST_SIDE = 512 };

struct setup *kernel_setup(const struct call *call)
{
    static struct setup setups[FAMILY_COUNT][ELEMENT_COUNT];
    return &setups[gemmt_as_square(call).family][call->element];
}

double kernel_loading_seconds(const struct machine *machine)
{
    return machine->gpus[0].properties.simulated ? 0 : KERNEL_LOADING_SECONDS;
}

/* Runs the routine, and the gemm that its tiles need, on whatever the arena holds. */
static void run_on_scratch(struct engine *engine, void *context)
{
    struct call kernels[2] = {*(struct call *)context};
    kernels[1] = call_of_shape(FAMILY_GEMM, kernels[0].element, kernels[0].m, kernels[0].n, kernels[0].k);
    size_t bytes = (size_t)LARGEST_SIDE * LARGEST_SIDE * element_size(kernels[0].element);
    struct gpu *gpu = &engine->gpus[0];
    char *arena =
        memory_budget(engine, 0) >= OPERAND_COUNT * bytes ? gpu_arena(gpu, OPERAND_COUNT * bytes) : NULL;
    for (int i = 0; arena && i < 2; i++) {
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            kernels[i].operands[operand] = (struct matrix){arena + operand * bytes, LARGEST_SIDE};
        gpu->table->kernel(gpu->device, gpu->queues[QUEUE_COMPUTE].stream, &kernels[i]);
    }
    queue_drain(&gpu->queues[QUEUE_COMPUTE]);
}

void describe_kernel_setup(const struct call *call, const struct layout *layout,
                           struct preparation *preparation)
{
    preparation->load = run_on_scratch;
    preparation->sample = gemmt_as_square(call);
    preparation->sample.m = smaller(layout->tile_m, LARGEST_SIDE);
    preparation->sample.n = smaller(layout->tile_n, LARGEST_SIDE);
    preparation->sample.k = smaller(layout->tile_k, LARGEST_SIDE);
}
