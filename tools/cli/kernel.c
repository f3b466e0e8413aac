#include "dispatch/settings/table.h"
#include "tools/cli/commands.h"
#include "tools/cli/launch.h"

#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: ulms kernel [--name=NAME] [--sys-prefix] [--SETTING=VALUE...]\n\n"
    "Registers a Jupyter kernel that starts Python through 'ulms run'. The Python is the one that ULMS's\n"
    "wheel is installed in; without the wheel, $PYTHON or python3. It needs the package ipykernel.\n\n"
    "Options:\n"
    "  --name=NAME      the kernel's name (default: ulms); one of the same name is replaced\n"
    "  --sys-prefix     register it in the Python's environment, not for the user\n"
    "  --SETTING=VALUE  any setting that 'ulms config' lists, for every notebook of this kernel\n\n"
    "Examples:\n"
    "  ulms kernel\n"
    "  ulms kernel --name=ulms-gpu1 --devices=1\n"
    "  jupyter kernelspec remove ulms\n";

enum { PYTHON, SCRIPT, NAME, SCOPE, COMMAND, FIRST_SETTING };

int kernel_main(int argc, char **argv)
{
    char **words =
        memset(alloca((argc + FIRST_SETTING) * sizeof *words), 0, (argc + FIRST_SETTING) * sizeof *words);
    char self[PATH_MAX], **next_setting = words + FIRST_SETTING;
    words[NAME] = "ulms";
    words[SCOPE] = "user";
    for (int at = 1, used; at < argc; at += used) {
        char **word = argv + at;
        used = 1;
        if (asks_for_help(*word)) {
            fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        if (after_prefix(*word, "--name="))
            words[NAME] = strchr(*word, '=') + 1;
        else if (strcmp(*word, "--sys-prefix") == 0)
            words[SCOPE] = "environment";
        else if (strcmp(*word, "--name") == 0)
            return usage_error("kernel", "write --name=NAME");
        else if ((used = take_setting("kernel", help, word)))
            next_setting = mempcpy(next_setting, word, used * sizeof *word);
        else
            return STATUS_USAGE;
    }
    if (!realpath("/proc/self/exe", self))
        err(EXIT_FAILURE, "cannot tell where this command is");
    char *python = getenv("PYTHON");
    words[PYTHON] = python && *python ? python : "python3";
    words[SCRIPT] = (char *)script_path("register_kernel.py");
    words[COMMAND] = self;
    execute(words);
}
