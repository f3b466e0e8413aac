/* A processor's rates, and the order and time in which its routines are measured. */
#include "microbench/level3/level3.h"

#include "devmem/process/threads.h"
#include "microbench/timing/trials.h"
#include "perfdb/model/kernel.h"

#include <math.h>
#include <stdlib.h>

const struct processor *target_processor(const struct target *target)
{
    const struct machine *machine = bench_machine(target->bench);
    return target->gpu == BENCH_CPU ? &machine->host.processor : &machine->gpus[target->gpu].processor;
}

size_t operand_bytes(const struct call *call, enum operand operand)
{
    struct region extent = call_extent(call, operand);
    return (size_t)(extent.rows * extent.cols) * element_size(call->element);
}

bool target_holds(const struct target *target, const struct call *call)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        if (operand_bytes(call, operand) > target->operand_bytes)
            return false;
    }
    return true;
}

struct timing target_time(struct target *target, const struct call *call, double cap)
{
    struct trials trials = {0};
    double deadline = clock_seconds() + cap, guess = modelled_seconds(target_processor(target), call);
    do {
        double seconds = target->run(target, call, guess);
        if (seconds < 0)
            return (struct timing){0};
        trials_add(&trials, seconds);
    } while (!trials_suffice(&trials) && clock_seconds() < deadline);
    return trials_timing(&trials);
}

/* Times the largest cube that `seconds` allow, and sets the rate at which the model agrees with it. */
static bool measure_flops(struct target *target, enum element element, double seconds)
{
    struct call call = call_of_shape(FAMILY_GEMM, element, 128, 128, 128);
    for (;;) {
        /* The first call may load the kernel, so a slow one gets a second chance. */
        double took = target->run(target, &call, 1);
        if (took > seconds / 12)
            took = target->run(target, &call, 1);
        if (took < 0)
            return false;
        struct call larger = call_of_shape(FAMILY_GEMM, element, 2 * call.m, 2 * call.m, 2 * call.m);
        if (took > seconds / 12 || !target_holds(target, &larger))
            break;
        call = larger;
    }
    struct timing timing = target_time(target, &call, seconds / 2);
    if (timing.seconds == 0)
        return false;
    const double size[] = {(double)call.m, (double)call.n, (double)call.k};
    char name[] = {'f', 'l', 'o', 'p', 's', '_', "sdcz"[element], '\0'};
    bench_note(target->bench, target->gpu, name, size, call_flops(&call), timing);

    struct processor fitted = *target_processor(target);
    double achieved = call_flops(&call) / timing.seconds;
    fitted.flops[element] = achieved;
    for (int step = 0; step < 8; step++) {
        double rate = fitted.flops[element] * modelled_seconds(&fitted, &call) / timing.seconds;
        fitted.flops[element] = fmin(rate, 2 * achieved);
    }
    bench_processor_figures(target->bench, target->gpu)->flops[element] = fitted.flops[element];
    bench_refresh(target->bench);
    return true;
}

static void measure_latency(struct target *target, struct processor *figures)
{
    struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, 2, 2, 2);
    if (target->run(target, &call, 1) < 0)
        return;
    struct timing timing = target_time(target, &call, 0.02 * target->bench->scale);
    bench_note(target->bench, target->gpu, "latency", (double[]){2, 2, 2}, call_flops(&call), timing);
    figures->latency = timing.seconds;
}

/* Small values keep a unit triangular matrix near the identity, so that calls that overwrite their input
 * can be repeated without overflow or denormals. */
static bool fill(struct target *target, enum element real)
{
    size_t count = PATTERN_BYTES / element_size(real);
    void *pattern = malloc(PATTERN_BYTES);
    if (!pattern)
        return false;
    bench_fill_random(pattern, count, real);
    for (size_t i = 0; i < count; i++) {
        if (real == ELEMENT_S)
            ((float *)pattern)[i] *= 0x1p-12F;
        else
            ((double *)pattern)[i] *= 0x1p-12;
    }
    bool filled = target->fill(target, pattern);
    free(pattern);
    return filled;
}

/* Time goes where the sizes are most and where programs spend theirs. */
static double weight_of(enum family family, enum element element)
{
    if (!routine_name(family, element) || family_measured_for(family) != family)
        return 0;
    if (family == FAMILY_GEMM)
        return element == ELEMENT_D ? 11 : 7;
    return family == FAMILY_SYRK || family == FAMILY_HERK || family == FAMILY_TRSM ? 2 : 1;
}

static double wanted_weight(const struct target *target, enum family family, enum element element)
{
    double weight = weight_of(family, element);
    return weight > 0 && bench_wants(target->bench, routine_name(family, element)) ? weight : 0;
}

static double element_weight(const struct target *target, enum element element)
{
    double weight = 0;
    for (enum family family = 0; family < FAMILY_COUNT; family++)
        weight += wanted_weight(target, family, element);
    return weight;
}

/* `weight_left` is that of every routine still to come, this element's included. */
static void measure_element(struct target *target, enum element element, double weight_left)
{
    struct bench *bench = target->bench;
    measure_flops(target, element, 0.25 * bench->scale);
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        double weight = wanted_weight(target, family, element);
        if (weight == 0)
            continue;
        /* A routine that is measured alone need not take the time of all. */
        double seconds = weight * fmin(bench_seconds_left(bench) / weight_left, 0.4 * bench->scale);
        sweep_routine(target, family, element, seconds);
        weight_left -= weight;
    }
}

void level3_measure(struct target *target)
{
    static const enum element order[] = {ELEMENT_D, ELEMENT_Z, ELEMENT_S, ELEMENT_C};
    if (!fill(target, ELEMENT_D))
        return;
    struct processor *figures = bench_processor_figures(target->bench, target->gpu);
    target->measure_own(target, figures);
    measure_latency(target, figures);
    bench_refresh(target->bench);

    double weight_left = 0;
    for (enum element element = 0; element < ELEMENT_COUNT; element++)
        weight_left += element_weight(target, element);
    for (int i = 0; i < ELEMENT_COUNT && weight_left > 0; i++) {
        if (order[i] == ELEMENT_S && !fill(target, ELEMENT_S))
            return;
        double weight = element_weight(target, order[i]);
        if (weight > 0)
            measure_element(target, order[i], weight_left);
        weight_left -= weight;
    }
}

const struct suite level3_suite = {
    .title = "level-3 routines",
    .routines =
        "sgemm dgemm cgemm zgemm ssymm dsymm csymm zsymm chemm zhemm ssyrk dsyrk csyrk zsyrk cherk zherk "
        "ssyr2k dsyr2k csyr2k zsyr2k cher2k zher2k strmm dtrmm ctrmm ztrmm strsm dtrsm ctrsm ztrsm",
    .cpu_seconds = 12,
    .gpu_seconds = 7,
    .measure_cpu = level3_measure_cpu,
    .measure_gpu = level3_measure_gpu,
};
