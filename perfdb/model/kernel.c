/* The constants here describe the shape of the curves, which differs little between machines. Their
 * height comes from the processor's rates, and calibration corrects what is left. */
#include "perfdb/model/kernel.h"

#include "perfdb/model/arithmetic.h"

struct family_traits {
    double cpu_efficiency, gpu_efficiency; /* at large sizes, against gemm */
    double gpu_step_seconds;               /* per step of k that cannot be spread over the GPU */
};

static const struct family_traits traits[FAMILY_COUNT + 1] = {
    [FAMILY_GEMM] = {1, 1, 0},        [FAMILY_SYMM] = {0.95, 0.8, 0},    [FAMILY_HEMM] = {0.95, 0.8, 0},
    [FAMILY_SYRK] = {0.9, 0.9, 0},    [FAMILY_HERK] = {0.9, 0.9, 0},     [FAMILY_SYR2K] = {0.85, 0.85, 0},
    [FAMILY_HER2K] = {0.85, 0.85, 0}, [FAMILY_TRMM] = {0.9, 0.65, 5e-8}, [FAMILY_TRSM] = {0.85, 0.62, 33e-8},
    [FAMILY_ADD] = {1, 1, 0},
};

static double input_bytes(const struct call *call)
{
    double elements = 0;
    for (enum operand operand = OPERAND_A; operand <= OPERAND_B; operand++) {
        struct region extent = call_extent(call, operand);
        elements += (double)extent.rows * (double)extent.cols;
    }
    return elements * (double)element_size(call->element);
}

static double output_bytes(const struct call *call)
{
    return (double)call->m * (double)call->n * (double)element_size(call->element) *
           (family_has_triangular_output(call->family) ? 0.5 : 1);
}

/* Computing and memory traffic overlap, but not perfectly. */
static double overlapped(double computing, double traffic)
{
    return greater(computing, traffic) + 0.25 * lesser(computing, traffic);
}

static double gpu_seconds(const struct processor *gpu, const struct call *call)
{
    const struct family_traits *family = &traits[family_measured_for(call->family)];
    double m = (double)call->m, n = (double)call->n, k = greater((double)call->k, 1);
    double bytes = input_bytes(call) + output_bytes(call) * (call_reads_output(call) ? 2 : 1);
    if (call->family == FAMILY_ADD)
        return gpu->latency + 3 * output_bytes(call) / gpu->bandwidth;

    /* Thread blocks hang over the edges, and over the diagonal of a triangular output. */
    double edge = family_has_triangular_output(call->family) ? 64 : 16;
    double waste = (1 + edge / m) * (1 + edge / n) * (1 + 16 / k);
    double computing = call_flops(call) * waste / (gpu->flops[call->element] * family->gpu_efficiency);
    /* The first wave of blocks walks along k before the GPU is full; longer sums are split. */
    double first_wave = lesser(k, 1024) * 1e-8;
    return gpu->latency + first_wave + k * family->gpu_step_seconds +
           overlapped(computing, bytes / gpu->bandwidth);
}

static double cpu_seconds_on(const struct processor *cpu, const struct call *call, double threads)
{
    double m = (double)call->m, n = (double)call->n, k = greater((double)call->k, 1);
    double share = threads / cpu->threads;
    /* Each thread packs panels for its own part of the output: the thinner the part, the dearer. */
    double packing = 6 + 6 * threads;
    double waste = 1 + packing / greater(m, n) + lesser(packing, 24) / lesser(m, n) + 4 / k;
    if (threads > 1)
        waste += packing / greater(m, n);
    double rate =
        cpu->flops[call->element] * share * traits[family_measured_for(call->family)].cpu_efficiency;

    /* Any beta but 1 costs a pass of its own over the output. Small operands stay in the caches. */
    bool scales = !family_is_in_place(call->family) && (call->beta.real != 1 || call->beta.imag != 0);
    double footprint = input_bytes(call) + output_bytes(call);
    double bytes = footprint + output_bytes(call) * (scales ? 1.5 : 0.5);
    double from_memory = 0.25 + 0.75 * footprint / (footprint + 2e6 * threads);
    double traffic = bytes * from_memory / (cpu->bandwidth * lesser(1, 2 * share));

    double waking = threads > 1 ? 3e-6 + 0.5e-6 * threads : 0;
    return cpu->latency + waking + overlapped(call_flops(call) * waste / rate, traffic);
}

double modelled_seconds(const struct processor *processor, const struct call *call)
{
    if (call->m <= 0 || call->n <= 0)
        return processor->latency;
    if (processor->threads == 0)
        return gpu_seconds(processor, call);
    /* A BLAS keeps small calls on one thread. */
    return lesser(cpu_seconds_on(processor, call, 1), cpu_seconds_on(processor, call, processor->threads));
}

void kernel_sizes(const struct call *call, double size[SAMPLE_SIZES])
{
    bool gemm = call->family == FAMILY_GEMM;
    size[2] = gemm ? (double)call->k : 0;
    if (gemm) {
        size[0] = (double)call->m;
        size[1] = (double)call->n;
    } else if (family_has_triangular_output(call->family)) {
        size[0] = (double)call->n;
        size[1] = (double)call->k;
    } else {
        size[0] = (double)call->k;
        size[1] = (double)(call->side == 'R' ? call->m : call->n);
    }
}

struct call kernel_of_sizes(enum family family, enum element element, const double size[SAMPLE_SIZES])
{
    int64_t first = (int64_t)size[0], second = (int64_t)size[1];
    return call_of_shape(family, element, first, second, family == FAMILY_GEMM ? (int64_t)size[2] : second);
}

bool kernel_by_name(const char *name, enum family *family, enum element *element)
{
    for (*family = 0; *family < FAMILY_COUNT; ++*family) {
        for (*element = 0; *element < ELEMENT_COUNT; ++*element) {
            const char *known = routine_name(*family, *element);
            if (known && strcmp(known, name) == 0)
                return true;
        }
    }
    return false;
}
