#include "dispatch/graph/cost.h"

#include "devmem/copy/staging.h"
#include "devmem/engine/engine.h"
#include "dispatch/graph/term.h"
#include "perfdb/model/arithmetic.h"

#include <stdlib.h>

enum { SMALLEST_PIECE = 256 << 10, REMEMBERED_KERNELS = 16 };

static double operand_bytes(const struct call *call, enum operand operand)
{
    struct region extent = call_extent(call, operand);
    bool triangle = family_has_triangular_output(call->family)
                        ? operand == OPERAND_C
                        : call->family != FAMILY_GEMM && operand == OPERAND_A;
    double cols = triangle ? ((double)extent.cols + 1) / 2 : (double)extent.cols;
    return (double)extent.rows * cols * (double)element_size(call->element);
}

struct traffic traffic_of(const struct call *call, const struct placement placements[OPERAND_COUNT])
{
    struct traffic traffic = {0};
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        enum memory_kind kind = placements[operand].kind;
        double bytes = kind >= MEMORY_MANAGED ? 0 : operand_bytes(call, operand);
        traffic.of_operand[operand] = bytes;
        if (operand != OPERAND_C || call_reads_output(call)) {
            traffic.up += bytes;
            traffic.staged_up += kind < MEMORY_PINNED ? bytes : 0;
        }
        if (operand == OPERAND_C) {
            traffic.down = bytes;
            traffic.staged_down = kind < MEMORY_PINNED || call_reads_output(call) ? bytes : 0;
            traffic.untouched = kind == MEMORY_UNTOUCHED ? bytes : 0;
        }
    }
    return traffic;
}

/* How long two directions take that have their own limits and a shared one. */
static double duplex_seconds(double up, double down, double up_rate, double down_rate, double both_rate)
{
    /* With one direction idle, the shared limit does not apply. */
    double shared_rate = greater(both_rate, up > down ? up_rate : down_rate);
    double overlapped = 2 * (up < down ? up : down);
    double mixed = overlapped / both_rate + (up + down - overlapped) / shared_rate;
    return greater(greater(up / up_rate, down / down_rate), mixed);
}

double host_seconds(const struct host_model *host, const struct traffic *traffic)
{
    double faults = traffic->untouched * greater(0, 1 / host->staged_untouched - 1 / host->staged_down);
    return faults + duplex_seconds(traffic->staged_up, traffic->staged_down, host->staged_up,
                                   host->staged_down, host->staged_both_ways);
}

static double link_seconds(const struct gpu_model *gpu, double up, double down)
{
    return duplex_seconds(up, down, gpu->up.bandwidth, gpu->down.bandwidth, gpu->both_ways);
}

double card_seconds(const struct machine *machine, double kernel_seconds, double bytes_up, double bytes_down)
{
    return greater(kernel_seconds, link_seconds(&machine->gpus[0], bytes_up, bytes_down));
}

static double shared_link_seconds(const struct machine *machine, const struct traffic *traffic, int gpus)
{
    return gpus > 1 && machine->host.all_links > 0 ? (traffic->up + traffic->down) / machine->host.all_links
                                                   : 0;
}

double traffic_seconds(const struct traffic *traffic, const struct machine *machine, const int *gpus,
                       int count)
{
    if (traffic->up + traffic->down == 0)
        return 0;
    double calls_per_second = 0;
    for (int i = 0; i < count; i++)
        calls_per_second += 1 / link_seconds(&machine->gpus[gpus[i]], traffic->up, traffic->down);
    return greater(greater(1 / calls_per_second, host_seconds(&machine->host, traffic)),
                   shared_link_seconds(machine, traffic, count));
}

int threads_for(double staged_bytes)
{
    /* One thread copies this much in the time that it takes to wake another. */
    const double bytes_per_thread = 256 << 10;
    double threads = staged_bytes / bytes_per_thread;
    return threads < 2 ? 1 : threads < MAX_COPY_THREADS ? (int)threads : MAX_COPY_THREADS;
}

static double full_piece_bytes(const struct host_model *host)
{
    double slot = (double)staging_largest_slot(host->copy_threads, 1);
    return host->piece_bytes ? lesser((double)host->piece_bytes, slot) : slot;
}

/* Bytes per second of all the threads that share a piece. */
static double piece_copy_rate(const struct host_model *host, double staged_bytes)
{
    double threads = greater(lesser(threads_for(staged_bytes), host->copy_threads), 1);
    return greater(lesser(threads * host->thread_copy, host->staged_up), host->thread_copy);
}

