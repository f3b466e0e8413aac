#include "dispatch/report/output.h"

#include "dispatch/settings/settings.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

locale_t c_locale_enter(void)
{
    /* The C locale is a static object, so there is nothing to free. */
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

bool output_write(int file, const char *bytes, size_t count)
{
    sigset_t ours, previous;
    sigemptyset(&ours);
    sigaddset(&ours, SIGPIPE);
    sigaddset(&ours, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &ours, &previous);
    while (count > 0) {
        ssize_t written = write(file, bytes, count);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            break;
        bytes += written;
        count -= written;
    }
    int cause = errno;
    if (count > 0 && (cause == EPIPE || cause == EFBIG))
        sigtimedwait(&ours, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    errno = cause;
    return count == 0;
}

static long launcher_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = secure_getenv(names[i]);
        if (value)
            return strtol(value, NULL, 10);
    }
    return 0;
}

static char *expand(const char *pattern, bool *has_pid)
{
    char *path = NULL;
    size_t size;
    FILE *out = open_memstream(&path, &size);
    if (!out)
        return NULL;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    for (const char *at = pattern; *at; at++) {
        int field = at[0] == '%' && at[1] && strchr("ph%", at[1]) ? *++at : 0;
        *has_pid |= field == 'p';
        if (field == 'p')
            fprintf(out, "%d", getpid());
        else if (field == 'h')
            fputs(host, out);
        else
            fputc(*at, out);
    }
    fclose(out);
    return path;
}

char *output_path_marked(const char *path, const char *mark)
{
    const char *name = basename(path);
    const char *extension = strrchr(name, '.');
    if (!extension || extension == name)
        extension = name + strlen(name);
    char *marked;
    return asprintf(&marked, "%.*s.%s%s", (int)(extension - path), path, mark, extension) < 0 ? NULL : marked;
}

char *output_path(const char *pattern)
{
    bool has_pid = false;
    char *path = expand(pattern, &has_pid);
    struct stat status;
    if (!path || has_pid || strncmp(path, "/dev/std", 8) == 0 ||
        (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return path;

    char mark[32];
    long rank = launcher_rank();
    if (getpid() != settings_get()->reader_pid)
        snprintf(mark, sizeof mark, "%d", getpid());
    else if (rank > 0)
        snprintf(mark, sizeof mark, "rank%ld", rank);
    else
        return path;
    char *marked = output_path_marked(path, mark);
    free(path);
    return marked;
}
