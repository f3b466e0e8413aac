/* The schedule as a timeline: a lane for each kind of work on each GPU. */
#include "tools/explain/explanation.h"

#include "tools/explain/units.h"

#include <math.h>

enum { LEFT = 130, PLOT_WIDTH = 960, RIGHT = 50, TOP = 48, LANE_HEIGHT = 26, BOTTOM = 40 };
/* In a larger graph, bars too thin to see are joined, which keeps the file small. */
enum { MOST_LABELLED_NODES = 4000 };

static const char *const colours[NODE_KIND_COUNT] = {[NODE_UPLOAD] = "#0072b2",
                                                     [NODE_DOWNLOAD] = "#009e73",
                                                     [NODE_PEER] = "#cc79a7",
                                                     [NODE_KERNEL] = "#e69f00"};
static const enum node_kind lane_order[] = {NODE_UPLOAD, NODE_PEER, NODE_KERNEL, NODE_DOWNLOAD};

struct timeline {
    FILE *out;
    const struct graph *graph;
    double pixels_per_second;
    int y; /* of the next lane */
};

struct bar {
    double start, end;
    const struct node *node; /* NULL once several are joined */
    const struct priced_piece *piece;
};

static void draw_bar(const struct timeline *timeline, struct bar bar, const char *colour)
{
    double width = fmax((bar.end - bar.start) * timeline->pixels_per_second, 0.3);
    fprintf(timeline->out, "<rect x=\"%s\" y=\"%d\" width=\"%s\" height=\"%d\" fill=\"%s\"%s>",
            number_write(LEFT + bar.start * timeline->pixels_per_second, 6).text, timeline->y + 3,
            number_write(width, 5).text, LANE_HEIGHT - 6, colour, width > 3 ? " stroke=\"white\"" : "");
    char label[128] = "";
    if (bar.node)
        node_label(bar.node, label, sizeof label);
    if (bar.piece)
        piece_label(bar.piece, label, sizeof label);
    if (*label)
        fprintf(timeline->out, "<title>%s: %s</title>", label, in_units(bar.end - bar.start, "s").text);
    fputs("</rect>\n", timeline->out);
}

static void name_lane(struct timeline *timeline, const char *name)
{
    fprintf(timeline->out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n", LEFT - 8,
            timeline->y + 17, name);
    timeline->y += LANE_HEIGHT;
}

static void draw_lane(struct timeline *timeline, int gpu, enum node_kind kind)
{
    const struct graph *graph = timeline->graph;
    double pixel = graph->node_count > MOST_LABELLED_NODES ? 1 / timeline->pixels_per_second : 0;
    struct bar bar = {.start = -1};
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->gpu != gpu || node->kind != kind)
            continue;
        if (pixel > 0 && bar.start >= 0 && bar.end - bar.start < 4 * pixel &&
            node->start < bar.end + pixel / 2) {
            bar = (struct bar){.start = bar.start, .end = fmax(bar.end, node->end)};
            continue;
        }
        if (bar.start >= 0)
            draw_bar(timeline, bar, colours[kind]);
        bar = (struct bar){node->start, node->end, .node = node};
    }
    draw_bar(timeline, bar, colours[kind]);
    char name[32];
    snprintf(name, sizeof name, "GPU %d %s", gpu, node_kind_name(kind));
    name_lane(timeline, name);
}

/* A split call's pieces run one after another. `gpus` is one GPU's bit, or 0 for the CPU. */
static void draw_pieces(struct timeline *timeline, const struct explanation *explanation, unsigned gpus,
                        const char *name)
{
    static const char *const piece_colours[] = {
        [PIECE_PANEL] = "#d55e00", [PIECE_UPDATE] = "#e69f00", [PIECE_INTERCHANGE] = "#777"};
    double start = 0;
    for (int64_t i = 0; i < explanation->piece_count; i++) {
        const struct priced_piece *piece = &explanation->pieces[i];
        double end = start + piece->predicted.seconds;
        if (gpus ? piece->gpus & gpus : !piece->gpus)
            draw_bar(timeline, (struct bar){start, end, .piece = piece}, piece_colours[piece->kind]);
        start = end;
    }
    name_lane(timeline, name);
}

