#include "tools/cli/launch.h"

#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *find_near_command(const char *installed, const char *built, char found[PATH_MAX])
{
    char self[PATH_MAX], path[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return NULL;
    const char *folder = dirname(self);
    snprintf(path, sizeof path, "%s/../build.ninja", folder);
    bool in_build_tree = access(path, F_OK) == 0;
    snprintf(path, sizeof path, "%s/%s", folder, in_build_tree ? built : installed);
    return realpath(path, found);
}

const char *library_path(void)
{
    static char path[PATH_MAX];
    return find_near_command(LIBRARIES_FROM_BIN "/libulms.so", "../libulms.so", path);
}

const char *sample_path(void)
{
    static char path[PATH_MAX];
    return find_near_command(LIBRARIES_FROM_BIN "/ulms/ulms-sample", "ulms-sample", path);
}

const char *calibrate_path(void)
{
    static char path[PATH_MAX];
    return find_near_command("ulms-calibrate", "ulms-calibrate", path);
}

const char *script_path(const char *name)
{
    static char path[PATH_MAX];
    char installed[PATH_MAX];
    snprintf(installed, sizeof installed, LIBRARIES_FROM_BIN "/ulms/%s", name);
    if (!find_near_command(installed, name, path))
        errx(EXIT_FAILURE, "%s was not found near this command; build or install ULMS again", name);
    return path;
}

static void add_to_list(const char *variable, const char *entry, bool at_end)
{
    const char *list = getenv(variable);
    char *joined = NULL;
    if (list && *list && asprintf(&joined, "%s:%s", at_end ? list : entry, at_end ? entry : list) < 0)
        err(EXIT_FAILURE, "%s", variable);
    setenv(variable, joined ? joined : entry, 1);
    free(joined);
}

void preload_library(void)
{
    const char *library = library_path();
    if (!library)
        errx(EXIT_FAILURE, "libulms.so was not found near this command; build or install ULMS again");
    if (strpbrk(library, ":;"))
        errx(EXIT_FAILURE, "%s cannot be preloaded from a path that holds ':' or ';'; move it", library);
    /* LD_PRELOAD splits at spaces, which LD_LIBRARY_PATH does not. */
    if (strchr(library, ' ')) {
        const char *name = strrchr(library, '/') + 1;
        add_to_list("LD_LIBRARY_PATH", strndupa(library, name - 1 - library), false);
        library = name;
    }
    /* We go before any preloaded BLAS, but after a preloaded AddressSanitizer. */
    const char *present = getenv("LD_PRELOAD");
    if (!present || !strstr(present, library))
        add_to_list("LD_PRELOAD", library,
                    present && (strstr(present, "libasan") || strstr(present, ".asan")));
    /* A program that is linked to it would refuse to start. */
    static const char any_order[] = "verify_asan_link_order=0";
    const char *options = getenv("ASAN_OPTIONS");
    if (!options || !strstr(options, any_order))
        add_to_list("ASAN_OPTIONS", any_order, false);
}

void execute(char *const argv[])
{
    execvp(argv[0], argv);
    int status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    warn("cannot run %s", argv[0]);
    bool is_file = access(argv[0], F_OK) == 0;
    if (is_file && access(argv[0], X_OK) != 0)
        warnx("if it is a script, put its interpreter first, as in: python3 fit.py");
    else if (is_file && !strchr(argv[0], '/'))
        warnx("for the one in this folder, write ./%s", argv[0]);
    else if (!is_file && strchr(argv[0], ' '))
        warnx("give the program and its arguments as separate words, without quotes around them");
    _exit(status);
}

static char tally_path[PATH_MAX];

struct tally *shared_tally_begin(void)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || *folder != '/')
        folder = P_tmpdir;
    snprintf(tally_path, sizeof tally_path, "%s/ulms-tally-XXXXXX", folder);
    int file = mkstemp(tally_path);
    if (file < 0)
        err(EXIT_FAILURE, "cannot make a file in %s (set TMPDIR to another folder)", folder);
    struct tally *tally = tally_create(file);
    close(file);
    if (!tally) {
        unlink(tally_path);
        errx(EXIT_FAILURE, "%s has no room for the report (set TMPDIR to another folder)", folder);
    }
    setenv("ULMS_TALLY", tally_path, 1);
    return tally;
}

void shared_tally_end(void)
{
    unlink(tally_path);
}
