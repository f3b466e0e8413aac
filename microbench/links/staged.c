/* Transfers of pageable memory, through the executor and the staging pool as in a real call. */
#include "microbench/timing/state.h"

#include "devmem/process/threads.h"
#include "dispatch/execute/move.h"
#include "dispatch/graph/cost.h"
#include "perfdb/builtin/builtin.h"
#include "perfdb/model/arithmetic.h"

#include <sys/mman.h>

enum { COLUMN_ELEMENTS = 2048, COLUMN_BYTES = COLUMN_ELEMENTS * sizeof(double) };

/* A setting replaces the default only if it is clearly faster, not by the luck of one measurement. */
static const double worthwhile_gain = 1.07;

struct staging_bench {
    struct bench *bench;
    struct engine *engine;
    struct host_model host; /* with the threads and piece size on trial */
    size_t bytes;           /* of each of the two host buffers, and of each half of an arena */
    char *source, *target;
    size_t up, down; /* bytes on trial, over all GPUs */
    bool untouched;
    struct move_result result;
};

static struct move move_of(const struct staging_bench *staging, enum move_kind kind, int entry, char *host,
                           size_t total)
{
    int gpu = staging->bench->gpus[entry];
    int64_t columns = (int64_t)(total / COLUMN_BYTES) / staging->bench->gpu_count;
    char *device = (char *)staging->engine->gpus[gpu].arena + (kind == MOVE_DOWN ? staging->bytes : 0);
    struct block block = {
        .matrix = {host, COLUMN_ELEMENTS},
        .element = ELEMENT_D,
        .region = {0, entry * columns, COLUMN_ELEMENTS, columns},
    };
    return (struct move){.kind = kind, .gpu = gpu, .block = block, .other = {device, COLUMN_ELEMENTS}};
}

static double staging_trial(void *context)
{
    struct staging_bench *staging = context;
    char *target = staging->untouched ? bench_map(staging->down) : staging->target;
    if (!target) {
        snprintf(staging->result.error, sizeof staging->result.error, "out of host memory");
        return -1;
    }
    struct move moves[2 * MAX_GPUS];
    int count = 0;
    for (int entry = 0; entry < staging->bench->gpu_count; entry++) {
        if (staging->up)
            moves[count++] = move_of(staging, MOVE_UP, entry, staging->source, staging->up);
        if (staging->down)
            moves[count++] = move_of(staging, MOVE_DOWN, entry, target, staging->down);
    }
    staging->result = (struct move_result){0};
    double start = clock_seconds();
    bool moved = move_all(staging->engine, &staging->host, moves, count, &staging->result);
    double seconds = clock_seconds() - start;
    if (staging->untouched)
        munmap(target, staging->down);
    return moved ? seconds : -1;
}

/* Bytes per second, or 0. */
static double staged_rate(struct staging_bench *staging, const char *name, size_t up, size_t down, double cap)
{
    staging->up = up;
    staging->down = down;
    struct timing timing = bench_sample(staging_trial, staging, cap * staging->bench->scale);
    if (timing.seconds == 0) {
        bench_fail(staging->bench, BENCH_CPU, name, staging->result.error);
        return 0;
    }
    double bytes = staging->result.bytes_up + staging->result.bytes_down;
    const double size[] = {bytes, staging->host.copy_threads, (double)staging->host.piece_bytes};
    bench_note(staging->bench, BENCH_CPU, name, size, bytes, timing);
    return bytes / timing.seconds;
}

/* A gemm sends two matrices up for each that comes down. */
static double mixed_rate(struct staging_bench *staging, const char *name, double cap)
{
    return staged_rate(staging, name, staging->bytes, staging->bytes / 2, cap);
}

static void try_setting(struct staging_bench *staging, int threads, size_t piece_bytes, double *best_rate)
{
    struct host_model best = staging->host;
    staging->host.copy_threads = threads;
    staging->host.piece_bytes = piece_bytes;
    double rate = mixed_rate(staging, "staged_trial", 0.1);
    if (rate > worthwhile_gain * *best_rate)
        *best_rate = rate;
    else
        staging->host = best;
}

