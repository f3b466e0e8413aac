#include "dispatch/level3/plan/batch_plan.h"

#include "dispatch/level3/plan/schedule.h"
#include "perfdb/model/arithmetic.h"

#include <stdlib.h>
#include <string.h>

/* Products stay whole unless a GPU would then have too few cells to overlap their transfers and kernels, or
 * room for too few tiles. Only memory forces sides below the smallest. */
enum { CELLS_PER_GPU = 8, SLOTS_PER_OPERAND = 3, SMALLEST_SIDE = 1024 };

/* What a product costs the engine's thread: planning it, and launching its kernel and its three transfers. */
static const double product_seconds = 25e-6;

/* Shared operands count once. */
static struct traffic batch_traffic(const struct batch *batch, const struct budget *budget)
{
    struct traffic all = {0};
    for (int32_t i = 0; i < batch->count; i++) {
        struct placement placements[OPERAND_COUNT];
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            placements[operand] = batch->sources[i][operand] == i ? budget->placements[operand]
                                                                  : (struct placement){MEMORY_DEVICE, 0};
        struct traffic one = traffic_of(&batch->products[i], placements);
        all.up += one.up;
        all.down += one.down;
        all.staged_up += one.staged_up;
        all.staged_down += one.staged_down;
        all.untouched += one.untouched;
    }
    return all;
}

/* With `abreast` products at a time, which keep a processor as busy as one that is so many times as wide. */
static double kernels_seconds(const struct batch *batch, const struct processor *processor, int32_t abreast)
{
    double all = 0, each = 0;
    for (int32_t i = 0; i < batch->count; i++) {
        struct call call = batch->products[i];
        const struct call *previous = i ? &batch->products[i - 1] : NULL;
        if (!previous || previous->m != call.m || previous->n != call.n || previous->k != call.k) {
            call.n *= abreast;
            each = kernel_seconds(processor, &call) / abreast;
        }
        all += each;
    }
    return all;
}

struct side_prediction batch_on_cpu(const struct batch *batch, const struct machine *machine,
                                    const struct budget *budget)
{
    const struct host_model *host = &machine->host;
    double seconds = kernels_seconds(batch, &host->processor, batch->count) +
                     batch_traffic(batch, budget).untouched / host->staged_untouched;
    return (struct side_prediction){seconds, seconds * host->processor.watts, .bottleneck = "the CPU"};
}

static struct side_prediction predict_roughly(const struct batch *batch, const struct machine *machine,
                                              const struct traffic *traffic, const struct layout *layout)
{
    double batches_per_second = 0, watts = 0, staged = traffic->staged_up + traffic->staged_down;
    for (int i = 0; i < layout->gpu_count; i++) {
        const struct processor *processor = &machine->gpus[layout->gpus[i]].processor;
        batches_per_second += 1 / kernels_seconds(batch, processor, 1);
        watts += processor->watts;
    }
    double kernels = 1 / batches_per_second, launches = batch->count * product_seconds;
    double moving = traffic_seconds(traffic, machine, layout->gpus, layout->gpu_count);
    /* The first cell's uploads and the last one's kernel and download overlap nothing. */
    double ends = (kernels + moving) / greater((double)batch->count / layout->gpu_count, CELLS_PER_GPU);
    double steady = greater(greater(kernels, moving), launches) + launches / 6;
    return (struct side_prediction){.seconds = fixed_seconds(&machine->host, staged) + steady + ends,
                                    .joules = kernels * watts + staging_joules(&machine->host, staged),
                                    .bytes_up = traffic->up,
                                    .bytes_down = traffic->down};
}

struct candidate batch_on_gpus(const struct batch *batch, const struct machine *machine,
                               const struct budget *budget)
{
    struct traffic traffic = batch_traffic(batch, budget);
    struct candidate best = {0}, next = {.layout.grid_columns = 1, .layout.corner = 1};
    int usable = rank_gpus(batch->products->element, machine, budget, next.layout.gpus);
    while (++next.layout.gpu_count <= usable) {
        next.predicted = predict_roughly(batch, machine, &traffic, &next.layout);
        if (!best.layout.gpu_count || (budget->force_gpu && budget->tile > 0) ||
            prediction_score(&next.predicted, budget->objective) <
                worthwhile * prediction_score(&best.predicted, budget->objective))
            best = next;
    }
    return best;
}

static bool is_roomy(const struct batch_tiling *tiling, const struct budget *budget,
                     const struct layout *layout)
{
    size_t bytes =
        tiling->slot_bytes[OPERAND_A] + tiling->slot_bytes[OPERAND_B] + tiling->slot_bytes[OPERAND_C];
    for (int i = 0; i < layout->gpu_count; i++)
        if (SLOTS_PER_OPERAND * bytes > budget->memory[layout->gpus[i]])
            return false;
    return true;
}

static bool choose_tiles(const struct batch *batch, const struct budget *budget, const struct layout *layout,
                         struct batch_tiling *tiling)
{
    if (budget->tile > 0)
        return tile_batch(batch, budget->tile, tiling);
    int64_t side = 1;
    for (const struct call *call = batch->products; call < batch->products + batch->count; call++)
        while (side < call->m || side < call->n || side < call->k)
            side *= 2;
    for (; side >= 1 && tile_batch(batch, side, tiling); side /= 2)
        if (is_roomy(tiling, budget, layout) &&
            (side <= SMALLEST_SIDE || tiling->cells >= (int64_t)CELLS_PER_GPU * layout->gpu_count))
            return true;
    return false;
}

static bool make_graph(const struct batch *batch, const struct machine *machine, const struct budget *budget,
                       struct plan *plan)
{
    struct layout *layout = &plan->gpu.layout;
    struct batch_tiling tiling = {.products = malloc((size_t)batch->count * sizeof *tiling.products)};
    bool made = tiling.products && choose_tiles(batch, budget, layout, &tiling) &&
                schedule_batch(&tiling, machine, budget, layout, &plan->graph);
    if (made) {
        layout->tile_m = tiling.products->tile_m;
        layout->tile_n = tiling.products->tile_n;
        layout->tile_k = tiling.products->tile_k;
        plan->gpu.predicted = time_graph(&plan->graph, batch->products, machine, budget->placements);
    }
    free(tiling.products);
    return made && plan->gpu.predicted.seconds > 0;
}

void plan_batch(const struct batch *batch, const struct machine *machine, const struct budget *budget,
                struct plan *plan)
{
    memset(plan, 0, offsetof(struct plan, candidates));
    plan->cpu = batch_on_cpu(batch, machine, budget);
    plan->gpu = batch_on_gpus(batch, machine, budget);
    bool wins = prediction_score(&plan->gpu.predicted, budget->objective) <
                worthwhile * prediction_score(&plan->cpu, budget->objective);
    if (!plan->gpu.layout.gpu_count) {
        plan->reason = "no GPU is selected, or none has memory for it";
    } else if (!make_graph(batch, machine, budget, plan)) {
        plan_free(plan);
        plan->gpu.predicted = (struct side_prediction){0};
        plan->reason = "no tiling fits the GPU memory allowed";
    } else {
        plan->candidates[plan->candidate_count++] = plan->gpu;
        plan->route = wins || budget->force_gpu ? ROUTE_GPU : ROUTE_CPU;
        plan->reason = budget->force_gpu ? "offload is forced"
                       : wins            ? "the GPU is predicted to win"
                                         : "the CPU is predicted to win";
    }
}
