#include "dispatch/level3/launch.h"

#include "dispatch/execute/trace.h"
#include "dispatch/route/gpus.h"

/* Operands in GPU memory need no arena, but the workspace of emulation comes only with one. */
static size_t arena_needed(const struct graph *graph, const struct gpu *gpu, int index)
{
    for (int32_t i = 0; gpu->emulated_from && !graph->arena_bytes[index] && i < graph->node_count; i++)
        if (graph->nodes[i].gpu == index)
            return 1;
    return graph->arena_bytes[index];
}

/* Asks for memory only when the arenas are too small: even asking how much is free takes time. */
bool reserve_arenas(struct engine *engine, const struct graph *graph, struct budget *budget,
                    char *arenas[MAX_GPUS])
{
    bool reserved = true;
    for (int index = 0; index < engine->gpu_count; index++) {
        struct gpu *gpu = &engine->gpus[index];
        size_t needed = arena_needed(graph, gpu, index);
        if (needed > gpu->arena_bytes) {
            size_t available = memory_budget(engine, index);
            if (needed > available || !gpu_arena(gpu, needed)) {
                budget->memory[index] = needed > available ? available : needed / 2;
                reserved = false;
            }
        }
        arenas[index] = gpu->arena;
    }
    return reserved;
}

enum execution_status launch_plan(struct engine *engine, const struct plan *plan,
                                  const struct machine *machine, struct execution *execution,
                                  const char *routine)
{
    const struct side_prediction *predicted = &plan->gpu.predicted;
    execution->graph = &plan->graph;
    execution->threads = machine->host.copy_threads;
    execution->piece_bytes = piece_bytes_for(&machine->host, predicted->bytes_up + predicted->bytes_down);
    for (int32_t i = 0; i < execution_call_count(execution); i++)
        execution->stage_downloads |= call_reads_output(&execution->call[i]);
    execution->sync = settings_get()->sync;
    return execute_traced(engine, execution, routine);
}

void count_traffic(const struct graph *graph, int32_t first, int32_t count, struct outcome *outcome)
{
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->product < first || node->product >= first + count)
            continue;
        outcome->gpus |= 1U << node->gpu;
        outcome->bytes_up += node->kind == NODE_UPLOAD ? node->bytes : 0;
        outcome->bytes_down += node->kind == NODE_DOWNLOAD ? node->bytes : 0;
        outcome->bytes_peer += node->kind == NODE_PEER ? node->bytes : 0;
    }
}
