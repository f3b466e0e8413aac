#include "dispatch/settings/table.h"
#include "tools/cli/commands.h"
#include "tools/cli/launch.h"
#include "tools/explain/explain.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int calibrate_main(int argc, char **argv)
{
    (void)argc;
    const char *program = calibrate_path();
    if (!program)
        errx(EXIT_FAILURE, "ulms-calibrate was not found near this command; build or install ULMS again");
    argv[0] = (char *)program;
    execute(argv);
}

static const struct command {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"run", run_main, "run a program with its large BLAS and LAPACK calls on the GPUs"},
    {"doctor", doctor_main, "check this machine, and whether a program's BLAS can be reached"},
    {"explain", explain_main, "show where a call would run, and why"},
    {"config", config_main, "list every setting with its value and origin"},
    {"bench", bench_main, "compare this machine with and without ULMS"},
    {"kernel", kernel_main, "register a Jupyter kernel that runs Python under ULMS"},
    {"calibrate", calibrate_main, "measure this machine; the same as ulms-calibrate"},
    {NULL, NULL, NULL},
};

static void print_help(FILE *out)
{
    fputs("Usage: ulms COMMAND [ARGUMENT...]\n"
          "       ulms --help | --version\n\n"
          "ULMS runs the large linear algebra of unmodified programs on NVIDIA GPUs.\n\n"
          "Commands:\n",
          out);
    for (const struct command *command = commands; command->name; command++)
        fprintf(out, "  %-10s %s\n", command->name, command->summary);
    fputs("\nExamples:\n"
          "  ulms run --report -- python3 fit.py\n"
          "  ulms doctor ./solver\n"
          "  ulms explain dgemm 8192 8192 8192\n\n"
          "'ulms COMMAND --help' tells more.\n",
          out);
}

static int unknown_command(const char *word)
{
    const char *name = word + strspn(word, "-");
    if (name != word && setting_find(strndupa(name, strcspn(name, "="))))
        return usage_error("", "options come after the command, as in: ulms run %s ...", word);
    const char *nearest = NULL;
    int least = TOO_DISTANT;
    for (const struct command *command = commands; command->name; command++) {
        int distance = name_distance(name, command->name);
        if (distance < least) {
            least = distance;
            nearest = command->name;
        }
    }
    if (nearest)
        return usage_error("", "unknown command '%s'; did you mean %s?", word, nearest);
    if (name != word)
        return unknown_option("", "--help --version", word);
    return usage_error("", "unknown command '%s'; if that is your program, say: ulms run %s", word, word);
}

static int dispatch(int argc, char **argv)
{
    if (argc == 0) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    if (strcmp(argv[0], "help") == 0 && argc > 1) {
        argv[0] = argv[1];
        argv[1] = "--help";
    }
    if (asks_for_help(argv[0]) || strcmp(argv[0], "help") == 0) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "-V") == 0) {
        puts("ulms " ULMS_VERSION);
        return EXIT_SUCCESS;
    }
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(argv[0], command->name) == 0)
            return command->main(argc, argv);
    return unknown_command(argv[0]);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        errx(EXIT_FAILURE, "cannot write to standard output");
    return status;
}
