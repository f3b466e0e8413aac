/* How much of each GPU's memory this process may use. */
#include "dispatch/route/gpus.h"
#include "perfdb/model/arithmetic.h"

#include <string.h>

static _Atomic size_t program_demands[MAX_GPUS]; /* by card */

void note_program_demand(int card, size_t bytes)
{
    if (card >= 0 && card < MAX_GPUS)
        program_demands[card] = bytes;
}

/* The memory factor is the card's, so ranks and logical devices that share a card share that too. */
static double memory_share(const struct engine *engine, int gpu)
{
    const struct settings *settings = settings_in_force();
    if (!engine)
        return settings->memory_percent / 100;
    int sharers = 0;
    for (int i = 0; i < engine->gpu_count; i++)
        sharers += engine->gpus[i].properties.card == engine->gpus[gpu].properties.card;
    return settings->memory_percent / 100 / sharers / engine->ranks_per_card;
}

size_t memory_allowance(const struct machine *machine, int gpu)
{
    const struct engine *engine = engine_state() == ENGINE_READY ? engine_await() : NULL;
    engine = engine && gpu < engine->gpu_count ? engine : NULL;
    size_t bytes = (size_t)(memory_share(engine, gpu) * (double)machine->gpus[gpu].properties.memory_bytes);
    return engine ? gpu_without_workspace(&engine->gpus[gpu], bytes) : bytes;
}

struct budget budget_for(const struct machine *machine, unsigned gpus,
                         const struct placement placements[OPERAND_COUNT])
{
    const struct settings *settings = settings_in_force();
    struct budget budget = {.objective = settings->objective,
                            .tile = settings->tile,
                            .force_gpu = settings->offload == OFFLOAD_ALWAYS};
    memcpy(budget.placements, placements, sizeof budget.placements);
    for (int gpu = 0; gpu < machine->gpu_count; gpu++)
        budget.memory[gpu] = gpus >> gpu & 1 ? memory_allowance(machine, gpu) : 0;
    return budget;
}

const char *why_no_emulation(const struct engine *engine, int index)
{
    const struct gpu *gpu = &engine->gpus[index];
    if (gpu->cannot_emulate)
        return gpu->cannot_emulate;
    bool fits = memory_share(engine, index) * (double)gpu->properties.memory_bytes >=
                2 * (double)gpu->workspace_bytes;
    return fits ? NULL
                : "its workspace would take over half of this process's GPU memory (ULMS_GPU_MEMORY_FACTOR)";
}

size_t memory_budget(struct engine *engine, int gpu)
{
    /* A program that needs the whole card still leaves enough to stream tiles through. */
    const double least_room = 1.0 / 16;
    const struct device_properties *properties = &engine->gpus[gpu].properties;
    size_t demand = properties->card < MAX_GPUS ? program_demands[properties->card] : 0;
    double room = greater(1 - (double)demand / (double)properties->memory_bytes, least_room);
    return gpu_budget(&engine->gpus[gpu], lesser(memory_share(engine, gpu), room));
}
