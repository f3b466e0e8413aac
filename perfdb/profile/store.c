#include "perfdb/profile/store.h"

#include "perfdb/text/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The model that sorts first, so that the order of the folder does not matter. Empty if the driver does
 * not say, as in some containers. */
static void first_gpu_model(char first[96])
{
    first[0] = '\0';
    DIR *folder = opendir("/proc/driver/nvidia/gpus");
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char path[96], text[256], model[96];
        snprintf(path, sizeof path, "/proc/driver/nvidia/gpus/%.32s/information", entry->d_name);
        if (file_read_start(path, text, sizeof text) && text_field(text, "Model", model, sizeof model) &&
            (!first[0] || strcmp(model, first) < 0))
            memcpy(first, model, sizeof model);
    }
    closedir(folder);
}

void profile_hardware(const struct cpu_properties *cpu, bool simulated, char hardware[HARDWARE_BYTES])
{
    char gpu[96] = "simulated GPUs";
    if (!simulated)
        first_gpu_model(gpu);
    snprintf(hardware, HARDWARE_BYTES, "%s, %d CPUs%s%s", cpu->name, cpu->online, gpu[0] ? ", " : "", gpu);
}

bool profile_suits(const struct profile *profile, const char *hardware)
{
    return strcmp(profile->hardware, hardware) == 0 || strcmp(profile->hardware, "any") == 0;
}

const char *site_folder(void)
{
    const char *named = secure_getenv("ULMS_SITE");
    if (named)
        named += strspn(named, " \t");
    return !named || !*named ? DEFAULT_SITE : *named == '/' ? named : NULL;
}

static bool path_in(const char *folder, const char *below, const char *hardware,
                    char path[PROFILE_PATH_BYTES])
{
    char name[HARDWARE_BYTES];
    size_t length = 0;
    for (const char *at = hardware; *at && length < 200; at++) {
        char letter = *at >= 'A' && *at <= 'Z' ? (char)(*at - 'A' + 'a') : *at;
        if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9'))
            name[length++] = letter;
        else if (length > 0 && name[length - 1] != '-')
            name[length++] = '-';
    }
    name[length] = '\0';

    if (folder && folder[0] &&
        snprintf(path, PROFILE_PATH_BYTES, "%s%s/profiles/%s.txt", folder, below, name) < PROFILE_PATH_BYTES)
        return true;
    path[0] = '\0';
    return false;
}

bool profile_user_path(const char *hardware, char path[PROFILE_PATH_BYTES])
{
    const char *folder = secure_getenv("XDG_CONFIG_HOME");
    return folder && folder[0] == '/' ? path_in(folder, "/ulms", hardware, path)
                                      : path_in(secure_getenv("HOME"), "/.config/ulms", hardware, path);
}

bool profile_default_path(const char *hardware, char path[PROFILE_PATH_BYTES])
{
    if (profile_user_path(hardware, path) && access(path, F_OK) == 0)
        return true;
    if (path_in(site_folder(), "", hardware, path) && access(path, F_OK) == 0)
        return true;
    return profile_user_path(hardware, path);
}

static enum profile_verdict refuse(char *problem, const char *cause)
{
    snprintf(problem, PROFILE_PROBLEM_BYTES, "%s", cause);
    return PROFILE_FOREIGN;
}

static enum profile_verdict read_profile(int file, struct profile *profile, char *problem)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return refuse(problem, "it is not a regular file");
    if (status.st_size > PROFILE_MOST_BYTES)
        return refuse(problem, "it is too large: a profile has at most 16 MiB");
    size_t size = (size_t)status.st_size, length = 0;
    char *text = malloc(size + 1);
    if (!text)
        return refuse(problem, "there is no memory to read it");
    ssize_t got = 1;
    while (length < size && got > 0) {
        got = TEMP_FAILURE_RETRY(read(file, text + length, size - length));
        length += got > 0 ? (size_t)got : 0;
    }
    text[length] = '\0';
    enum profile_verdict verdict =
        got < 0 ? refuse(problem, strerror(errno)) : profile_parse(text, length, profile, problem);
    free(text);
    return verdict;
}

enum profile_verdict profile_load(const char *path, const char *hardware, struct profile *profile,
                                  char problem[PROFILE_PROBLEM_BYTES])
{
    /* Opening a named pipe must not block. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        bool missing = errno == ENOENT || errno == ENOTDIR;
        refuse(problem, strerror(errno));
        return missing ? PROFILE_MISSING : PROFILE_FOREIGN;
    }
    enum profile_verdict verdict = read_profile(file, profile, problem);
    close(file);
    if (verdict != PROFILE_GOOD || !hardware || profile_suits(profile, hardware))
        return verdict;
    snprintf(problem, PROFILE_PROBLEM_BYTES, "it is for other hardware (%s; this is %s)", profile->hardware,
             hardware);
    profile_clear(profile);
    return PROFILE_FOREIGN;
}

/* Closes the file. */
static int write_profile(int file, const struct profile *profile)
{
    FILE *out = fdopen(file, "w");
    if (!out) {
        close(file);
        return ENOMEM;
    }
    profile_print(profile, out);
    int error = fflush(out) != 0 || ferror(out) || fsync(file) != 0 ? errno : 0;
    return fclose(out) != 0 && error == 0 ? errno : error;
}

static int replace(const char *path, const struct profile *profile)
{
    char *temporary;
    if (asprintf(&temporary, "%s.XXXXXX", path) < 0)
        return ENOMEM;
    int file = mkostemp(temporary, O_CLOEXEC), error = errno;
    if (file >= 0) {
        struct stat old;
        fchmod(file, stat(path, &old) == 0 ? old.st_mode & 0777 : 0644);
        error = write_profile(file, profile);
        if (error == 0 && rename(temporary, path) != 0)
            error = errno;
        if (error != 0)
            unlink(temporary);
    }
    free(temporary);
    return error;
}

int profile_save(const char *path, const struct profile *profile)
{
    char *target = realpath(path, NULL);
    int error = replace(target ? target : path, profile);
    free(target);
    return error;
}
