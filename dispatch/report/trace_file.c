#include "dispatch/report/trace_file.h"

#include "dispatch/report/log.h"
#include "dispatch/report/output.h"
#include "dispatch/report/run_name.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Of one length, so that the second fits wherever the first did. */
static const char whole_ending[] = "\n], \"complete\": true }\n",
                  cut_ending[] = "\n], \"complete\": false}\n";
enum { ENDING_BYTES = sizeof whole_ending - 1 };

/* Opened anew for each addition, since the program may close descriptors that it does not know. */
static char *path;
static bool is_stream;
static _Atomic pid_t writer; /* 0 unless the trace has begun and goes on */

struct heading {
    char text[2 * RUN_NAME_BYTES];
};

static struct heading heading_of_run(void)
{
    char run[RUN_NAME_BYTES];
    run_name("ULMS_TRACE", run);
    struct heading heading;
    snprintf(heading.text, sizeof heading.text, "{\"run\": \"%s\", \"traceEvents\": [\n", run);
    return heading;
}

static bool write_text(int file, const char *text)
{
    return output_write(file, text, strlen(text));
}

static bool write_beginning(int file, const struct heading *heading)
{
    return write_text(file, heading->text) &&
           write_text(
               file,
               "{\"name\": \"process_name\", \"ph\": \"M\", \"pid\": 0, \"args\": {\"name\": \"GPU 0\"}}");
}

/* False with EEXIST if another process of this run has begun the file. */
static bool begin_file(const struct heading *heading)
{
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (file < 0)
        return false;
    flock(file, LOCK_EX);
    struct heading found = {""};
    bool taken =
        pread(file, found.text, strlen(heading->text), 0) > 0 && strcmp(found.text, heading->text) == 0;
    bool begun =
        !taken && ftruncate(file, 0) == 0 && write_beginning(file, heading) && write_text(file, whole_ending);
    close(file);
    if (taken)
        errno = EEXIST;
    return begun;
}

static bool begin(void)
{
    if (!(path = output_path(settings_get()->trace)))
        return false;
    struct heading heading = heading_of_run();
    if ((is_stream = output_is_stream(path))) {
        /* Left open, or a pipe's reader would leave. */
        int file = output_open_stream(path);
        return file >= 0 && write_beginning(file, &heading);
    }
    bool begun = begin_file(&heading);
    if (begun || errno != EEXIST)
        return begun;
    char mark[16], *shared = path;
    snprintf(mark, sizeof mark, "%d", getpid());
    path = output_path_marked(shared, mark);
    free(shared);
    return path && begin_file(&heading);
}

static bool add_to_stream(const char *text, size_t size)
{
    int file = output_open_stream(path);
    if (file < 0)
        return false;
    bool added = output_write(file, text ? text : cut_ending, text ? size : ENDING_BYTES) && text;
    close(file);
    return added;
}

static bool add_to_file(const char *events, size_t size)
{
    int file = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return false;
    off_t end = lseek(file, -ENDING_BYTES, SEEK_END);
    bool added = end >= 0 && events && output_write(file, events, size) && write_text(file, whole_ending);
    int cause = errno;
    if (!added && end >= 0 && ftruncate(file, end + ENDING_BYTES) == 0 && lseek(file, end, SEEK_SET) == end)
        write_text(file, cut_ending);
    errno = cause;
    return close(file) == 0 && added;
}

void trace_file_add(const char *events, size_t size)
{
    static bool tried;
    if (!tried && begin())
        writer = getpid();
    else if (!tried)
        log_message(LOG_LEVEL_WARN, "ULMS_TRACE: cannot write %s: %m", path ? path : settings_get()->trace);
    tried = true;
    if (writer != getpid() || (is_stream ? add_to_stream : add_to_file)(events, size))
        return;
    writer = 0;
    log_message(LOG_LEVEL_WARN, "ULMS_TRACE: %s is cut short: %s", path, strerror(events ? errno : ENOMEM));
}

__attribute__((destructor)) static void end_stream(void)
{
    if (writer && writer == getpid() && is_stream) {
        writer = 0;
        add_to_stream(whole_ending, ENDING_BYTES);
    }
}
