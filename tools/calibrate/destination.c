#include "tools/calibrate/destination.h"

#include "dispatch/settings/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot_write(const char *path, int error)
{
    fprintf(stderr, "ulms-calibrate: cannot write %s: %s\n", path, strerror(error));
    return false;
}

bool destination_find(const char *output, bool reading, struct destination *destination)
{
    const struct settings *settings = settings_get();
    struct cpu_properties cpu = cpu_properties_read();
    profile_hardware(&cpu, settings->devices.simulated > 0, destination->hardware);
    bool has_home = (reading ? profile_default_path : profile_user_path)(destination->hardware,
                                                                         destination->default_path);
    destination->path = output ? output : settings->profile ? settings->profile : destination->default_path;
    if (has_home || output || settings->profile)
        return true;
    fputs("ulms-calibrate: neither XDG_CONFIG_HOME nor HOME names a folder for profiles; use --output\n",
          stderr);
    return false;
}

/* Of the file that a link leads to, if it is one. Valid until the next call. */
static char *folder_of(const char *path)
{
    static char copy[PATH_MAX];
    if (!realpath(path, copy))
        snprintf(copy, sizeof copy, "%s", path);
    return dirname(copy);
}

static void make_folders(const char *path)
{
    char partial[PATH_MAX];
    snprintf(partial, sizeof partial, "%s", path);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0777);
        *slash = '/';
    }
}

static bool can_write(const char *path, bool replacing)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && errno != ENOENT)
        return cannot_write(path, errno);
    if (exists ? S_ISDIR(status.st_mode) : path[strlen(path) - 1] == '/')
        return cannot_write(path, EISDIR);
    if ((exists && access(path, W_OK) != 0) ||
        ((!exists || replacing) && access(folder_of(path), W_OK | X_OK) != 0))
        return cannot_write(path, errno);
    return true;
}

static bool same_inode(const char *first, const struct stat *second)
{
    struct stat status;
    return stat(first, &status) == 0 && status.st_dev == second->st_dev && status.st_ino == second->st_ino;
}

static const char *last_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

/* Also for files that do not exist yet. */
static bool same_file(const char *first, const char *second)
{
    struct stat status;
    if (stat(second, &status) == 0)
        return same_inode(first, &status);
    return strcmp(last_name(first), last_name(second)) == 0 && stat(folder_of(second), &status) == 0 &&
           same_inode(folder_of(first), &status);
}

static bool load_replaceable(const struct destination *destination, struct profile *profile, bool remark)
{
    char problem[PROFILE_PROBLEM_BYTES];
    enum profile_verdict verdict = profile_load(destination->path, destination->hardware, profile, problem);
    if (verdict == PROFILE_FOREIGN)
        fprintf(stderr, "ulms-calibrate: will not replace %s: %s. Remove it, or choose another --output.\n",
                destination->path, problem);
    if (verdict == PROFILE_DAMAGED && remark)
        fprintf(stderr, "ulms-calibrate: %s is damaged and will be replaced: %s\n", destination->path,
                problem);
    return verdict != PROFILE_FOREIGN;
}

bool destination_prepare(const struct destination *destination, const char *csv)
{
    static struct profile stored;
    if (!load_replaceable(destination, &stored, true))
        return false;
    profile_clear(&stored);
    make_folders(destination->path);
    if (csv && same_file(csv, destination->path)) {
        fprintf(stderr, "ulms-calibrate: --csv %s is the profile itself\n", csv);
        return false;
    }
    return can_write(destination->path, true) && (!csv || can_write(csv, false));
}

bool destination_update(const struct destination *destination, const struct profile *fresh,
                        struct profile *merged)
{
    /* Runs on other GPUs may finish at the same moment. Where folders cannot be locked, the last one wins. */
    int folder = open(folder_of(destination->path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        flock(folder, LOCK_EX);
    bool updated = load_replaceable(destination, merged, false);
    if (updated) {
        int error = profile_merge(merged, fresh) ? profile_save(destination->path, merged) : ENOMEM;
        updated = error == 0 || cannot_write(destination->path, error);
    }
    /* The summary is of what programs will read, rounding included. */
    profile_clear(merged);
    updated = updated && load_replaceable(destination, merged, true);
    if (folder >= 0)
        close(folder);
    return updated;
}

bool destination_write_csv(const char *path, const char *text, size_t length)
{
    FILE *out = fopen(path, "we");
    if (!out)
        return cannot_write(path, errno);
    bool written = fwrite(text, 1, length, out) == length;
    written &= fclose(out) == 0;
    return written || cannot_write(path, errno);
}