size_t piece_bytes_for(const struct host_model *host, double staged_bytes)
{
    /* Many pieces cost time each; with few, the first and the last copy take long. */
    const double seconds_each = 12e-6;
    double even = __builtin_sqrt(staged_bytes * seconds_each * piece_copy_rate(host, staged_bytes) / 2);
    return (size_t)lesser(greater(even, SMALLEST_PIECE), full_piece_bytes(host));
}

double piece_seconds(const struct host_model *host, struct link link, double bytes, double staged_bytes)
{
    /* Each piece costs the latencies of a copy, an event and a poll. The staged rates include that for pieces
     * of full size. */
    double extra_pieces =
        bytes / (double)piece_bytes_for(host, staged_bytes) - bytes / full_piece_bytes(host);
    return threads_for(staged_bytes) > 1 ? extra_pieces * 3 * link.latency : 0;
}

double end_pieces_seconds(const struct host_model *host, double staged_bytes)
{
    return 2 * (double)piece_bytes_for(host, staged_bytes) / piece_copy_rate(host, staged_bytes);
}

double run_factor(const struct call *call, enum operand operand, int64_t rows, bool staged)
{
    /* What starting on another column costs, in bytes. The GPU's copy engine suffers more than a core. */
    const double staged_start = 512, direct_start = 3072;
    if (rows >= call_extent(call, operand).rows)
        return 1;
    return 1 + (staged ? staged_start : direct_start) / ((double)rows * (double)element_size(call->element));
}

double fixed_seconds(const struct host_model *host, double staged_bytes)
{
    double threads = threads_for(staged_bytes), all = greater(host->copy_threads, 1);
    if (threads == 1 || all == 1)
        return host->call_overhead +
               staged_bytes * greater(0, 1 / host->thread_copy - 1 / host->staged_both_ways);
    double short_handed =
        threads < all ? greater(0, 1 / (threads * host->thread_copy) - 1 / host->staged_both_ways) : 0;
    double ends = end_pieces_seconds(host, staged_bytes);
    return host->call_overhead + host->pool_waking * (threads < all ? (1 + threads / all) / 2 : 1) + ends +
           staged_bytes * short_handed;
}

double staging_joules(const struct host_model *host, double staged_bytes)
{
    return staged_bytes / host->thread_copy / greater(host->cores, 1) * host->processor.watts;
}

double prediction_score(const struct side_prediction *predicted, enum objective objective)
{
    return objective == OBJECTIVE_TIME     ? predicted->seconds
           : objective == OBJECTIVE_ENERGY ? predicted->joules
                                           : predicted->joules * predicted->seconds;
}

/* One GPU's uploads, downloads, peer copies or kernels. */
struct line {
    bool running;
    double left; /* bytes, or seconds of a kernel */
    double rate, busy;
};

struct simulation {
    struct graph *graph;
    const struct call *calls;
    const struct machine *machine;
    const struct placement *placements;
    int gpus;
    int32_t *next, heads[MAX_GPUS][NODE_KIND_COUNT];
    struct line lines[MAX_GPUS][NODE_KIND_COUNT];
    double now, host_busy;
    double staged; /* bytes, in all */
    struct {
        int64_t m, n, k;
        int family, gpu;
        double seconds;
    } kernels[REMEMBERED_KERNELS];
    int kernel_count;
};

/* A small solve is mostly waiting, which its measured time shares among the queues. With fewer strips than
 * queues there is nothing to share it with. */
static double unshared_seconds(const struct call *call, const struct call *solve,
                               const struct processor *processor, double shared_seconds)
{
    double strips =
        call->side == 'L' ? (double)call->n / (double)solve->n : (double)call->m / (double)solve->m;
    double waiting = shared_seconds - call_flops(solve) / processor->flops[solve->element];
    return greater(waiting, 0) * greater(COMPUTE_QUEUES / strips - 1, 0) / 2;
}

static double kernel_time(struct simulation *simulation, const struct node *node)
{
    struct call kernel = term_product(&simulation->calls[node->product], &node->kernel.term).kernel;
    kernel = kernel_on_gpu(&kernel, simulation->placements[OPERAND_C].kind);
    for (int i = 0; i < simulation->kernel_count && i < REMEMBERED_KERNELS; i++) {
        const __typeof__(*simulation->kernels) *known = &simulation->kernels[i];
        if (known->m == kernel.m && known->n == kernel.n && known->k == kernel.k &&
            known->family == (int)kernel.family && known->gpu == node->gpu)
            return known->seconds;
    }
    const struct processor *processor = &simulation->machine->gpus[node->gpu].processor;
    double seconds = kernel_seconds(processor, &kernel);
    if (kernel.family == FAMILY_TRSM)
        seconds += unshared_seconds(simulation->calls, &kernel, processor, seconds);
    if (family_is_gemmt(kernel.family))
        seconds += (double)gemmt_piece_count(&kernel) * processor->latency;
    simulation->kernels[simulation->kernel_count++ % REMEMBERED_KERNELS] = (__typeof__(*simulation->kernels)){
        kernel.m, kernel.n, kernel.k, (int)kernel.family, node->gpu, seconds};
    return seconds;
}

