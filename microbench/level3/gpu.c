/* A GPU as a target. The arena holds the three operands and then a scratch area. */
#include "microbench/level3/level3.h"

#include "devmem/process/threads.h"
#include "microbench/links/power.h"

#include <math.h>
#include <string.h>

enum { ARENA_PARTS = OPERAND_COUNT + 1, ALIGNMENT = 256 };

struct gpu_target {
    struct target target;
    struct engine *engine;
    struct gpu *gpu;
    char *arena;
};

static bool copy_now(struct gpu *gpu, int queue, char *to, const char *from, size_t bytes)
{
    struct copy copy = {to, from, bytes, bytes, bytes, 1};
    return gpu->table->copy(gpu->device, gpu->queues[queue].stream, &copy) == DEVICE_OK &&
           bench_await(gpu, 1U << queue);
}

/* Copies one half of the scratch area, or this much of it, to the other. */
static bool stir_scratch(const struct gpu_target *self, size_t bytes)
{
    size_t half = self->target.operand_bytes / 2;
    char *scratch = self->arena + OPERAND_COUNT * self->target.operand_bytes;
    return copy_now(self->gpu, QUEUE_PEER, scratch, scratch + half, bytes < half ? bytes : half);
}

static bool clear_l2(const struct gpu_target *self)
{
    const struct device_properties *properties = &self->gpu->properties;
    return properties->simulated || properties->l2_bytes == 0 || stir_scratch(self, properties->l2_bytes);
}

static double fail(const struct gpu_target *self, const char *name)
{
    bench_device_failed(self->target.bench, self->engine, self->target.gpu, name);
    return -1;
}

/* Short calls are timed in batches over the compute queues, each on operands of its own, as tiles are. */
static double run(struct target *target, const struct call *call, double guess)
{
    const struct gpu_target *self = (struct gpu_target *)target;
    struct gpu *gpu = self->gpu;
    const char *name = routine_name(call->family, call->element);
    size_t count = guess > 4e-3 ? 1 : COMPUTE_QUEUES * (guess > 60e-6 ? 1 : guess > 20e-6 ? 2 : 4);
    size_t strides[OPERAND_COUNT];
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        strides[operand] = (operand_bytes(call, operand) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        while (count > 1 && count * strides[operand] > target->operand_bytes)
            count--;
    }
    if (!clear_l2(self))
        return fail(self, name);

    unsigned queues = 0;
    double start = clock_seconds();
    for (size_t i = 0; i < count; i++) {
        struct call kernel = *call;
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
            if (strides[operand] > 0)
                kernel.operands[operand].data =
                    self->arena + operand * target->operand_bytes + i * strides[operand];
        }
        int queue = QUEUE_COMPUTE + (int)(i % COMPUTE_QUEUES);
        queues |= 1U << queue;
        if (gpu->table->kernel(gpu->device, gpu->queues[queue].stream, &kernel) != DEVICE_OK)
            return fail(self, name);
    }
    return bench_await(gpu, queues) ? (clock_seconds() - start) / (double)count : fail(self, name);
}

static bool fill(struct target *target, const void *pattern)
{
    const struct gpu_target *self = (struct gpu_target *)target;
    /* The staging pool is pinned, and idle during this job. */
    memcpy(self->engine->staging, pattern, PATTERN_BYTES);
    bool filled = copy_now(self->gpu, QUEUE_UP, self->arena, self->engine->staging, PATTERN_BYTES);
    for (size_t done = PATTERN_BYTES; filled && done < ARENA_PARTS * target->operand_bytes; done *= 2)
        filled = copy_now(self->gpu, QUEUE_PEER, self->arena + done, self->arena, done);
    if (!filled)
        fail(self, level3_suite.title);
    return filled;
}

/* Multiplies until the time per call, and so the clock, is steady. Returns the watts drawn by then. */
static double warm_up(struct gpu_target *self)
{
    struct target *target = &self->target;
    const struct device_properties *properties = &self->gpu->properties;
    struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, 256, 256, 256);
    bool metered = gpu_watts(properties) > 0;
    double start = clock_seconds(), patience = 1.2 * fmin(target->bench->scale, 4), previous = 0;
    for (int steady = 0; clock_seconds() - start < patience;) {
        double seconds = run(target, &call, 1);
        if (seconds < 0)
            return 0;
        struct call larger = call_of_shape(FAMILY_GEMM, ELEMENT_D, 2 * call.m, 2 * call.m, 2 * call.m);
        if (seconds < 1.5e-3 && target_holds(target, &larger))
            call = larger;
        steady = fabs(seconds - previous) < 0.03 * seconds ? steady + 1 : 0;
        previous = seconds;
        if (steady >= 10 && clock_seconds() - start > (metered ? 0.85 : 0.2) * patience)
            break;
    }
    return gpu_watts(properties);
}

static double bandwidth_trial(void *context)
{
    double start = clock_seconds();
    return stir_scratch(context, SIZE_MAX) ? clock_seconds() - start : fail(context, "bandwidth");
}

static void measure_own(struct target *target, struct processor *figures)
{
    figures->watts = warm_up((struct gpu_target *)target);
    double bytes = (double)target->operand_bytes;
    struct timing timing = bench_sample(bandwidth_trial, target, 0.05 * target->bench->scale);
    bench_note(target->bench, target->gpu, "bandwidth", (double[SAMPLE_SIZES]){bytes}, bytes, timing);
    figures->bandwidth = timing.seconds > 0 ? bytes / timing.seconds : 0;
}

void level3_measure_gpu(struct bench *bench, struct engine *engine, int gpu)
{
    struct gpu_target self = {
        .target =
            {
                .bench = bench,
                .gpu = gpu,
                .gemm_sizes = {16, 64, 256, 512, 1024, 2048, 8192},
                .other_sizes = {16, 128, 256, 512, 1024, 2048, 8192},
                .fill = fill,
                .run = run,
                .measure_own = measure_own,
            },
        .engine = engine,
        .gpu = &engine->gpus[gpu],
    };
    /* A power of two, as fill needs. A simulated GPU's memory is the host's. */
    size_t bytes = bench_buffer_bytes(bench, self.gpu->properties.simulated ? 32 << 20 : 1 << 30);
    size_t budget = gpu_budget(self.gpu, 0.9);
    while (ARENA_PARTS * bytes > budget && bytes > PATTERN_BYTES)
        bytes /= 2;
    self.target.operand_bytes = bytes;
    self.arena = gpu_arena(self.gpu, ARENA_PARTS * bytes);
    if (self.arena)
        level3_measure(&self.target);
    else
        fail(&self, level3_suite.title);
}
