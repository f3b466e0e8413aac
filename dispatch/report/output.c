#include "dispatch/report/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static bool leads_to(int file, const struct stat *target)
{
    struct stat status;
    return fstat(file, &status) == 0 && status.st_dev == target->st_dev && status.st_ino == target->st_ino;
}

static bool writes_to(int file, const struct stat *target)
{
    return leads_to(file, target) && (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

/* A descriptor by which this process writes to that file, or -1. */
static int find_writer(const struct stat *target)
{
    for (int file = STDERR_FILENO; file >= STDOUT_FILENO; file--)
        if (writes_to(file, target))
            return file;
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return -1;
    int found = -1;
    for (struct dirent *entry; found < 0 && (entry = readdir(folder));) {
        int file = (int)strtol(entry->d_name, NULL, 10);
        if (writes_to(file, target))
            found = file;
    }
    closedir(folder);
    return found;
}

bool output_is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (!S_ISREG(status.st_mode) || leads_to(STDIN_FILENO, &status) || find_writer(&status) >= 0);
}

int output_open_stream(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    /* Sharing the program's offset keeps its later lines from landing on ours. */
    int writer = find_writer(&status);
    if (writer >= 0)
        return fcntl(writer, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    /* A pipe that nobody reads must not hang the program. */
    int file = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (file >= 0)
        fcntl(file, F_SETFL, O_APPEND);
    return file;
}

static _Atomic pid_t first_process;

void output_note_process(void)
{
    if (!first_process)
        first_process = getpid();
}

/* -1 without the variable. */
static long number_in(const char *variable)
{
    const char *value = secure_getenv(variable);
    return value ? strtol(value, NULL, 10) : -1;
}

static long launcher_rank(void)
{
    static const char *const names[] = {
        "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
        "PALS_RANKID",          "SLURM_PROCID"};
    long rank = -1;
    for (size_t i = 0; rank < 0 && i < sizeof names / sizeof *names; i++)
        rank = number_in(names[i]);
    return rank;
}

/* torchrun and its kin number their workers across nodes, but each task may run one of its own. */
static long worker_rank(long task)
{
    long worker = number_in("LOCAL_RANK") < 0 ? -1 : number_in("RANK");
    bool copied_by_script = worker == task && !secure_getenv("TORCHELASTIC_RUN_ID");
    return copied_by_script ? -1 : worker;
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
    if (!path || has_pid || output_is_stream(path))
        return path;

    char mark[64];
    long rank = launcher_rank(), worker = worker_rank(rank);
    output_note_process();
    if (getpid() != first_process)
        snprintf(mark, sizeof mark, "%d", getpid());
    else if (rank > 0 && worker > 0)
        snprintf(mark, sizeof mark, "rank%ld.worker%ld", rank, worker);
    else if (worker > 0)
        snprintf(mark, sizeof mark, "worker%ld", worker);
    else if (rank > 0)
        snprintf(mark, sizeof mark, "rank%ld", rank);
    else
        return path;
    char *marked = output_path_marked(path, mark);
    free(path);
    return marked;
}
