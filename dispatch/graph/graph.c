#include "dispatch/graph/graph.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool make_room(void **items, int32_t count, int32_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return true;
    int32_t larger = *capacity ? 2 * *capacity : 64;
    void *grown = *capacity < INT32_MAX / 4 ? realloc(*items, (size_t)larger * item_size) : NULL;
    if (!grown)
        return false;
    *items = grown;
    *capacity = larger;
    return true;
}

struct node *graph_add(struct graph *graph, enum node_kind kind, int gpu)
{
    if (!make_room((void **)&graph->nodes, graph->node_count, &graph->node_capacity, sizeof(struct node)))
        return NULL;
    struct node *node = &graph->nodes[graph->node_count++];
    *node = (struct node){
        .kind = kind, .gpu = gpu, .queue = (int)kind, .first_dependency = graph->dependency_count};
    return node;
}

bool graph_depend(struct graph *graph, int32_t earlier)
{
    if (earlier < 0)
        return true;
    if (!make_room((void **)&graph->dependencies, graph->dependency_count, &graph->dependency_capacity,
                   sizeof(int32_t)))
        return false;
    graph->dependencies[graph->dependency_count++] = earlier;
    graph->nodes[graph->node_count - 1].dependency_count++;
    return true;
}

void graph_free(struct graph *graph)
{
    free(graph->nodes);
    free(graph->dependencies);
    *graph = (struct graph){0};
}

int graph_lines(const struct graph *graph, int32_t heads[MAX_GPUS][NODE_KIND_COUNT], int32_t *next)
{
    int gpus = 0;
    for (int gpu = 0; gpu < MAX_GPUS; gpu++)
        for (int kind = 0; kind < NODE_KIND_COUNT; kind++)
            heads[gpu][kind] = -1;
    for (int32_t i = graph->node_count - 1; i >= 0; i--) {
        const struct node *node = &graph->nodes[i];
        next[i] = heads[node->gpu][node->kind];
        heads[node->gpu][node->kind] = i;
        gpus = node->gpu >= gpus ? node->gpu + 1 : gpus;
    }
    return gpus;
}

const char *node_kind_name(enum node_kind kind)
{
    static const char *const names[] = {"upload", "download", "peer", "kernel"};
    return names[kind];
}

void node_label(const struct node *node, char *label, size_t size)
{
    bool kernel = node->kind == NODE_KERNEL;
    const struct term *term = &node->kernel.term;
    struct region region = kernel ? term->output : node->transfer.region;
    char inner[64] = "";
    if (kernel && term->join)
        snprintf(inner, sizeof inner, " += partial sum");
    else if (kernel)
        snprintf(inner, sizeof inner, " k %" PRId64 ":%" PRId64, term->inner.start,
                 term->inner.start + term->inner.length);
    snprintf(label, size, "%c[%" PRId64 ":%" PRId64 ", %" PRId64 ":%" PRId64 "]%s",
             'A' + (kernel ? OPERAND_C : node->transfer.operand % 26), region.row, region.row + region.rows,
             region.col, region.col + region.cols, inner);
}
