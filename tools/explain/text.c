#include "tools/explain/explanation.h"

#include "tools/explain/units.h"

#include <inttypes.h>

const char *explanation_route(const struct explanation *explanation)
{
    static const char *const names[] = {[ROUTE_CPU] = "cpu", [ROUTE_GPU] = "gpu", [ROUTE_HYBRID] = "hybrid"};
    return names[explanation->plan.route];
}

const struct side_prediction *explanation_prediction(const struct explanation *explanation)
{
    const struct plan *plan = &explanation->plan;
    return plan->route == ROUTE_CPU ? &plan->cpu : &plan->gpu.predicted;
}

void explanation_caption(const struct explanation *explanation, char *caption, size_t size)
{
    const struct plan *plan = &explanation->plan;
    bool simulated = explanation->machine->gpus[0].properties.simulated;
    bool rejected = plan->route == ROUTE_CPU && plan->graph.node_count > 0;
    snprintf(caption, size, "%s: %s%s, predicted %s%s", explanation->title, explanation_route(explanation),
             simulated ? " (simulated devices)" : "",
             in_units(explanation_prediction(explanation)->seconds, "s").text,
             rejected ? " (shown: the GPU schedule that was not taken)" : "");
}

void piece_label(const struct priced_piece *piece, char *label, size_t size)
{
    snprintf(label, size, "%s %" PRId64 " x %" PRId64, piece->routine, piece->m, piece->n);
}

static void print_order(const struct layout *layout, FILE *out)
{
    if (layout->split_k)
        fputs("split along k", out);
    else if (layout->gpu_count > 1)
        fprintf(out, "grid %d wide", layout->grid_columns);
    else
        fputs("by output", out);
    if (layout->corner > 1)
        fprintf(out, ", corner of %d first", layout->corner);
    if (layout->cpu_share > 0)
        fprintf(out, ", %.0f%% on the CPU", 100 * layout->cpu_share);
}

static void print_candidates(const struct plan *plan, FILE *out)
{
    const char *const best = "*";
    fprintf(out, "\nCandidates (predicted)\n  %-5s %-22s %10s %10s %10s  %-14s %s\n", "GPUs",
            "tile m x n x k", "time", "energy", "moved", "bottleneck", "order");
    fprintf(out, "%1s %-5s %-22s %10s %10s\n", plan->route == ROUTE_CPU ? best : "", "none", "the CPU alone",
            in_units(plan->cpu.seconds, "s").text, in_units(plan->cpu.joules, "J").text);
    bool marked = plan->route == ROUTE_CPU;
    for (int i = 0; i < plan->candidate_count; i++) {
        const struct layout *layout = &plan->candidates[i].layout;
        const struct side_prediction *predicted = &plan->candidates[i].predicted;
        bool chosen = !marked && predicted->seconds == plan->gpu.predicted.seconds;
        marked |= chosen;
        char tile[72];
        snprintf(tile, sizeof tile, "%" PRId64 " x %" PRId64 " x %" PRId64, layout->tile_m, layout->tile_n,
                 layout->tile_k);
        fprintf(out, "%1s %-5d %-22s %10s %10s %10s  %-14s ", chosen ? best : "", layout->gpu_count, tile,
                in_units(predicted->seconds, "s").text, in_units(predicted->joules, "J").text,
                in_units(predicted->bytes_up + predicted->bytes_down + predicted->bytes_peer, "B").text,
                predicted->bottleneck ? predicted->bottleneck : "");
        print_order(layout, out);
        fputc('\n', out);
    }
}

static void print_offload(const struct explanation *explanation, FILE *out)
{
    const struct candidate *gpu = &explanation->plan.gpu;
    for (int i = 0; i < gpu->layout.gpu_count; i++) {
        int index = gpu->layout.gpus[i];
        fprintf(out, "%-11s %d: %s\n", i == 0 ? "Devices" : "", index,
                explanation->machine->gpus[index].properties.name);
    }
    fprintf(out, "Moved       %s up, %s down, %s between GPUs\n", in_units(gpu->predicted.bytes_up, "B").text,
            in_units(gpu->predicted.bytes_down, "B").text, in_units(gpu->predicted.bytes_peer, "B").text);
    if (gpu->predicted.bottleneck)
        fprintf(out, "Bottleneck  %s\n", gpu->predicted.bottleneck);
    if (explanation->floor_seconds > 0)
        fprintf(out,
                "Floor       %s (the whole call as one resident kernel or pinned transfer, shared by every "
                "GPU)\n",
                in_units(explanation->floor_seconds, "s").text);
    if (!explanation->tiled)
        fprintf(out, "On the CPU  %s\n", in_units(explanation->plan.cpu.seconds, "s").text);
}

void explain_as_text(const struct explanation *explanation, FILE *out)
{
    const struct plan *plan = &explanation->plan;
    double seconds = explanation_prediction(explanation)->seconds;
    fprintf(out, "%s\n\nRoute       %s\n", explanation->title, explanation_route(explanation));
    fprintf(out, "Reason      %s\n", plan->reason ? plan->reason : "");
    fprintf(out, "Predicted   %s", in_units(seconds, "s").text);
    if (explanation->tiled)
        fprintf(out, ", %s", in_units(seconds > 0 ? explanation->flops / seconds : 0, "FLOP/s").text);
    fputc('\n', out);
    if (plan->route != ROUTE_CPU)
        print_offload(explanation, out);
    else if (plan->gpu.predicted.seconds > 0)
        fprintf(out, "On GPUs     %s%s\n",
                explanation->tiled && plan->graph.node_count == 0 ? "at least " : "",
                in_units(plan->gpu.predicted.seconds, "s").text);
    fprintf(out, "Profile     %s\n",
            explanation->machine->calibrated ? "calibrated"
                                             : "built-in; ulms-calibrate measures this machine");
    if (explanation->tiled)
        print_candidates(plan, out);
    if (plan->route != ROUTE_CPU)
        fprintf(out,
                "\nTimes are warm. A program's first offloaded call also waits %s for the GPU to start.\n",
                in_units(explanation->machine->host.cold_start, "s").text);
}