static struct link link_of(const struct machine *machine, const struct node *node)
{
    const struct gpu_model *gpu = &machine->gpus[node->gpu];
    if (node->kind != NODE_PEER)
        return node->kind == NODE_UPLOAD ? gpu->up : gpu->down;
    struct link direct = gpu->peers[node->transfer.source_gpu];
    return direct.bandwidth > 0 ? direct : (struct link){2 * gpu->up.latency, gpu->up.bandwidth / 2};
}

static bool is_staged(const struct simulation *simulation, const struct node *node)
{
    enum memory_kind kind = simulation->placements[node->transfer.operand].kind;
    return kind < MEMORY_PINNED ||
           (kind == MEMORY_PINNED &&
            (node->transfer.mask ||
             (node->kind == NODE_DOWNLOAD && call_reads_output(&simulation->calls[node->product]))));
}

static void try_to_start(struct simulation *simulation, struct line *line, struct node *node)
{
    const struct graph *graph = simulation->graph;
    for (int32_t i = 0; i < node->dependency_count; i++)
        if (graph->nodes[graph->dependencies[node->first_dependency + i]].end < 0)
            return;
    line->running = true;
    node->start = simulation->now;
    if (node->kind == NODE_KERNEL) {
        line->left = kernel_time(simulation, node);
    } else {
        struct link link = link_of(simulation->machine, node);
        line->left = node->bytes;
        double delay = link.latency;
        if (node->kind != NODE_PEER) {
            bool staged = is_staged(simulation, node);
            line->left *= run_factor(&simulation->calls[node->product], node->transfer.operand,
                                     node->transfer.region.rows, staged);
            delay +=
                staged ? piece_seconds(&simulation->machine->host, link, node->bytes, simulation->staged) : 0;
        }
        line->left += delay * link.bandwidth;
    }
}

/* Every running transfer asks for its link's rate, and is slowed by whatever it shares. Returns how much
 * of the host's copying capacity is in use. */
static double share_rates(struct simulation *simulation)
{
    const struct machine *machine = simulation->machine;
    struct traffic demand = {0};
    for (int gpu = 0; gpu < simulation->gpus; gpu++) {
        struct line *lines = simulation->lines[gpu];
        const struct node *nodes[NODE_KIND_COUNT] = {0};
        for (int kind = 0; kind < NODE_KIND_COUNT; kind++) {
            if (lines[kind].running)
                nodes[kind] = &simulation->graph->nodes[simulation->heads[gpu][kind]];
            lines[kind].rate = !nodes[kind]          ? 0
                               : kind == NODE_KERNEL ? 1
                                                     : link_of(machine, nodes[kind]).bandwidth;
        }
        double *up = &lines[NODE_UPLOAD].rate, *down = &lines[NODE_DOWNLOAD].rate;
        if (*up > 0 && *down > 0 && *up + *down > machine->gpus[gpu].both_ways)
            *up = *down = machine->gpus[gpu].both_ways / 2;
        demand.up += *up;
        demand.down += *down;
        demand.staged_up += nodes[NODE_UPLOAD] && is_staged(simulation, nodes[NODE_UPLOAD]) ? *up : 0;
        demand.staged_down += nodes[NODE_DOWNLOAD] && is_staged(simulation, nodes[NODE_DOWNLOAD]) ? *down : 0;
    }
    if (demand.up + demand.down == 0)
        return 0;
    demand.untouched = simulation->placements[OPERAND_C].kind == MEMORY_UNTOUCHED ? demand.staged_down : 0;
    double host_load = host_seconds(&machine->host, &demand);
    double load = greater(host_load, shared_link_seconds(machine, &demand, simulation->gpus));
    for (int gpu = 0; load > 1 && gpu < simulation->gpus; gpu++) {
        simulation->lines[gpu][NODE_UPLOAD].rate /= load;
        simulation->lines[gpu][NODE_DOWNLOAD].rate /= load;
    }
    return host_load / greater(load, 1);
}