static void draw_split(struct timeline *timeline, const struct explanation *explanation)
{
    const struct layout *layout = &explanation->plan.gpu.layout;
    draw_pieces(timeline, explanation, 0, "CPU");
    for (int i = 0; i < layout->gpu_count; i++) {
        char name[32];
        snprintf(name, sizeof name, "GPU %d", layout->gpus[i]);
        draw_pieces(timeline, explanation, 1U << layout->gpus[i], name);
    }
}

static void draw_axis(const struct timeline *timeline, double seconds, int bottom)
{
    double step = pow(10, floor(log10(seconds / 2)));
    step *= seconds / step > 10 ? 2 : seconds / step < 4 ? 0.5 : 1;
    for (int tick = 0; tick * step <= seconds; tick++) {
        int x = LEFT + (int)lround(tick * step * timeline->pixels_per_second);
        fprintf(timeline->out,
                "<path d=\"M%d %dV%d\" stroke=\"#ddd\"/><text x=\"%d\" y=\"%d\" "
                "text-anchor=\"middle\">%s</text>\n",
                x, TOP, bottom + 4, x, bottom + 20, in_units(tick * step, "s").text);
    }
}

/* 0 if the CPU computes nothing. */
static double cpu_busy_seconds(const struct plan *plan)
{
    /* The CPU's share is sized to end with the GPUs'. */
    return plan->route == ROUTE_CPU      ? plan->cpu.seconds
           : plan->route == ROUTE_HYBRID ? plan->gpu.predicted.seconds
                                         : 0;
}

/* Every text here is the library's own, so none needs escaping. */
void explain_as_svg(const struct explanation *explanation, FILE *out)
{
    const struct graph *graph = &explanation->plan.graph;
    double cpu_seconds = cpu_busy_seconds(&explanation->plan), seconds = fmax(cpu_seconds, 1e-9);
    bool used[MAX_GPUS][NODE_KIND_COUNT] = {0};
    int lanes = cpu_seconds > 0;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        lanes += !used[node->gpu][node->kind];
        used[node->gpu][node->kind] = true;
        seconds = fmax(seconds, node->end);
    }
    if (explanation->pieces) {
        lanes = 1 + explanation->plan.gpu.layout.gpu_count;
        seconds = explanation->plan.gpu.predicted.seconds;
    }

    char caption[256];
    explanation_caption(explanation, caption, sizeof caption);
    int width = LEFT + PLOT_WIDTH + RIGHT, bottom = TOP + lanes * LANE_HEIGHT;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
            "font-family=\"sans-serif\" font-size=\"13\" stroke-width=\"0.6\">\n<title>%s</title>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
            "<text x=\"%d\" y=\"28\" font-size=\"16\">%s</text>\n",
            width, bottom + BOTTOM, width, bottom + BOTTOM, caption, LEFT, caption);
    struct timeline timeline = {out, graph, PLOT_WIDTH / seconds, TOP};
    draw_axis(&timeline, seconds, bottom);
    if (explanation->pieces)
        draw_split(&timeline, explanation);
    if (cpu_seconds > 0) {
        draw_bar(&timeline, (struct bar){.end = cpu_seconds}, "#777");
        name_lane(&timeline, "CPU");
    }
    for (int gpu = 0; gpu < MAX_GPUS; gpu++) {
        for (int lane = 0; lane < NODE_KIND_COUNT; lane++) {
            if (used[gpu][lane_order[lane]])
                draw_lane(&timeline, gpu, lane_order[lane]);
        }
    }
    fputs("</svg>\n", out);
}
