/* Transfers from and to pinned memory and between GPUs: the ceilings of the links. */
#include "microbench/timing/state.h"

#include "devmem/process/threads.h"

#include <string.h>
#include <sys/mman.h>

enum { SMALL_BYTES = 4096, SMALL_COPIES = 16 };

struct flow {
    struct gpu *gpu;
    int queue;
    char *to;
    const char *from;
};

/* Flows that run at the same time. */
struct traffic {
    int flow_count;
    struct flow flows[2 * MAX_GPUS];
    size_t bytes; /* of each copy */
    int copies;   /* in each flow */
};

struct link_bench {
    struct bench *bench;
    struct engine *engine;
    int gpu;
    size_t bytes; /* the pinned buffer and the arenas each have two halves of this size */
    char *pinned;
};

static double traffic_trial(void *context)
{
    const struct traffic *traffic = context;
    const struct flow *end = traffic->flows + traffic->flow_count;
    size_t bytes = traffic->bytes;
    double start = clock_seconds();
    for (int i = 0; i < traffic->copies; i++) {
        for (const struct flow *flow = traffic->flows; flow < end; flow++) {
            struct gpu *gpu = flow->gpu;
            struct copy copy = {flow->to, flow->from, bytes, bytes, bytes, 1};
            if (gpu->table->copy(gpu->device, gpu->queues[flow->queue].stream, &copy) != DEVICE_OK)
                return -1;
        }
    }
    for (const struct flow *flow = traffic->flows; flow < end; flow++) {
        if (!bench_await(flow->gpu, 1U << flow->queue))
            return -1;
    }
    return (clock_seconds() - start) / traffic->copies;
}

/* The seconds per round of copies, or 0. */
static double time_traffic(const struct link_bench *links, const char *name, struct traffic *traffic,
                           size_t bytes)
{
    traffic->bytes = bytes;
    traffic->copies = bytes == SMALL_BYTES ? SMALL_COPIES : 1;
    struct timing timing = bench_sample(traffic_trial, traffic, 0.08 * links->bench->scale);
    if (timing.seconds == 0)
        bench_device_failed(links->bench, links->engine, links->gpu, name);
    bench_note(links->bench, links->gpu, name, (double[SAMPLE_SIZES]){(double)bytes},
               (double)bytes * traffic->flow_count, timing);
    return timing.seconds;
}

static double total_rate(const struct link_bench *links, const char *name, struct traffic *traffic)
{
    double seconds = time_traffic(links, name, traffic, links->bytes);
    return seconds > 0 ? (double)links->bytes * traffic->flow_count / seconds : 0;
}

static struct link measure_link(const struct link_bench *links, const char *name, struct flow flow)
{
    struct traffic traffic = {.flow_count = 1, .flows = {flow}};
    double bandwidth = total_rate(links, name, &traffic);
    return (struct link){bandwidth > 0 ? time_traffic(links, name, &traffic, SMALL_BYTES) : 0, bandwidth};
}

static void add_both_ways(const struct link_bench *links, struct gpu *gpu, struct traffic *traffic)
{
    char *arena = gpu->arena;
    traffic->flows[traffic->flow_count++] = (struct flow){gpu, QUEUE_UP, arena, links->pinned};
    traffic->flows[traffic->flow_count++] =
        (struct flow){gpu, QUEUE_DOWN, links->pinned + links->bytes, arena + links->bytes};
}

static void measure_own_links(const struct link_bench *links)
{
    struct bench *bench = links->bench;
    struct gpu *gpu = &links->engine->gpus[links->gpu];
    struct gpu_model *figures = bench_gpu_figures(bench, links->gpu);
    struct traffic both = {0};
    add_both_ways(links, gpu, &both);
    figures->up = measure_link(links, "pinned_up", both.flows[0]);
    figures->down = measure_link(links, "pinned_down", both.flows[1]);
    figures->both_ways = total_rate(links, "pinned_both_ways", &both);

    for (int entry = 0; entry < bench->gpu_count; entry++) {
        const struct gpu *peer = &links->engine->gpus[bench->gpus[entry]];
        char name[SAMPLE_NAME_BYTES];
        snprintf(name, sizeof name, "peer_from_gpu%d", peer->properties.card);
        if (bench_machine(bench)->gpus[links->gpu].peers[bench->gpus[entry]].bandwidth > 0)
            figures->peers[entry] =
                measure_link(links, name, (struct flow){gpu, QUEUE_PEER, gpu->arena, peer->arena});
    }
}

static void measure_all_links(const struct link_bench *links)
{
    struct traffic all = {0};
    for (int entry = 0; entry < links->bench->gpu_count; entry++)
        add_both_ways(links, &links->engine->gpus[links->bench->gpus[entry]], &all);
    /* With one GPU this is both_ways again, and the lower of two noisy figures would always bind. */
    bench_host_figures(links->bench)->all_links = links->bench->gpu_count == 1
                                                      ? bench_gpu_figures(links->bench, links->gpu)->both_ways
                                                      : total_rate(links, "all_links", &all);
}

static double registering_trial(void *context)
{
    const struct link_bench *links = context;
    const struct gpu *gpu = &links->engine->gpus[links->gpu];
    double start = clock_seconds();
    if (gpu->table->pin(gpu->device, links->pinned, 2 * links->bytes) != DEVICE_OK)
        return -1;
    gpu->table->unpin(gpu->device, links->pinned);
    return clock_seconds() - start;
}

static void measure_registering(struct link_bench *links)
{
    double bytes = 2 * (double)links->bytes;
    struct timing timing = bench_sample(registering_trial, links, 0.1 * links->bench->scale);
    bench_note(links->bench, BENCH_CPU, "registering", (double[SAMPLE_SIZES]){bytes}, bytes, timing);
    if (timing.seconds > 0)
        bench_host_figures(links->bench)->registering = bytes / timing.seconds;
}

static void measure_pinned(struct link_bench *links, bool with_host)
{
    const struct gpu *gpu = &links->engine->gpus[links->gpu];
    /* Like the staging pool, whose rate this is the ceiling of. */
    madvise(links->pinned, 2 * links->bytes, MADV_HUGEPAGE);
    memset(links->pinned, 0x3c, 2 * links->bytes);
    if (with_host)
        measure_registering(links);
    if (gpu->table->pin(gpu->device, links->pinned, 2 * links->bytes) != DEVICE_OK) {
        bench_device_failed(links->bench, links->engine, links->gpu, "pinned transfers");
        return;
    }
    measure_own_links(links);
    if (with_host)
        measure_all_links(links);
    gpu->table->unpin(gpu->device, links->pinned);
}

static void measure_links(struct bench *bench, struct engine *engine, int gpu)
{
    struct link_bench links = {.bench = bench, .engine = engine, .gpu = gpu};
    /* What concerns all GPUs together is measured along with the first. */
    bool with_host = gpu == bench->gpus[0];
    links.bytes = bench_arenas(bench, engine, bench_buffer_bytes(bench, 128 << 20));
    if (links.bytes == 0)
        return;
    links.pinned = bench_map(2 * links.bytes);
    if (!links.pinned) {
        bench_fail(bench, gpu, "links", "out of host memory");
        return;
    }
    measure_pinned(&links, with_host);
    munmap(links.pinned, 2 * links.bytes);
    if (with_host)
        measure_staging(bench, engine);
}

const struct suite links_suite = {
    .title = "transfers",
    .routines = "links",
    .gpu_seconds = 3,
    .measure_gpu = measure_links,
};
