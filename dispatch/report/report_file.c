#include "dispatch/report/report_file.h"

#include "dispatch/report/log.h"
#include "dispatch/report/output.h"
#include "dispatch/report/run_name.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void keep_earlier_report(int file, const char *path)
{
    char run[RUN_NAME_BYTES], heading[2 * RUN_NAME_BYTES], found[3 * RUN_NAME_BYTES] = "";
    run_name("ULMS_REPORT", run);
    int length = snprintf(heading, sizeof heading, REPORT_HEADING, run);
    if (pread(file, found, sizeof found - 1, 0) <= length || strncmp(found, heading, length) != 0)
        return;
    char *pid = found + length;
    pid[strspn(pid, "0123456789")] = '\0';
    char *aside = output_path_marked(path, pid);
    int copy = aside ? open(aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    free(aside);
    if (copy < 0)
        return;
    for (off_t offset = 0; sendfile(copy, file, &offset, 1 << 20) > 0;)
        continue;
    close(copy);
}

static bool clear_file(int file, const char *path)
{
    flock(file, LOCK_EX);
    keep_earlier_report(file, path);
    return ftruncate(file, 0) == 0;
}

void report_file_write(const char *pattern, const char *report)
{
    char *path = output_path(pattern);
    bool stream = path && output_is_stream(path);
    int file = stream ? output_open_stream(path)
               : path ? open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666)
                      : -1;
    if (file < 0 || !(stream || clear_file(file, path)) || !output_write(file, report, strlen(report)))
        log_message(LOG_LEVEL_WARN, "cannot write the report to %s (ULMS_REPORT): %s", path ? path : pattern,
                    strerror(errno));
    if (file >= 0)
        close(file);
    free(path);
}
