#include "dispatch/execute/trace.h"

#include "devmem/process/threads.h"
#include "dispatch/report/trace_file.h"
#include "dispatch/settings/settings.h"
#include "perfdb/model/arithmetic.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const queue_names[] = {"uploads", "downloads", "peer copies", "kernels"};

/* One call's events, gathered so that the trace gets all of them or none. */
struct events {
    FILE *file;
    char *text;
    size_t size;
};

static bool events_begin(struct events *events)
{
    *events = (struct events){0};
    events->file = open_memstream(&events->text, &events->size);
    return events->file;
}

static void events_end(struct events *events)
{
    bool whole = events->file && !ferror(events->file);
    if (events->file)
        whole &= fclose(events->file) == 0;
    trace_file_add(whole ? events->text : NULL, events->size);
    free(events->text);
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
    enum execution_status status = execute_graph(engine, execution);
    if (settings_get()->trace && status == EXECUTION_DONE) {
        struct events events = {0};
        if (execution->timings && events_begin(&events))
            write_execution(events.file, routine, execution);
        events_end(&events);
    }
    free(execution->timings);
    execution->timings = NULL;
    return status;
}

void trace_kernels(const char *routine, int gpu, double start)
{
    if (!settings_get()->trace)
        return;
    const struct node node = {.kind = NODE_KERNEL, .gpu = gpu, .queue = QUEUE_COMPUTE};
    struct events events;
    if (events_begin(&events))
        write_event(events.file, routine, routine, &node, (struct timing){start, clock_seconds()});
    events_end(&events);
}
