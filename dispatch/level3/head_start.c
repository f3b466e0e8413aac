#include "dispatch/level3/head_start.h"

#include "perfdb/model/arithmetic.h"

/* Long enough to time, and wide enough for the CPU's BLAS to run at full speed. */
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

enum head_start head_start(struct call *call, struct operation *operation, const struct machine *machine,
                           struct cpu_blas *cpu)
{
    const struct platform *platform = operation->platform;
    int64_t *dimension = cut_dimension(call);
    double length = (double)*dimension, expected = operation->terms.cpu_seconds;
    int64_t width = (int64_t)greater(slice_seconds / expected * length, NARROWEST_SLICE) / 64 * 64;
    if (2 * width > *dimension || (double)width / length * expected > machine->host.cold_start / 2)
        return HEAD_START_NONE;
    struct call slice = cut_slice(call, dimension, width);
    double start = platform->clock_seconds();
    cpu->compute(cpu, &slice);
    start_if_due(operation, machine, (platform->clock_seconds() - start) * length / (double)width);
    if (platform->engine_state() == ENGINE_STARTING || platform->engine_state() == ENGINE_READY)
        return HEAD_START_PART;
    cpu->compute(cpu, call);
    return HEAD_START_ALL;
}
