/* The fixed costs of offloading, timed on whole calls as a program makes them. */
#include "microbench/timing/state.h"

#include "devmem/process/threads.h"
#include "dispatch/level3/level3.h"
#include "dispatch/route/describe.h"
#include "dispatch/route/gpus.h"
#include "microbench/timing/trials.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_ORDER = 128, SMALLEST_ORDER = 16 };

/* Stands in for the program's BLAS, only to notice that a call did not stay on the GPU. */
struct absent_blas {
    struct cpu_blas blas;
    bool called;
};

static void note_forward(struct cpu_blas *blas)
{
    ((struct absent_blas *)blas)->called = true;
}

static void note_part(struct cpu_blas *blas, const struct call *part)
{
    (void)part;
    note_forward(blas);
}

/* Negative on failure. */
static double offloaded_seconds(int order)
{
    static double data[OPERAND_COUNT][FIRST_ORDER * FIRST_ORDER];
    struct absent_blas cpu = {{.identity = data, .forward = note_forward, .compute = note_part}, false};
    struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, order, order, order);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        call.operands[operand].data = data[operand];
        bench_fill_random(data[operand], (size_t)order * (size_t)order, ELEMENT_D);
    }
    double start = clock_seconds();
    dispatch_level3(&call, &cpu.blas);
    return cpu.called ? -1 : clock_seconds() - start;
}

/* Only the first GPU, as in a program's start; start_gpus would open all, since it offloads always. */
static struct engine *start_first_gpu(void)
{
    const struct settings *settings = settings_in_force();
    struct engine_options options = {.simulated = settings->devices.simulated,
                                     .card_count = settings->devices.count,
                                     .threads = node_share_read(settings).copy_threads};
    memcpy(options.cards, settings->devices.cards, sizeof options.cards);
    engine_start(&options);
    return engine_await();
}

static double cold_start_seconds(void)
{
    double start = clock_seconds();
    return start_first_gpu() && offloaded_seconds(FIRST_ORDER) >= 0 ? clock_seconds() - start : -1;
}

static double cold_start_in_child(void)
{
    double seconds = -1;
    int ends[2];
    if (pipe(ends) != 0)
        return seconds;
    pid_t child = fork();
    if (child == 0) {
        /* The parent will meet the same trouble, and say so. */
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        seconds = cold_start_seconds();
        _exit(write(ends[1], &seconds, sizeof seconds) != sizeof seconds);
    }
    close(ends[1]);
    if (read(ends[0], &seconds, sizeof seconds) != sizeof seconds)
        seconds = -1;
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return seconds;
}

struct engine *start_engine(struct bench *bench, bool measure)
{
    if (!measure)
        return start_first_gpu();
    /* A process starts only once, and the first to do so may have to fetch the libraries from disk. */
    struct trials trials = {0};
    for (int round = 0; round < 2; round++) {
        double seconds = round == 0 ? cold_start_in_child() : cold_start_seconds();
        if (seconds >= 0)
            trials_add(&trials, seconds);
    }
    struct timing timing = trials_timing(&trials);
    bench_host_figures(bench)->cold_start = timing.seconds;
    bench_note(bench, BENCH_CPU, "cold_start", (double[SAMPLE_SIZES]){0}, 1, timing);
    return start_first_gpu();
}

void measure_call_overhead(struct bench *bench)
{
    /* Calls this short settle only after many, so a confidence bound would be met too early. */
    struct trials trials = {0};
    for (int round = -MOST_TRIALS; round < MOST_TRIALS; round++) {
        double seconds = offloaded_seconds(SMALLEST_ORDER);
        if (seconds < 0) {
            bench_fail(bench, bench->gpus[0], "call_overhead", "the call did not stay on the GPU");
            return;
        }
        if (round >= 0)
            trials_add(&trials, seconds);
    }
    struct timing timing = trials_timing(&trials);
    bench_host_figures(bench)->call_overhead = timing.seconds;
    bench_note(bench, BENCH_CPU, "call_overhead", (double[SAMPLE_SIZES]){0}, 1, timing);
}