static bool choose_settings(struct staging_bench *staging)
{
    int most = staging->engine->threads;
    staging->host.copy_threads = most;
    staging->host.piece_bytes = LARGEST_PIECE_BYTES;
    double best_rate = mixed_rate(staging, "staged_trial", 0.2);
    if (best_rate == 0)
        return false;
    for (int quarters = 3, tried = most; quarters > 0; quarters--) {
        int threads = most * quarters / 4;
        if (threads > 0 && threads < tried)
            try_setting(staging, tried = threads, LARGEST_PIECE_BYTES, &best_rate);
    }
    for (size_t piece = LARGEST_PIECE_BYTES / 2; piece >= LARGEST_PIECE_BYTES / 8; piece /= 2)
        try_setting(staging, staging->host.copy_threads, piece, &best_rate);
    return true;
}

static void measure_rates(struct staging_bench *staging)
{
    struct host_model *figures = bench_host_figures(staging->bench);
    size_t bytes = staging->bytes;
    staging->bench->calibration->profile.linked_gpus = staging->bench->gpu_count;
    figures->copy_threads = staging->host.copy_threads;
    figures->piece_bytes = staging->host.piece_bytes;
    figures->staged_both_ways = staged_rate(staging, "staged_both_ways", bytes, bytes, 0.2);
    figures->staged_up = staged_rate(staging, "staged_up", bytes, 0, 0.15);
    figures->staged_down = staged_rate(staging, "staged_down", 0, bytes, 0.15);
    /* Only for the CSV file: how soon the rates are reached. */
    size_t least = (size_t)COLUMN_BYTES * (size_t)staging->bench->gpu_count;
    for (size_t part = bytes / 8; part >= 4 * least; part /= 4) {
        staged_rate(staging, "staged_up", part, 0, 0.015);
        staged_rate(staging, "staged_down", 0, part, 0.015);
    }
    /* What a short transfer takes beyond its rate, its pieces and its first and last copy is the thread
     * pool's start. */
    double short_rate = staged_rate(staging, "pool_waking", bytes / 256 + least, bytes / 512 + least, 0.05);
    double short_bytes = staging->result.bytes_up + staging->result.bytes_down;
    struct host_model trial = staging->host;
    staging->untouched = true;
    figures->staged_untouched = staged_rate(staging, "staged_untouched", 0, bytes / 2, 0.2);
    staging->untouched = false;
    staging->host.copy_threads = 1;
    figures->thread_copy = staged_rate(staging, "thread_copy", bytes / 4, bytes / 8, 0.15);
    if (short_rate > 0 && figures->staged_both_ways > 0 && figures->thread_copy > 0) {
        trial.thread_copy = figures->thread_copy;
        trial.staged_up = figures->staged_up;
        double explained =
            short_bytes / figures->staged_both_ways + end_pieces_seconds(&trial, short_bytes) +
            piece_seconds(&trial, bench_gpu_figures(staging->bench, staging->bench->gpus[0])->up, short_bytes,
                          short_bytes);
        figures->pool_waking = greater(short_bytes / short_rate - explained, 1e-6);
    }
}

/* Pages that were never written all share one page of zeros, which would always be in the cache. */
static bool touch_buffers(struct staging_bench *staging)
{
    char *target = staging->target;
    staging->down = staging->bytes;
    staging->target = staging->source;
    bool touched = staging_trial(staging) >= 0;
    staging->target = target;
    if (touched && staging_trial(staging) >= 0)
        return true;
    bench_fail(staging->bench, BENCH_CPU, "staged transfers", staging->result.error);
    return false;
}

void measure_staging(struct bench *bench, struct engine *engine)
{
    struct staging_bench staging = {
        .bench = bench,
        .engine = engine,
        .host = bench_machine(bench)->host,
        .bytes = bench_arenas(bench, engine, bench_buffer_bytes(bench, 512 << 20)),
    };
    if (staging.bytes == 0)
        return;
    staging.source = bench_map(2 * staging.bytes);
    if (!staging.source) {
        bench_fail(bench, BENCH_CPU, "staged transfers", "out of host memory");
        return;
    }
    staging.target = staging.source + staging.bytes;
    if (touch_buffers(&staging) && choose_settings(&staging))
        measure_rates(&staging);
    munmap(staging.source, 2 * staging.bytes);
}
