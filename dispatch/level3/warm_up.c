#include "dispatch/level3/warm_up.h"

#include "dispatch/level3/plan/tiling.h"
#include "dispatch/route/admission.h"

enum { LARGEST_SIDE = 512 };

struct setup *kernel_setup(const struct call *call)
{
    static struct setup setups[FAMILY_COUNT][ELEMENT_COUNT];
    return &setups[call->family][call->element];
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
    preparation->sample = *call;
    preparation->sample.m = smaller(layout->tile_m, LARGEST_SIDE);
    preparation->sample.n = smaller(layout->tile_n, LARGEST_SIDE);
    preparation->sample.k = smaller(layout->tile_k, LARGEST_SIDE);
}

/* Further GPUs cost a start each, so they are opened once the first has been busy for that long. A call
 * waits for them if it gains a start from each. */
void open_further_gpus(const struct operation *operation, const struct machine *machine, unsigned holding,
                       struct candidate (*best)(const struct operation *, const struct machine *))
{
    static _Atomic int64_t busy_nanoseconds;
    unsigned open = operation->router->platform->open_gpus(), all = (1U << machine->gpu_count) - 1;
    if ((open & all) == all)
        return;
    busy_nanoseconds += nanoseconds(operation->terms.gpu_seconds);
    if (holding ? !(holding & ~open) : !start_pays(machine, (double)busy_nanoseconds * 1e-9))
        return;
    busy_nanoseconds = 0;
    sigset_t mask = signals_hold(0);
    struct candidate wanted = holding ? (struct candidate){0} : best(operation, machine);
    unsigned gpus = holding;
    for (int i = 0; i < wanted.layout.gpu_count; i++)
        gpus |= 1U << wanted.layout.gpus[i];
    engine_open(gpus);
    signals_release(&mask);
    double gain = operation->terms.gpu_seconds - wanted.predicted.seconds;
    if (holding || (gpus && start_pays(machine, gain / wanted.layout.gpu_count)))
        engine_await_opening();
}
