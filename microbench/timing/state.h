/* What the parts of the calibration share beyond bench.h. */
#pragma once

#include "microbench/timing/bench.h"
#include "microbench/timing/calibration.h"

struct bench {
    struct calibration *calibration;
    double scale; /* 1 for a quick run */
    /* The distinct cards, as indices into engine->gpus. Their order is that of the profile's entries. */
    int gpu_count, gpus[MAX_GPUS];
    struct profile current; /* built-in figures overlaid with measured ones; indexed like engine->gpus */
    void *blas, *lapack;

    char stage[96];
    double stage_start, deadline;
    double progress_before, progress_span;
};

/* Where a device's measured figures go. Follow with bench_refresh. */
struct gpu_model *bench_gpu_figures(struct bench *bench, int gpu);
struct host_model *bench_host_figures(struct bench *bench);
struct processor *bench_processor_figures(struct bench *bench, int gpu);

/* Brings bench_machine up to date. */
void bench_refresh(struct bench *bench);

/* A row of the CSV file alone, for timings that the profile holds only as a rate. */
void bench_note(struct bench *bench, int gpu, const char *name, const double size[SAMPLE_SIZES], double work,
                struct timing timing);

void bench_show_progress(const struct bench *bench);

/* Whether one item of a --kernels list, which ends at a comma, selects the name. */
bool pattern_selects(const char *item, const char *name);

/* Anonymous pages that do not exist yet, or NULL; released with munmap. */
char *bench_map(size_t bytes);

/* The size of a buffer that is `usual` bytes in a quick run: less in a shorter one or on a small host. */
size_t bench_buffer_bytes(const struct bench *bench, size_t usual);

/* Gives every GPU an arena of two halves, of this size or as near as fits, and returns the size of a half.
 * 0, after reporting it, on failure. */
size_t bench_arenas(struct bench *bench, struct engine *engine, size_t half);

/* Waits, by polling as the executor does, for the queues whose bits are set. */
bool bench_await(struct gpu *gpu, unsigned queues);

/* Reports the back end's latest error, and leaves the GPU's queues ready for the next measurement. */
void bench_device_failed(struct bench *bench, struct engine *engine, int gpu, const char *name);

extern const struct suite level3_suite, links_suite;

/* Starts the engine, measuring how long that takes if `measure`. NULL if it cannot start. */
struct engine *start_engine(struct bench *bench, bool measure);
void measure_call_overhead(struct bench *bench);

/* In a job. */
void measure_staging(struct bench *bench, struct engine *engine);
