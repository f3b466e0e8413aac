/* The data's movement for Graphviz: bytes between devices and, while that stays readable, every step. */
#include "tools/explain/explanation.h"

#include "tools/explain/units.h"

enum { MOST_DRAWN_STEPS = 300 };

struct totals {
    double up, down, from_peer[MAX_GPUS];
    int kernels;
};

static void draw_gpu(int gpu, const struct totals *totals, FILE *out)
{
    if (totals->kernels == 0 && totals->up == 0)
        return;
    fprintf(out, "  gpu%d [label=\"GPU %d\\n%d kernels\"];\n", gpu, gpu, totals->kernels);
    if (totals->up > 0)
        fprintf(out, "  host -> gpu%d [label=\"%s\"];\n", gpu, in_units(totals->up, "B").text);
    if (totals->down > 0)
        fprintf(out, "  gpu%d -> host [label=\"%s\"];\n", gpu, in_units(totals->down, "B").text);
    for (int from = 0; from < MAX_GPUS; from++) {
        if (totals->from_peer[from] > 0)
            fprintf(out, "  gpu%d -> gpu%d [label=\"%s\", style=dashed];\n", from, gpu,
                    in_units(totals->from_peer[from], "B").text);
    }
}

static void draw_devices(const struct graph *graph, FILE *out)
{
    struct totals totals[MAX_GPUS] = {0};
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        struct totals *gpu = &totals[node->gpu];
        if (node->kind == NODE_KERNEL)
            gpu->kernels++;
        else if (node->kind == NODE_PEER)
            gpu->from_peer[node->transfer.source_gpu] += node->bytes;
        else
            *(node->kind == NODE_UPLOAD ? &gpu->up : &gpu->down) += node->bytes;
    }
    fputs("  host [label=\"host memory\", shape=cylinder];\n", out);
    for (int gpu = 0; gpu < MAX_GPUS; gpu++)
        draw_gpu(gpu, &totals[gpu], out);
}

static void draw_steps(const struct graph *graph, FILE *out)
{
    fputs("  subgraph cluster_steps {\n    label=\"every step, after those it waits for\";\n", out);
    for (int32_t i = 0; i < graph->node_count; i++) {
        const struct node *node = &graph->nodes[i];
        char label[128];
        node_label(node, label, sizeof label);
        fprintf(out, "    step%d [label=\"GPU %d %s\\n%s\", shape=%s];\n", i, node->gpu,
                node_kind_name(node->kind), label, node->kind == NODE_KERNEL ? "ellipse" : "box");
        for (int32_t d = 0; d < node->dependency_count; d++)
            fprintf(out, "    step%d -> step%d;\n", graph->dependencies[node->first_dependency + d], i);
    }
    fputs("  }\n", out);
}

/* A split call's pieces share the GPUs, and run one after another. */
static void draw_split(const struct explanation *explanation, FILE *out)
{
    const struct side_prediction *whole = &explanation->plan.gpu.predicted;
    fprintf(out, "  gpus [label=\"GPUs\"];\n  host -> gpus [label=\"%s\"];\n  gpus -> host [label=\"%s\"];\n",
            in_units(whole->bytes_up, "B").text, in_units(whole->bytes_down, "B").text);
    for (int i = 0; explanation->piece_count <= MOST_DRAWN_STEPS && i < explanation->piece_count; i++) {
        const struct priced_piece *piece = &explanation->pieces[i];
        char label[128];
        piece_label(piece, label, sizeof label);
        fprintf(out, "  step%d [label=\"%s\\n%s, %s\"];\n", i, label, piece->gpus ? "GPU" : "CPU",
                in_units(piece->predicted.seconds, "s").text);
        if (i > 0)
            fprintf(out, "  step%d -> step%d;\n", i - 1, i);
    }
}

/* Every text here is the library's own, so none needs escaping. */
void explain_as_dot(const struct explanation *explanation, FILE *out)
{
    const struct graph *graph = &explanation->plan.graph;
    char caption[256];
    explanation_caption(explanation, caption, sizeof caption);
    fprintf(out, "digraph plan {\n  label=\"%s\";\n  labelloc=t;\n  rankdir=LR;\n  node [shape=box];\n",
            caption);
    draw_devices(graph, out);
    if (explanation->pieces)
        draw_split(explanation, out);
    long steps = graph->node_count + explanation->piece_count;
    if (steps > MOST_DRAWN_STEPS)
        fprintf(out, "  note [label=\"%ld steps, too many to draw\", shape=plaintext];\n", steps);
    else if (graph->node_count > 0)
        draw_steps(graph, out);
    fputs("}\n", out);
}
