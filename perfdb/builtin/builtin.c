#include "perfdb/builtin/builtin.h"

#include "perfdb/model/arithmetic.h"

/* The fractions of their nominal peaks that a tuned gemm and a streaming kernel reach. */
static const double cpu_gemm_efficiency = 0.78, gpu_double_efficiency = 0.89, gpu_single_efficiency = 0.8,
                    gpu_stream_efficiency = 0.8;
static const double pcie4_bandwidth = 31.5e9;

struct device_properties typical_gpu(int card)
{
    struct device_properties gpu = {
        .name = "typical data-centre GPU",
        .card = card,
        .major = 9,
        .multiprocessors = 132,
        .clock_hz = 1.98e9,
        .single_to_double_ratio = 2,
        .memory_bytes = (size_t)80 << 30,
        .l2_bytes = 50 << 20,
        .memory_bandwidth = 3.35e12,
        .link_bandwidth = 2 * pcie4_bandwidth,
        .numa_node = -1,
    };
    return gpu;
}

static void set_flops(struct processor *processor, double single, double twice)
{
    processor->flops[ELEMENT_S] = processor->flops[ELEMENT_C] = single;
    processor->flops[ELEMENT_D] = processor->flops[ELEMENT_Z] = twice;
}

static struct processor gpu_processor(const struct device_properties *gpu)
{
    bool narrow =
        gpu->major == 7 || (gpu->major == 6 && gpu->minor == 0) || (gpu->major == 8 && gpu->minor == 0);
    double multiprocessors = greater(gpu->multiprocessors, 1);
    double single = 2 * (narrow ? 64 : 128) * multiprocessors * (gpu->clock_hz > 0 ? gpu->clock_hz : 1.5e9);
    double twice = single / (gpu->single_to_double_ratio > 0 ? gpu->single_to_double_ratio : 32);
    /* FP64 tensor cores double the rate on the first two of these; on the third they only match it. */
    if (gpu->minor == 0 && (gpu->major == 8 || gpu->major == 9) && gpu->single_to_double_ratio <= 2)
        twice *= 2;

    struct processor processor = {
        .bandwidth = gpu_stream_efficiency * (gpu->memory_bandwidth > 0 ? gpu->memory_bandwidth : 400e9),
        .latency = 6e-6,
        .watts = lesser(40 + 3.8 * multiprocessors, 700),
    };
    set_flops(&processor, gpu_single_efficiency * single, gpu_double_efficiency * twice);
    return processor;
}

static double raw_link(const struct device_properties *gpu)
{
    if (gpu->link_bandwidth > 0)
        return gpu->link_bandwidth;
    return gpu->major >= 9 ? 2 * pcie4_bandwidth : gpu->major == 8 ? pcie4_bandwidth : pcie4_bandwidth / 2;
}

static struct link peer_link(const struct device_properties *to, const struct device_properties *from)
{
    if (to->card == from->card)
        return (struct link){6e-6, gpu_processor(to).bandwidth / 2};
    if (from->card < 0 || from->card >= 64 || !(to->peer_cards >> from->card & 1))
        return (struct link){0};
    /* The properties do not say what the path is. Cards made for FP64 usually have NVLink. */
    bool nvlink = to->single_to_double_ratio > 0 && to->single_to_double_ratio <= 2;
    double nvlink_bandwidth = to->major >= 9 ? 360e9 : to->major == 8 ? 240e9 : 45e9;
    return (struct link){10e-6, nvlink ? nvlink_bandwidth : 0.7 * lesser(raw_link(to), raw_link(from))};
}

static void describe_gpu(struct gpu_model *model, const struct device_properties *gpu)
{
    /* Slow links run near their limit; fast ones meet the host's memory system first. */
    double raw = raw_link(gpu);
    model->properties = *gpu;
    model->processor = gpu_processor(gpu);
    model->up = (struct link){3e-6, lesser(0.8 * raw, 12e9 + 0.56 * raw)};
    model->down = (struct link){3e-6, lesser(0.8 * raw, 12e9 + 0.52 * raw)};
    model->both_ways = lesser(1.4 * raw, 22e9 + 0.7 * raw);
}

static struct processor cpu_processor(const struct cpu_properties *cpu, int cores)
{
    /* Threads on one core share its vector units, but a small share of a node may be whole cores. */
    double whole_cores = lesser(cores, greater((double)cpu->online / cpu->threads_per_core, 1));
    double twice = cpu_gemm_efficiency * whole_cores * cpu->vector_doubles * cpu->operations * cpu->clock_hz;
    struct processor processor = {
        .bandwidth = lesser(10e9 * cores, 30e9 + 3e9 * cores),
        .latency = 1e-7,
        .watts = 20 + 7 * whole_cores,
        .threads = cores,
    };
    set_flops(&processor, 2 * twice, twice);
    return processor;
}

/* Threads add up until they near the memory system's limit. */
static double saturating(double demand, double limit)
{
    double load = demand / limit;
    return demand * binary_power(-binary_log(1 + load * load * load) / 3);
}

static void describe_staging(struct machine *machine)
{
    struct host_model *host = &machine->host;
    /* A server with more GPUs has more memory channels and PCIe roots, though not in proportion. */
    double cards = 0, links = 0;
    for (int g = 0; g < machine->gpu_count; g++) {
        bool repeated = false;
        for (int earlier = 0; earlier < g; earlier++)
            repeated |= machine->gpus[earlier].properties.card == machine->gpus[g].properties.card;
        if (!repeated)
            links += machine->gpus[g].both_ways * (cards++ == 0 ? 1 : 0.65);
    }
    double limit = 58e9 * (1 + 0.46 * greater(cards - 1, 0));
    host->all_links = links;
    host->thread_copy = 6e9;
    if (machine->gpu_count > 0 && machine->gpus[0].properties.simulated)
        host->thread_copy = greater(host->thread_copy, 2.5 * limit / host->copy_threads);

    double demand = host->copy_threads * host->thread_copy;
    host->staged_both_ways = saturating(demand, 1.2 * limit);
    host->staged_up = saturating(demand, 0.78 * limit);
    host->staged_down = saturating(demand, 0.78 * limit);
    host->staged_untouched = saturating(0.22 * demand, 0.27 * limit);
    host->registering = 20e9;
}

void machine_builtin(struct machine *machine, const struct cpu_properties *cpu, int cores, int copy_threads,
                     const struct device_properties *gpus, int gpu_count)
{
    memset(machine, 0, sizeof *machine);
    machine->gpu_count = gpu_count;
    for (int g = 0; g < gpu_count; g++) {
        describe_gpu(&machine->gpus[g], &gpus[g]);
        for (int from = 0; from < gpu_count; from++) {
            if (from != g)
                machine->gpus[g].peers[from] = peer_link(&gpus[g], &gpus[from]);
        }
    }
    machine->host = (struct host_model){
        .processor = cpu_processor(cpu, cores),
        .cores = cores,
        .copy_threads = copy_threads,
        .piece_bytes = LARGEST_PIECE_BYTES,
        .cold_start = gpu_count > 0 && gpus[0].simulated ? 0.01 : 0.38,
        .pool_waking = 60e-6,
        .call_overhead = 60e-6,
    };
    describe_staging(machine);
}