/* Runs until the next node ends. False when none is left. */
static bool advance(struct simulation *simulation)
{
    struct node *nodes = simulation->graph->nodes;
    for (int gpu = 0; gpu < simulation->gpus; gpu++)
        for (int kind = 0; kind < NODE_KIND_COUNT; kind++)
            if (!simulation->lines[gpu][kind].running && simulation->heads[gpu][kind] >= 0)
                try_to_start(simulation, &simulation->lines[gpu][kind], &nodes[simulation->heads[gpu][kind]]);
    double host_load = share_rates(simulation), step = 0;
    const struct line *soonest = NULL;
    for (int gpu = 0; gpu < simulation->gpus; gpu++) {
        for (int kind = 0; kind < NODE_KIND_COUNT; kind++) {
            const struct line *line = &simulation->lines[gpu][kind];
            if (line->running && (!soonest || line->left < step * line->rate)) {
                soonest = line;
                step = line->left / line->rate;
            }
        }
    }
    simulation->now += step;
    simulation->host_busy += step * host_load;
    for (int gpu = 0; gpu < simulation->gpus; gpu++) {
        for (int kind = 0; kind < NODE_KIND_COUNT; kind++) {
            struct line *line = &simulation->lines[gpu][kind];
            int32_t *head = &simulation->heads[gpu][kind];
            if (!line->running)
                continue;
            line->busy += step;
            line->left -= step * line->rate;
            if (line == soonest || line->left <= 1e-12 * line->rate) {
                line->running = false;
                nodes[*head].end = simulation->now;
                *head = simulation->next[*head];
            }
        }
    }
    return soonest;
}

static struct side_prediction summarise(const struct simulation *simulation)
{
    static const char *const names[NODE_KIND_COUNT] = {"uploads", "downloads", "peer copies", "kernels"};
    const struct machine *machine = simulation->machine;
    struct side_prediction predicted = {.bottleneck = "host copies"};
    double staged = simulation->staged, busiest = simulation->host_busy * 1.001;
    for (int32_t i = 0; i < simulation->graph->node_count; i++) {
        const struct node *node = &simulation->graph->nodes[i];
        predicted.bytes_up += node->kind == NODE_UPLOAD ? node->bytes : 0;
        predicted.bytes_down += node->kind == NODE_DOWNLOAD ? node->bytes : 0;
        predicted.bytes_peer += node->kind == NODE_PEER ? node->bytes : 0;
    }
    predicted.joules = staging_joules(&machine->host, staged);
    for (int gpu = 0; gpu < simulation->gpus; gpu++) {
        predicted.joules += simulation->lines[gpu][NODE_KERNEL].busy * machine->gpus[gpu].processor.watts;
        for (int kind = 0; kind < NODE_KIND_COUNT; kind++) {
            if (simulation->lines[gpu][kind].busy > busiest) {
                busiest = simulation->lines[gpu][kind].busy;
                predicted.bottleneck = names[kind];
            }
        }
    }
    /* The smallest call has two uploads, a kernel and a download too, and the graph has counted those. */
    const struct gpu_model *first = &machine->gpus[simulation->graph->nodes[0].gpu];
    double counted = 2 * first->up.latency + first->processor.latency + first->down.latency;
    double fixed = greater(fixed_seconds(&machine->host, staged) - counted, 0);
    predicted.seconds = simulation->now + fixed;
    predicted.joules += machine->host.call_overhead * machine->host.processor.watts;
    if (fixed > busiest)
        predicted.bottleneck = "latency";
    return predicted;
}

struct side_prediction time_graph(struct graph *graph, const struct call *calls,
                                  const struct machine *machine,
                                  const struct placement placements[OPERAND_COUNT])
{
    struct simulation *simulation =
        calloc(1, sizeof *simulation + (size_t)graph->node_count * sizeof(int32_t));
    if (!simulation)
        return (struct side_prediction){0};
    simulation->graph = graph;
    simulation->calls = calls;
    simulation->machine = machine;
    simulation->placements = placements;
    simulation->next = (int32_t *)(simulation + 1);
    simulation->gpus = graph_lines(graph, simulation->heads, simulation->next);
    for (struct node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        node->end = -1;
        simulation->staged += node->kind <= NODE_DOWNLOAD && is_staged(simulation, node) ? node->bytes : 0;
    }
    while (advance(simulation))
        continue;
    struct side_prediction predicted = summarise(simulation);
    free(simulation);
    return predicted;
}
