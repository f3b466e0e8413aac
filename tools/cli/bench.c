#include "dispatch/settings/table.h"
#include "tools/cli/commands.h"
#include "tools/cli/launch.h"
#include "tools/cli/trial.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_ORDER = 100000 };

static const char help[] =
    "Usage: ulms bench [--seconds S] [--SETTING=VALUE...] [N...]\n\n"
    "Runs a plain BLAS program that multiplies N x N matrices (dgemm), first without ULMS and then with\n"
    "it, and checks the results. Each run repeats the call for S seconds (default 2). The default sizes\n"
    "begin at 256 and grow while the CPU takes under a second. Your settings apply, and any that\n"
    "'ulms config' lists can be given as an option.\n\n"
    "Examples:\n"
    "  ulms bench\n"
    "  ulms bench --devices=1 --offload=always 512 16384\n";

struct comparison {
    double seconds;
    bool failed, simulated;
    int64_t gpu_calls;
};

/* Returns the CPU's time. */
static double compare(int order, struct comparison *comparison)
{
    struct trial plain = trial_run(order, comparison->seconds, false);
    struct trial ulms = plain.finished ? trial_run(order, comparison->seconds, true) : plain;
    if (!ulms.finished) {
        warnx("the sample program did not finish for N = %d", order);
        comparison->failed = true;
        return 0;
    }
    bool correct = plain.correct && ulms.correct;
    /* Between two runs on the CPU, the ratio would be noise. */
    char gain[32] = "-";
    if (ulms.gpu_calls && !ulms.simulated)
        snprintf(gain, sizeof gain, "%.2fx", plain.best_seconds / ulms.best_seconds);
    printf("%7d %12.5f %12.5f %9s %14.5f %-8s ", order, plain.best_seconds, ulms.best_seconds, gain,
           ulms.first_seconds, correct ? "correct" : "WRONG");
    if (ulms.gpu_calls)
        printf("%sGPU, %" PRId64 " of %" PRId64 " calls\n", ulms.simulated ? "simulated " : "",
               ulms.gpu_calls, ulms.gpu_calls + ulms.cpu_calls);
    else
        printf("CPU: %s\n", ulms.reason);
    comparison->failed |= !correct;
    comparison->simulated |= ulms.simulated;
    comparison->gpu_calls += ulms.gpu_calls;
    return plain.best_seconds;
}

/* Within the range, or -1. */
static double read_number(const char *text, double least, double most)
{
    char *end;
    double number = strtod(text, &end);
    return end != text && !*end && number >= least && number <= most ? number : -1;
}

int bench_main(int argc, char **argv)
{
    struct comparison comparison = {.seconds = 2};
    int *orders = alloca(argc * sizeof *orders), count = 0;
    for (int i = 1; i < argc; i++) {
        if (asks_for_help(argv[i])) {
            fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        const char *rest = after_prefix(argv[i], "--seconds");
        if (rest && (!*rest || *rest == '=')) {
            const char *value = *rest ? rest + 1 : argv[++i];
            if (!value || (comparison.seconds = read_number(value, 0, 3600)) < 0)
                return usage_error("bench", "--seconds takes a number from 0 to 3600");
            continue;
        }
        if (after_prefix(argv[i], "--")) {
            int used = take_setting("bench", help, argv + i);
            if (!used)
                return STATUS_USAGE;
            i += used - 1;
            continue;
        }
        double order = read_number(argv[i], 1, LARGEST_ORDER);
        if (order < 0 || order != (int)order)
            return usage_error("bench", "'%s' is not an option or a size from 1 to %d", argv[i],
                               LARGEST_ORDER);
        orders[count++] = (int)order;
    }
    if (!sample_path())
        errx(EXIT_FAILURE, NO_SAMPLE);

    printf("%7s %12s %12s %9s %14s %-8s %s\n", "dgemm N", "without, s", "with ULMS, s", "speed-up",
           "first call, s", "result", "route");
    for (int i = 0; i < count; i++)
        compare(orders[i], &comparison);
    for (int order = 256; count == 0 && order <= 16384; order *= order < 4096 ? 4 : 2)
        if (compare(order, &comparison) >= 1 || comparison.failed)
            break;
    if (comparison.simulated)
        puts("The GPUs were simulated on the CPU, so the times say nothing about a real one.");
    else if (comparison.gpu_calls == 0)
        puts("Nothing was offloaded, so there is no speed-up; 'ulms doctor' checks this machine.");
    return comparison.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
