#include "dispatch/level3/head_start.h"

#include "devmem/process/threads.h"
#include "dispatch/route/gate.h"

/* Short enough to hand over promptly, and wide enough for the CPU's BLAS to run at full speed. */
static const double slab_seconds = 0.06;
enum { NARROWEST_SLAB = 256 };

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
static struct call cut_slab(struct call *call, int64_t *dimension, int64_t width)
{
    struct call whole = *call;
    int64_t length = *dimension;
    *dimension = width;
    struct call slab = *call;
    *dimension = length - width;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        struct region before = call_extent(&whole, operand), after = call_extent(call, operand);
        if (before.rows)
            call->operands[operand] = matrix_from(whole.operands[operand], call->element,
                                                  before.rows - after.rows, before.cols - after.cols);
    }
    if (dimension == &call->k)
        call->beta = (struct scalar){1, 0};
    return slab;
}

bool head_start(struct call *call, const struct choice *choice, const struct machine *machine,
                struct cpu_blas *cpu)
{
    int64_t *dimension = cut_dimension(call);
    double length = (double)*dimension;
    double cpu_each = choice->cpu_seconds / length, gpu_each = choice->gpu_seconds / length;
    bool alone = false;
    while (engine_state() != ENGINE_READY) {
        double wanted = slab_seconds / cpu_each > NARROWEST_SLAB ? slab_seconds / cpu_each : NARROWEST_SLAB;
        if (!alone && wanted * cpu_each > machine->host.cold_start)
            return true; /* even one slab would outlast the start */
        if (alone || 1.5 * wanted >= (double)*dimension) {
            cpu->compute(cpu, call);
            return false;
        }
        int64_t width = (int64_t)wanted / 64 * 64;
        struct call slab = cut_slab(call, dimension, width);
        double start = clock_seconds();
        cpu->compute(cpu, &slab);
        cpu_each = (clock_seconds() - start + 1e-9) / (double)width;
        /* The first slab shows how fast the CPU really is, before anything is spent on a start. */
        if (engine_state() == ENGINE_COLD &&
            gate_start_pays(machine, (cpu_each - gpu_each) * (double)*dimension))
            gate_start();
        alone = engine_state() == ENGINE_COLD || engine_state() == ENGINE_UNAVAILABLE;
        if (engine_state() == ENGINE_COLD && cpu_each > gpu_each)
            gate_forgo(machine, (cpu_each - gpu_each) * length);
    }
    return true;
}
