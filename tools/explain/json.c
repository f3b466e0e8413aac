#include "tools/explain/explanation.h"

#include "dispatch/report/json.h"
#include "perfdb/text/number.h"

#include <inttypes.h>

static void print_number(FILE *out, const char *name, double value, int digits)
{
    fprintf(out, ", \"%s\": %s", name, number_write(value, digits).text);
}

static void print_text(FILE *out, const char *name, const char *text)
{
    fprintf(out, ", \"%s\": ", name);
    if (text)
        json_write_string(out, text);
    else
        fputs("null", out);
}

static void print_if_known(FILE *out, const char *name, double seconds)
{
    if (seconds > 0)
        print_number(out, name, seconds, 6);
    else
        print_text(out, name, NULL);
}

static void print_devices(const struct layout *layout, FILE *out)
{
    fputs("\"devices\": [", out);
    for (int i = 0; i < layout->gpu_count; i++)
        fprintf(out, "%s%d", i ? ", " : "", layout->gpus[i]);
    fputc(']', out);
}

static void print_prediction(const struct side_prediction *predicted, FILE *out)
{
    print_number(out, "predicted_seconds", predicted->seconds, 6);
    print_number(out, "predicted_joules", predicted->joules, 6);
    print_number(out, "bytes_up", predicted->bytes_up, 17);
    print_number(out, "bytes_down", predicted->bytes_down, 17);
    print_number(out, "bytes_peer", predicted->bytes_peer, 17);
    print_text(out, "bottleneck", predicted->bottleneck);
}

static void print_candidate(const struct candidate *candidate, FILE *out)
{
    const struct layout *layout = &candidate->layout;
    fputc('{', out);
    print_devices(layout, out);
    fprintf(out, ", \"tile\": [%" PRId64 ", %" PRId64 ", %" PRId64 "]", layout->tile_m, layout->tile_n,
            layout->tile_k);
    fprintf(out, ", \"grid_columns\": %d, \"split_k\": %s, \"corner\": %d", layout->grid_columns,
            layout->split_k ? "true" : "false", layout->corner);
    print_number(out, "cpu_share", layout->cpu_share, 6);
    print_prediction(&candidate->predicted, out);
    fputc('}', out);
}

void explain_as_json(const struct explanation *explanation, FILE *out)
{
    const struct plan *plan = &explanation->plan;
    fprintf(out, "{\"routine\": \"%s\", \"m\": %" PRId64 ", \"n\": %" PRId64 ", \"k\": %" PRId64,
            explanation->routine, explanation->m, explanation->n, explanation->k);
    print_text(out, "route", explanation_route(explanation));
    print_text(out, "reason", plan->reason);
    fputs(",\n ", out);
    print_devices(plan->route == ROUTE_CPU ? &(struct layout){0} : &plan->gpu.layout, out);
    print_prediction(explanation_prediction(explanation), out);
    fprintf(out, ",\n \"calibrated\": %s", explanation->machine->calibrated ? "true" : "false");
    print_number(out, "cpu_seconds", plan->cpu.seconds, 6);
    print_number(out, "cold_start_seconds", explanation->machine->host.cold_start, 6);
    print_if_known(out, "gpu_seconds", plan->gpu.predicted.seconds);
    print_if_known(out, "floor_seconds", plan->gpu.predicted.seconds > 0 ? explanation->floor_seconds : 0);
    fputs(",\n \"gpu_plan\": ", out);
    if (plan->graph.node_count > 0)
        print_candidate(&plan->gpu, out);
    else
        fputs("null", out);
    fputs(",\n \"candidates\": [", out);
    for (int i = 0; i < plan->candidate_count; i++) {
        fputs(i ? ",\n  " : "\n  ", out);
        print_candidate(&plan->candidates[i], out);
    }
    fputs("]}\n", out);
}
