/* The services that suites call. */
#include "microbench/timing/state.h"

#include "devmem/process/threads.h"
#include "dispatch/settings/settings.h"
#include "perfdb/profile/fields.h"
#include "perfdb/text/number.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool pattern_selects(const char *item, const char *name)
{
    char pattern[64];
    item += strspn(item, " ");
    snprintf(pattern, sizeof pattern, "%.*s", (int)strcspn(item, ","), item);
    for (size_t end = strlen(pattern); end > 0 && pattern[end - 1] == ' ';)
        pattern[--end] = '\0';
    /* "gemm" stands for all four element types. */
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
           (name[0] && strchr("sdcz", name[0]) && strcasecmp(pattern, name + 1) == 0);
}

bool bench_wants(const struct bench *bench, const char *name)
{
    const char *list = bench->calibration->kernels;
    for (const char *item = list; item; item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL) {
        if (pattern_selects(item, name))
            return true;
    }
    return !list;
}

double bench_seconds_left(const struct bench *bench)
{
    return fmax(bench->deadline - clock_seconds(), 0);
}

void bench_show_progress(const struct bench *bench)
{
    double length = fmax(bench->deadline - bench->stage_start, 1e-3);
    double done = fmin((clock_seconds() - bench->stage_start) / length, 1);
    bench->calibration->progress(bench->stage, bench->progress_before + done * bench->progress_span);
}

static int entry_of(const struct bench *bench, int gpu)
{
    int entry = 0;
    while (entry + 1 < bench->gpu_count && bench->gpus[entry] != gpu)
        entry++;
    return entry;
}

struct gpu_model *bench_gpu_figures(struct bench *bench, int gpu)
{
    return &bench->calibration->profile.machine.gpus[entry_of(bench, gpu)];
}

struct host_model *bench_host_figures(struct bench *bench)
{
    return &bench->calibration->profile.machine.host;
}

struct processor *bench_processor_figures(struct bench *bench, int gpu)
{
    return gpu == BENCH_CPU ? &bench_host_figures(bench)->processor
                            : &bench_gpu_figures(bench, gpu)->processor;
}

void bench_refresh(struct bench *bench)
{
    struct machine *machine = &bench->current.machine;
    fields_overlay(host_fields, &bench->current, &bench->calibration->profile);
    fields_overlay(processor_fields, &machine->host.processor, bench_processor_figures(bench, BENCH_CPU));
    for (int i = 0; i < bench->gpu_count; i++) {
        int gpu = bench->gpus[i];
        fields_overlay(link_fields, &machine->gpus[gpu], bench_gpu_figures(bench, gpu));
        fields_overlay(processor_fields, &machine->gpus[gpu].processor, bench_processor_figures(bench, gpu));
    }
}

const struct machine *bench_machine(const struct bench *bench)
{
    return &bench->current.machine;
}

struct device_label {
    char text[16];
};

static struct device_label label_of(const struct bench *bench, int gpu)
{
    struct device_label label = {"cpu"};
    if (gpu != BENCH_CPU)
        snprintf(label.text, sizeof label.text, "gpu%d", bench->current.machine.gpus[gpu].properties.card);
    return label;
}

void bench_note(struct bench *bench, int gpu, const char *name, const double size[SAMPLE_SIZES], double work,
                struct timing timing)
{
    if (!(timing.seconds > 0))
        return;
    bench->calibration->measurements++;
    bench_show_progress(bench);
    FILE *csv = bench->calibration->csv;
    if (!csv)
        return;
    fprintf(csv, "%s,%s", label_of(bench, gpu).text, name);
    for (int axis = 0; axis < SAMPLE_SIZES; axis++)
        fprintf(csv, ",%s", number_write(size[axis], 15).text);
    fprintf(csv, ",%s,%s,%s,%d\n", number_write(work, 15).text, number_write(timing.seconds, 5).text,
            number_write(timing.margin, 3).text, timing.trials);
}

