#include "dispatch/execute/trace.h"

#include "devmem/process/threads.h"
#include "dispatch/report/log.h"
#include "dispatch/report/output.h"
#include "dispatch/report/run_name.h"
#include "perfdb/model/arithmetic.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static const char ending[] = "\n]}\n";
static const char *const queue_names[] = {"uploads", "downloads", "peer copies", "kernels"};

/* False if the file cannot be written, or another process of this run has begun it. */
static bool begin_trace(const char *path, bool *taken)
{
    char run[RUN_NAME_BYTES], heading[2 * RUN_NAME_BYTES], found[sizeof heading] = "";
    run_name("ULMS_TRACE", run);
    snprintf(heading, sizeof heading, "{\"run\": \"%s\", \"traceEvents\": [\n", run);
    FILE *file = fopen(path, "a+e");
    if (!file)
        return false;
    flock(fileno(file), LOCK_EX);
    *taken = pread(fileno(file), found, strlen(heading), 0) > 0 && strcmp(found, heading) == 0;
    bool begun =
        !*taken && (ftruncate(fileno(file), 0) == 0 || errno == EINVAL) &&
        fprintf(
            file,
            "%s{\"name\": \"process_name\", \"ph\": \"M\", \"pid\": 0, \"args\": {\"name\": \"GPU 0\"}}%s",
            heading, ending) > 0;
    return fclose(file) == 0 && begun;
}

/* This process's file, or NULL. */
static char *claim_path(const char *pattern)
{
    char *path = output_path(pattern), mark[16];
    bool taken = false, begun = path && begin_trace(path, &taken);
    if (taken) {
        snprintf(mark, sizeof mark, "%d", getpid());
        char *own = output_path_marked(path, mark);
        free(path);
        path = own;
        begun = path && begin_trace(path, &taken);
    }
    if (begun)
        return path;
    log_message(LOG_LEVEL_WARN, "ULMS_TRACE: cannot write %s: %m", path ? path : pattern);
    free(path);
    return NULL;
}

static FILE *open_trace(void)
{
    static bool claimed;
    static char *path;
    const char *pattern = settings_get()->trace;
    if (pattern && !claimed)
        path = claim_path(pattern);
    claimed = true;
    FILE *file = path ? fopen(path, "r+e") : NULL;
    if (file)
        fseek(file, -(long)strlen(ending), SEEK_END);
    return file;
}

static void close_trace(FILE *file)
{
    fputs(ending, file);
    fclose(file);
}

static void name_track(FILE *file, const struct node *node)
{
    static bool named[MAX_GPUS][QUEUE_COUNT];
    if (named[node->gpu][node->queue])
        return;
    named[node->gpu][node->queue] = true;
    fprintf(file,
            ",\n{\"name\": \"process_name\", \"ph\": \"M\", \"pid\": %d, \"args\": {\"name\": \"GPU %d\"}}"
            ",\n{\"name\": \"thread_name\", \"ph\": \"M\", \"pid\": %d, \"tid\": %d, \"args\": {\"name\": "
            "\"%s\"}}",
            node->gpu, node->gpu, node->gpu, node->queue, queue_names[node->kind]);
}

static void write_event(FILE *file, const char *label, const char *routine, const struct node *node,
                        struct timing timing)
{
    name_track(file, node);
    int64_t start = (int64_t)(timing.start * 1e6), end = (int64_t)(timing.end * 1e6);
    fprintf(file,
            ",\n{\"name\": \"%s\", \"cat\": \"%s\", \"ph\": \"X\", \"pid\": %d, \"tid\": %d, \"ts\": %" PRId64
            ", \"dur\": %" PRId64 ", \"args\": {\"routine\": \"%s\", \"bytes\": %" PRId64 "}}",
            label, node_kind_name(node->kind), node->gpu, node->queue, start, end - start, routine,
            (int64_t)node->bytes);
}

static void write_execution(FILE *file, const char *routine, const struct execution *execution)
{
    const struct graph *graph = execution->graph;
    double free_from[MAX_GPUS][QUEUE_COUNT] = {0};
    for (int32_t i = 0; i < graph->node_count; i++) {
        const struct node *node = &graph->nodes[i];
        /* Work is given to a queue early, and starts once the queue and its dependencies let it. */
        struct timing timing = execution->timings[i];
        double *free_at = &free_from[node->gpu][node->queue];
        timing.start = greater(timing.start, *free_at);
        for (int32_t d = 0; d < node->dependency_count; d++)
            timing.start = greater(timing.start,
                                   execution->timings[graph->dependencies[node->first_dependency + d]].end);
        timing.start = lesser(timing.start, timing.end);
        *free_at = timing.end;
        char label[160];
        node_label(node, label, sizeof label);
        write_event(file, label, routine, node, timing);
    }
}

enum execution_status execute_traced(struct engine *engine, struct execution *execution, const char *routine)
{
    size_t count = (size_t)execution->graph->node_count;
    execution->timings = settings_get()->trace ? calloc(count, sizeof(struct timing)) : NULL;
    enum execution_status status = execute(engine, execution);
    FILE *file = execution->timings && status == EXECUTION_DONE ? open_trace() : NULL;
    if (file) {
        write_execution(file, routine, execution);
        close_trace(file);
    }
    free(execution->timings);
    execution->timings = NULL;
    return status;
}

void trace_kernels(const char *routine, int gpu, double start)
{
    FILE *file = open_trace();
    if (!file)
        return;
    const struct node node = {.kind = NODE_KERNEL, .gpu = gpu, .queue = QUEUE_COMPUTE};
    write_event(file, routine, routine, &node, (struct timing){start, clock_seconds()});
    close_trace(file);
}
