/* Emulated double precision beside the native kind, for speed and accuracy. The arena holds three operands.
 */
#include "microbench/emulation/accuracy.h"

#include "devmem/process/threads.h"
#include "microbench/timing/state.h"
#include "perfdb/model/emulation.h"

#include <float.h>
#include <math.h>

extern const struct suite emulation_suite;

enum { SIMULATED_SIDE = 128 };

static const enum element elements[] = {ELEMENT_D, ELEMENT_Z};

struct contest {
    struct bench *bench;
    int index;
    struct gpu *gpu;
    int least_side, largest_side;
    char *staging; /* pinned, and idle during this job */
    struct call call;
};

static size_t operand_bytes(int side)
{
    return (size_t)side * side * element_size(ELEMENT_Z);
}

static struct call cube_in(char *memory, size_t stride, enum element element, int side)
{
    struct call call = call_of_shape(FAMILY_GEMM, element, side, side, side);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        call.operands[operand].data = memory + operand * stride;
    return call;
}

static bool copy(struct gpu *gpu, void *to, const void *from, size_t bytes)
{
    return gpu->table->copy(gpu->device, gpu->queues[QUEUE_COMPUTE].stream,
                            &(struct copy){to, from, bytes, bytes, bytes, 1}) == DEVICE_OK &&
           bench_await(gpu, 1U << QUEUE_COMPUTE);
}

static void enter(struct contest *contest, enum element element, int side, bool emulated)
{
    struct gpu *gpu = contest->gpu;
    gpu->table->emulate(gpu->device, emulated, gpu->workspace);
    contest->call = cube_in(gpu->arena, operand_bytes(side), element, side);
}

static double multiply(void *context)
{
    const struct contest *contest = context;
    struct gpu *gpu = contest->gpu;
    double start = clock_seconds();
    bool done =
        gpu->table->kernel(gpu->device, gpu->queues[QUEUE_COMPUTE].stream, &contest->call) == DEVICE_OK &&
        bench_await(gpu, 1U << QUEUE_COMPUTE);
    return done ? clock_seconds() - start : -1;
}

/* The emulated error over the allowed one, or negative on failure. Two sound sums differ by a factor of 2. */
static double error_ratio(struct contest *contest, enum element element, int which)
{
    size_t bytes = operand_bytes(contest->least_side);
    struct call host = cube_in(contest->staging, bytes, element, contest->least_side);
    hard_product_fill(&host, which);
    double errors[2];
    for (int emulated = 0; emulated < 2; emulated++) {
        enter(contest, element, contest->least_side, emulated);
        /* An input takes the output's place first, so that no earlier result can pass for this one. */
        void *output = contest->call.operands[OPERAND_C].data;
        if (!copy(contest->gpu, contest->gpu->arena, contest->staging, 2 * bytes) ||
            !copy(contest->gpu, output, contest->staging, bytes) || multiply(contest) < 0 ||
            !copy(contest->gpu, host.operands[OPERAND_C].data, output, bytes))
            return -1;
        errors[emulated] = product_error(&host);
    }
    return isfinite(errors[1]) ? errors[1] / fmax(2 * errors[0], DBL_EPSILON) : INFINITY;
}

static double worst_error_ratio(struct contest *contest)
{
    double worst = 0;
    for (int i = 0; i < 2 * HARD_PRODUCT_COUNT; i++) {
        double ratio = error_ratio(contest, elements[i % 2], i / 2);
        if (ratio < 0)
            return ratio;
        worst = fmax(worst, ratio);
    }
    /* The range of a sample. */
    return fmin(fmax(worst, 1e-6), 1e6);
}

static bool fill_inputs(const struct contest *contest)
{
    char *arena = contest->gpu->arena;
    size_t done = operand_bytes(contest->least_side);
    bench_fill_random(contest->staging, done / sizeof(double), ELEMENT_D);
    bool filled = copy(contest->gpu, arena, contest->staging, done);
    for (; filled && done < 2 * operand_bytes(contest->largest_side); done *= 2)
        filled = copy(contest->gpu, arena + done, arena, done);
    return filled;
}

static bool time_side(struct contest *contest, int side)
{
    for (int i = 0; i < 4; i++) {
        enum element element = elements[i / 2];
        bool emulated = i % 2;
        enter(contest, element, side, emulated);
        /* The first run loads kernels. */
        struct timing timing = multiply(contest) < 0
                                   ? (struct timing){0}
                                   : bench_sample(multiply, contest, 0.03 * fmax(contest->bench->scale, 1));
        if (timing.seconds == 0)
            return false;
        bench_record(contest->bench, contest->index, emulation_sample(element, emulated),
                     (double[SAMPLE_SIZES]){side}, call_flops(&contest->call), timing);
    }
    return true;
}

static bool hold_contest(struct contest *contest)
{
    double error = worst_error_ratio(contest);
    if (error < 0 || !fill_inputs(contest))
        return false;
    bench_record(contest->bench, contest->index, EMULATION_ERROR_SAMPLE, (double[SAMPLE_SIZES]){1}, 1,
                 (struct timing){error, 0, 1});
    /* Emulation wins only at larger sizes, so of those only the last depends on the time. */
    for (int side = contest->least_side; side <= contest->largest_side; side *= 2)
        if ((side < LARGEST_EMULATED_SIDE || bench_seconds_left(contest->bench) > 0) &&
            !time_side(contest, side))
            return false;
    return true;
}

static void measure_gpu(struct bench *bench, struct engine *engine, int index)
{
    struct gpu *gpu = &engine->gpus[index];
    if (gpu->cannot_emulate)
        return;
    bool simulated = gpu->properties.simulated;
    struct contest contest = {bench,
                              index,
                              gpu,
                              simulated ? SIMULATED_SIDE : LEAST_EMULATED_SIDE,
                              simulated ? SIMULATED_SIDE : LARGEST_EMULATED_SIDE,
                              .staging = engine->staging};
    gpu_release(gpu);
    gpu->emulated_from = 1;
    if (!gpu_arena(gpu, OPERAND_COUNT * operand_bytes(contest.largest_side)) || !gpu->workspace)
        bench_fail(bench, index, emulation_suite.title, "too little of the GPU's memory is free");
    else if (!hold_contest(&contest))
        bench_device_failed(bench, engine, index, emulation_suite.title);
    gpu_release(gpu);
    gpu->emulated_from = 0;
}

const struct suite emulation_suite = {
    .title = "emulated double precision",
    .routines = "fp64",
    .gpu_seconds = 1,
    .measure_gpu = measure_gpu,
};
