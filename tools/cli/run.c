#include "dispatch/settings/config_file.h"
#include "dispatch/settings/reading.h"
#include "tools/cli/commands.h"
#include "tools/cli/launch.h"
#include "tools/cli/reach.h"
#include "tools/cli/supervise.h"

#include <err.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char help[] =
    "Usage: ulms run [OPTION...] [--] PROGRAM [ARGUMENT...]\n\n"
    "Runs PROGRAM with libulms.so added to LD_PRELOAD. Signals and the exit status pass through.\n"
    "Julia is also given a file to load, which sends its BLAS calls to the library.\n\n"
    "Options:\n"
    "  --report         end with a table of the calls of PROGRAM and all its children, on stderr\n"
    "  --report=PATH    have each process write its totals as JSON (%p is the process id)\n"
    "  --predict=CARD   stay on the CPU, and predict the wall time with that card; needs no GPU.\n"
    "                   CARD is h100, a100, rtx4090, another that 'ulms config --help' lists, or a profile\n"
    "  --SETTING=VALUE  any setting that 'ulms config' lists, such as --offload=always or --reproducible\n\n"
    "Examples:\n"
    "  ulms run --report -- python3 fit.py\n"
    "  ulms run --report --predict=h100 -- python3 fit.py      # would a GPU help?\n"
    "  ulms run --devices=0,2 --memory-factor=40 -- ./solver input.dat\n"
    "  ulms run --report --offload=never -- Rscript model.R    # only profile\n";

static void explain_silence(const char *program)
{
    struct reach_verdict verdict = reach_judge(program);
    fprintf(stderr, "[ulms] %s: %s\n", program, verdict.finding);
    if (verdict.reach == REACH_NO)
        fprintf(stderr, "[ulms] %s\n", verdict.advice);
    else
        fprintf(
            stderr,
            "[ulms] %s its time went to code that ULMS does not cover; a profiler such as perf shows which\n",
            verdict.reach == REACH_YES ? "so"
                                       : "unless a static BLAS or a cleared environment hid its calls,");
}

static void tell_failure(const char *program, int status)
{
    if (WIFEXITED(status))
        fprintf(stderr, "[ulms] %s failed with exit status %d\n", program, WEXITSTATUS(status));
    else
        fprintf(stderr, "[ulms] %s was ended by signal %d (%s)\n", program, WTERMSIG(status),
                strsignal(WTERMSIG(status)));
}

static int run_with_report(char **argv)
{
    struct tally *tally = shared_tally_begin();
    int status = supervise(argv);
    shared_tally_end();
    bool never_ran =
        status == W_EXITCODE(STATUS_NOT_EXECUTABLE, 0) || status == W_EXITCODE(STATUS_NOT_FOUND, 0);
    if (never_ran && tally->processes == 0)
        return end_like(status);
    /* In one write, so that the tables of several ranks do not mix. */
    static char buffer[1 << 15];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    fprintf(stderr, "[ulms] report of %s", argv[0]);
    if (tally->processes > 1)
        fprintf(stderr, ", summed over %d processes", tally->processes);
    fputc('\n', stderr);
    if (status == 0 || tally->processes > 0)
        tally_write_table(tally, stderr);
    if (status != 0)
        tell_failure(argv[0], status);
    else if (tally->processes == 0)
        explain_silence(argv[0]);
    else
        tally_write_advice(tally, stderr);
    fflush(stderr);
    return end_like(status);
}

/* A preload alone sees none of Julia's calls. */
static char **with_julia_file(char **argv)
{
    if (!is_julia(argv[0]))
        return argv;
    int count = 0;
    while (argv[count])
        count++;
    char **longer = calloc(count + 2, sizeof *longer);
    int at = argv[1] && argv[1][0] == '+' ? 2 : 1; /* juliaup's channel comes first */
    if (!longer || asprintf(&longer[at], "--load=%s", script_path("ulms.jl")) < 0)
        err(EXIT_FAILURE, "cannot start Julia");
    memcpy(longer, argv, at * sizeof *argv);
    memcpy(longer + at + 1, argv + at, (count - at) * sizeof *argv);
    return longer;
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && !means_none(value);
}

int run_main(int argc, char **argv)
{
    (void)argc;
    bool report = false;
    for (argv++; *argv && **argv == '-';) {
        if (strcmp(*argv, "--") == 0) {
            argv++;
            break;
        }
        if (asks_for_help(*argv)) {
            fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        bool is_report = strcmp(*argv, "--report") == 0;
        if (is_report && argv[1] && fnmatch("[!-]*.json", argv[1], 0) == 0)
            return usage_error("run", "to write the report to a file, say --report=%s", argv[1]);
        int used = is_report ? 1 : take_setting("run", help, argv);
        if (!used)
            return STATUS_USAGE;
        report |= is_report;
        argv += used;
    }
    if (!*argv)
        return usage_error("run", "no program to run");
    preload_library();
    argv = with_julia_file(argv);
    if (report || (is_set("ULMS_PREDICT") && !is_set("ULMS_REPORT")))
        return run_with_report(argv);
    execute(argv);
}
