/* Runs the suites and shares the time out among them. */
#include "microbench/timing/state.h"

#include "devmem/process/threads.h"
#include "dispatch/route/describe.h"
#include "perfdb/builtin/builtin.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SUITE(name) extern const struct suite name##_suite;
MICROBENCH_SUITES
#undef SUITE

#define SUITE(name) &name##_suite,
static const struct suite *const suites[] = {&links_suite, &level3_suite, MICROBENCH_SUITES NULL};
#undef SUITE

/* The rest of the allowed time is for overruns, the summary and leaving. */
static const double planned_part = 0.86;

/* Steps through a suite's names; `*cursor` starts at suite->routines. */
static bool next_routine(const char **cursor, char name[SAMPLE_NAME_BYTES])
{
    *cursor += strspn(*cursor, " ");
    int length = (int)strcspn(*cursor, " ");
    snprintf(name, SAMPLE_NAME_BYTES, "%.*s", length, *cursor);
    *cursor += length;
    return length > 0;
}

const char *calibration_unknown_kernel(const char *kernels)
{
    for (const char *item = kernels; item; item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL) {
        bool known = false;
        char name[SAMPLE_NAME_BYTES];
        for (const struct suite *const *suite = suites; *suite; suite++) {
            for (const char *cursor = (*suite)->routines; next_routine(&cursor, name);)
                known |= pattern_selects(item, name);
        }
        if (!known)
            return item;
    }
    return NULL;
}

void calibration_list_kernels(FILE *out)
{
    for (const struct suite *const *suite = suites; *suite; suite++) {
        char name[SAMPLE_NAME_BYTES];
        int column = fprintf(out, "  %s:", (*suite)->title);
        for (const char *cursor = (*suite)->routines; next_routine(&cursor, name);) {
            if (column + (int)strlen(name) > 78)
                column = fprintf(out, "\n   ");
            column += fprintf(out, " %s", name);
        }
        fputc('\n', out);
    }
}

static bool suite_is_wanted(const struct bench *bench, const struct suite *suite)
{
    char name[SAMPLE_NAME_BYTES];
    for (const char *cursor = suite->routines; next_routine(&cursor, name);) {
        if (bench_wants(bench, name))
            return true;
    }
    return false;
}

static void open_gpus(struct bench *bench, struct engine *engine)
{
    unsigned distinct = 0;
    for (int g = 0; g < engine->gpu_count; g++) {
        bool repeated = false;
        for (int earlier = 0; earlier < g; earlier++)
            repeated |= engine->gpus[earlier].properties.card == engine->gpus[g].properties.card;
        distinct |= (unsigned)!repeated << g;
    }
    engine_open(distinct);
    engine_await_opening();

    struct machine *measured = &bench->calibration->profile.machine;
    for (int g = 0; g < engine->gpu_count; g++) {
        if ((distinct & engine->open_gpus) >> g & 1) {
            bench->gpus[bench->gpu_count++] = g;
            measured->gpus[measured->gpu_count++].properties = engine->gpus[g].properties;
        } else if (distinct >> g & 1) {
            bench_fail(bench, g, "anything", "the GPU cannot be opened");
        }
    }
}

static void describe_machine(struct bench *bench, const struct engine *engine)
{
    struct cpu_properties cpu = cpu_properties_read();
    struct node_share share = node_share_read(settings_get());
    struct device_properties gpus[MAX_GPUS] = {0};
    for (int g = 0; g < engine->gpu_count; g++)
        gpus[g] = engine->gpus[g].properties;
    machine_builtin(&bench->current.machine, &cpu, share.cores, engine->threads, gpus, engine->gpu_count);
    profile_hardware(&cpu, gpus[0].simulated, bench->calibration->profile.hardware);
    bench_host_figures(bench)->cores = share.cores;
}

/* One half of a suite on one device. */
struct stage {
    struct bench *bench;
    const struct suite *suite;
    int gpu;
    double seconds;
};

/* The CPU comes last, because an idle BLAS's threads spin for a while and would slow the transfers. */
static int list_stages(struct bench *bench, struct stage *stages)
{
    int count = 0;
    for (int i = 0; i <= bench->gpu_count; i++) {
        int gpu = i < bench->gpu_count ? bench->gpus[i] : BENCH_CPU;
        for (const struct suite *const *entry = suites; *entry; entry++) {
            const struct suite *suite = *entry;
            bool exists = gpu == BENCH_CPU ? suite->measure_cpu != NULL : suite->measure_gpu != NULL;
            double seconds = gpu == BENCH_CPU ? suite->cpu_seconds : suite->gpu_seconds;
            if (exists && suite_is_wanted(bench, suite))
                stages[count++] = (struct stage){bench, suite, gpu, seconds * bench->scale};
        }
    }
    return count;
}

static void gpu_stage(struct engine *engine, void *context)
{
    const struct stage *stage = context;
    stage->suite->measure_gpu(stage->bench, engine, stage->gpu);
}

static void run_stage(struct stage *stage, double seconds)
{
    struct bench *bench = stage->bench;
    bench->stage_start = clock_seconds();
    bench->deadline = bench->stage_start + seconds;
    if (stage->gpu == BENCH_CPU)
        snprintf(bench->stage, sizeof bench->stage, "CPU: %s", stage->suite->title);
    else
        snprintf(bench->stage, sizeof bench->stage, "GPU %d: %s",
                 bench_machine(bench)->gpus[stage->gpu].properties.card, stage->suite->title);
    bench_show_progress(bench);

    if (stage->gpu == BENCH_CPU)
        stage->suite->measure_cpu(bench);
    else if (!engine_run(gpu_stage, NULL, stage))
        bench_fail(bench, stage->gpu, stage->suite->title, engine_trouble());
    bench_refresh(bench);
}

static void run_stages(struct bench *bench, double finish)
{
    struct stage stages[(MAX_GPUS + 1) * (sizeof suites / sizeof(const struct suite *))];
    int count = list_stages(bench, stages);
    double total = 0;
    for (int i = 0; i < count; i++)
        total += stages[i].seconds;
    double remaining = total;
    for (int i = 0; i < count; i++) {
        /* What earlier stages took too much or too little, the later ones share. */
        double stretch = fmin(fmax((finish - clock_seconds()) / remaining, 0.3), 1.25);
        bench->progress_before = 1 - remaining / total;
        bench->progress_span = stages[i].seconds / total;
        run_stage(&stages[i], stages[i].seconds * stretch);
        remaining -= stages[i].seconds;
    }
}

const char *calibration_run(struct calibration *calibration)
{
    struct bench *bench = calloc(1, sizeof *bench);
    if (!bench)
        return "out of memory";
    double start = clock_seconds();
    bench->calibration = calibration;
    bench->scale = calibration->seconds / QUICK_SECONDS;
    if (calibration->csv)
        fputs("device,name,size1,size2,size3,work,seconds,margin,trials\n", calibration->csv);
    snprintf(bench->stage, sizeof bench->stage, "starting the GPU");
    bench_show_progress(bench);

    /* Only the library tells which variable limits its cores. Its threads fall idle while the GPU starts. */
    bench_cpu_symbol(bench, "dgemm_");
    bool links = suite_is_wanted(bench, &links_suite);
    struct engine *engine = start_engine(bench, links);
    if (engine) {
        describe_machine(bench, engine);
        open_gpus(bench, engine);
        if (links)
            measure_call_overhead(bench);
        run_stages(bench, start + planned_part * calibration->seconds * bench->gpu_count);
    }
    free(bench);
    return !engine ? engine_trouble() : calibration->measurements == 0 ? "every measurement failed" : NULL;
}