void bench_record(struct bench *bench, int gpu, const char *name, const double size[SAMPLE_SIZES],
                  double work, struct timing timing)
{
    if (!(timing.seconds > 0 && work > 0))
        return;
    struct profile *profile = &bench->calibration->profile;
    struct sample sample = {.work = work, .seconds = timing.seconds};
    snprintf(sample.name, sizeof sample.name, "%s", name);
    memcpy(sample.size, size, sizeof sample.size);
    if (sample_list_add(
            gpu == BENCH_CPU ? &profile->host_samples : &profile->gpu_samples[entry_of(bench, gpu)], &sample))
        bench_note(bench, gpu, name, size, work, timing);
    else
        bench_fail(bench, gpu, name, "out of memory");
}

void bench_record_setup(struct bench *bench, int gpu, const char *name, double start)
{
    bench_record(bench, gpu, name, (double[SAMPLE_SIZES]){1}, 1,
                 (struct timing){clock_seconds() - start, 0, 1});
}

void bench_fail(struct bench *bench, int gpu, const char *name, const char *cause)
{
    bench->calibration->failures++;
    bench->calibration->complain(label_of(bench, gpu).text, name, cause);
}

void bench_device_failed(struct bench *bench, struct engine *engine, int gpu, const char *name)
{
    bench_fail(bench, gpu, name, engine->table->error_text());
    for (int i = 0; i < bench->gpu_count; i++) {
        for (int queue = 0; queue < QUEUE_COUNT; queue++)
            queue_drain(&engine->gpus[bench->gpus[i]].queues[queue]);
    }
}

bool bench_await(struct gpu *gpu, unsigned queues)
{
    uint64_t tickets[QUEUE_COUNT] = {0};
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        if (queues >> queue & 1 && queue_mark(&gpu->queues[queue], &tickets[queue]) != DEVICE_OK)
            return false;
    }
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        enum device_status status;
        do
            status = queue_poll(&gpu->queues[queue], tickets[queue]);
        while (status == DEVICE_PENDING);
        if (status != DEVICE_OK)
            return false;
    }
    return true;
}

static void *symbol_of(void *library, const char *symbol)
{
    char prefixed[64];
    snprintf(prefixed, sizeof prefixed, "scipy_%s", symbol);
    void *address = library ? dlsym(library, symbol) : NULL;
    return address || !library ? address : dlsym(library, prefixed);
}

void *bench_cpu_symbol(struct bench *bench, const char *symbol)
{
    const char *chosen = settings_get()->cpu_blas;
    if (!bench->blas)
        bench->blas = dlopen(chosen ? chosen : "libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    if (!bench->blas && !chosen)
        bench->blas = dlopen("libblas.so.3", RTLD_NOW | RTLD_LOCAL);
    void *address = symbol_of(bench->blas, symbol);
    if (address || chosen)
        return address;
    if (!bench->lapack)
        bench->lapack = dlopen("liblapack.so.3", RTLD_NOW | RTLD_LOCAL);
    return symbol_of(bench->lapack, symbol);
}

void bench_fill_random(void *data, size_t count, enum element element)
{
    uint64_t state = 0x9e3779b97f4a7c15 ^ (uintptr_t)data;
    size_t parts = element_is_complex(element) ? 2 * count : count;
    for (size_t i = 0; i < parts; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        double value = (double)(int64_t)state * 0x1p-63;
        if (element == ELEMENT_S || element == ELEMENT_C)
            ((float *)data)[i] = (float)value;
        else
            ((double *)data)[i] = value;
    }
}

char *bench_map(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

size_t bench_buffer_bytes(const struct bench *bench, size_t usual)
{
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double limit = fmin((double)usual * bench->scale, memory / 16);
    size_t bytes = usual;
    while ((double)bytes > limit && bytes > (size_t)4 << 20)
        bytes /= 2;
    return bytes;
}

size_t bench_arenas(struct bench *bench, struct engine *engine, size_t half)
{
    for (int i = 0; i < bench->gpu_count; i++) {
        size_t budget = gpu_budget(&engine->gpus[bench->gpus[i]], 0.9);
        while (2 * half > budget && half > (size_t)2 << 20)
            half /= 2;
    }
    for (int i = 0; i < bench->gpu_count; i++) {
        if (!gpu_arena(&engine->gpus[bench->gpus[i]], 2 * half)) {
            bench_device_failed(bench, engine, bench->gpus[i], "transfers");
            return 0;
        }
    }
    return half;
}
