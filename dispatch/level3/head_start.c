#include "dispatch/level3/head_start.h"

#include "dispatch/route/admission.h"

/* Short enough to hand over promptly, and wide enough for the CPU's BLAS to run at full speed. */
static const double slice_seconds = 0.06;
enum { NARROWEST_SLICE = 256 };

/* A dimension along which the call falls into smaller calls of the same routine. */
static int64_t *cut_dimension(struct call *call)
{
    if (call->side)
        return call->side == 'L' ? &call->n : &call->m;
    if (call->family != FAMILY_GEMM || (call->k > call->m && call->k > call->n))
        return &call->k;
    return call->n >= call->m ? &call->n : &call->m;
}

/* Takes `width` off the front of the dimension, and returns it as a call. */
static struct call cut_slice(struct call *call, int64_t *dimension, int64_t width)
{
    struct call whole = *call;
    int64_t length = *dimension;
    *dimension = width;
    struct call slice = *call;
    *dimension = length - width;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        struct region before = call_extent(&whole, operand), after = call_extent(call, operand);
        if (before.rows)
            call->operands[operand] = matrix_from(whole.operands[operand], call->element,
                                                  before.rows - after.rows, before.cols - after.cols);
    }
    if (dimension == &call->k)
        call->beta = (struct scalar){1, 0};
    return slice;
}

enum head_start head_start(struct call *call, const struct operation *operation,
                           const struct machine *machine, struct cpu_blas *cpu)
{
    const struct platform *platform = operation->router->platform;
    int64_t *dimension = cut_dimension(call);
    double length = (double)*dimension;
    double cpu_each = operation->bid.cpu_seconds / length, gpu_each = operation->bid.gpu_seconds / length;
    bool alone = false;
    while (platform->engine_state() != ENGINE_READY) {
        double wanted =
            slice_seconds / cpu_each > NARROWEST_SLICE ? slice_seconds / cpu_each : NARROWEST_SLICE;
        if (!alone && wanted * cpu_each > machine->host.cold_start)
            break; /* even one slice would outlast the start */
        if (alone || 1.5 * wanted >= (double)*dimension) {
            cpu->compute(cpu, call);
            return HEAD_START_ALL;
        }
        int64_t width = (int64_t)wanted / 64 * 64;
        struct call slice = cut_slice(call, dimension, width);
        double start = platform->clock_seconds();
        cpu->compute(cpu, &slice);
        cpu_each = (platform->clock_seconds() - start + 1e-9) / (double)width;
        /* The first slice shows how fast the CPU really is, before anything is spent on a start. */
        if (platform->engine_state() == ENGINE_COLD &&
            start_pays(machine, (cpu_each - gpu_each) * (double)*dimension))
            platform->start();
        alone = platform->engine_state() == ENGINE_COLD || platform->engine_state() == ENGINE_UNAVAILABLE;
        if (platform->engine_state() == ENGINE_COLD && cpu_each > gpu_each)
            note_missed_gain(operation->router, machine, (cpu_each - gpu_each) * length);
    }
    return (double)*dimension < length ? HEAD_START_PART : HEAD_START_NONE;
}
