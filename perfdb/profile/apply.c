/* From a profile to the machine that the planner sees. */
#include "perfdb/profile/profile.h"

#include "perfdb/builtin/builtin.h"
#include "perfdb/model/emulation.h"
#include "perfdb/profile/fields.h"

#include <stdlib.h>

static void apply_gpus(const struct profile *profile, struct machine *machine)
{
    int entries[MAX_GPUS];
    for (int g = 0; g < machine->gpu_count; g++) {
        struct gpu_model *gpu = &machine->gpus[g];
        entries[g] = profile_find_gpu(profile, &gpu->properties);
        if (entries[g] < 0)
            continue;
        const struct gpu_model *measured = &profile->machine.gpus[entries[g]];
        const struct sample_list *samples = &profile->gpu_samples[entries[g]];
        fields_overlay(link_fields, gpu, measured);
        fields_overlay(processor_fields, &gpu->processor, &measured->processor);
        measured_attach(&gpu->processor, samples->items, samples->count);
        gpu->processor.emulated_from = emulation_pays_from(&gpu->processor);
    }
    for (int to = 0; to < machine->gpu_count; to++) {
        for (int from = 0; from < machine->gpu_count; from++) {
            struct link *link = &machine->gpus[to].peers[from];
            if (link->bandwidth == 0 || entries[to] < 0 || entries[from] < 0)
                continue;
            struct link measured = profile->machine.gpus[entries[to]].peers[entries[from]];
            if (measured.bandwidth > 0)
                *link = measured;
        }
    }
}

/* The built-in figures, `*now` and `then`, say how a rate changes with the conditions. */
static void rescale(double *now, double then, double measured)
{
    if (measured > 0)
        *now = then > 0 ? measured * (*now / then) : measured;
}

static void adopt(double *figure, double measured)
{
    if (measured > 0)
        *figure = measured;
}

static void apply_host(const struct profile *profile, const struct host_model *then, struct host_model *host)
{
    const struct host_model *measured = &profile->machine.host;
    struct processor *cpu = &host->processor;
    for (enum element element = 0; element < ELEMENT_COUNT; element++)
        rescale(&cpu->flops[element], then->processor.flops[element], measured->processor.flops[element]);
    rescale(&cpu->bandwidth, then->processor.bandwidth, measured->processor.bandwidth);
    rescale(&cpu->watts, then->processor.watts, measured->processor.watts);
    rescale(&host->staged_up, then->staged_up, measured->staged_up);
    rescale(&host->staged_down, then->staged_down, measured->staged_down);
    rescale(&host->staged_both_ways, then->staged_both_ways, measured->staged_both_ways);
    rescale(&host->staged_untouched, then->staged_untouched, measured->staged_untouched);
    rescale(&host->all_links, then->all_links, measured->all_links);
    adopt(&cpu->latency, measured->processor.latency);
    adopt(&host->registering, measured->registering);
    adopt(&host->thread_copy, measured->thread_copy);
    adopt(&host->cold_start, measured->cold_start);
    adopt(&host->pool_waking, measured->pool_waking);
    adopt(&host->call_overhead, measured->call_overhead);
    if (measured->piece_bytes > 0)
        host->piece_bytes = measured->piece_bytes;

    /* Times by shape hold only for the number of threads that they were measured on. */
    if (host->cores == then->cores)
        measured_attach(cpu, profile->host_samples.items, profile->host_samples.count);
}

static int profile_gpus(const struct profile *profile, struct device_properties gpus[MAX_GPUS])
{
    for (int g = 0; g < profile->machine.gpu_count; g++)
        gpus[g] = profile->machine.gpus[g].properties;
    return profile->machine.gpu_count;
}

void profile_apply(const struct profile *profile, const struct cpu_properties *cpu, struct machine *machine)
{
    struct {
        struct machine machine;
        struct device_properties gpus[MAX_GPUS];
    } *then = malloc(sizeof *then);
    if (!then)
        return;
    const struct host_model *measured = &profile->machine.host;
    int gpu_count = profile_gpus(profile, then->gpus);
    if (profile->linked_gpus > 0 && profile->linked_gpus < gpu_count)
        gpu_count = profile->linked_gpus;
    machine_builtin(&then->machine, cpu, measured->cores ? measured->cores : machine->host.cores,
                    measured->copy_threads ? measured->copy_threads : machine->host.copy_threads, then->gpus,
                    gpu_count);
    apply_host(profile, &then->machine.host, &machine->host);
    apply_gpus(profile, machine);
    machine->calibrated = true;
    free(then);
}

void profile_machine(const struct profile *profile, struct machine *machine)
{
    const struct host_model *measured = &profile->machine.host;
    int cores = measured->cores ? measured->cores : DEFAULT_COPY_THREADS;
    int copy_threads = measured->copy_threads ? measured->copy_threads : cores;
    /* Stands in only for figures that the profile lacks. */
    struct cpu_properties cpu = {
        .online = cores, .threads_per_core = 1, .vector_doubles = 4, .operations = 4, .clock_hz = 2.5e9};
    struct device_properties gpus[MAX_GPUS];
    int gpu_count = profile_gpus(profile, gpus);
    machine_builtin(machine, &cpu, cores, copy_threads, gpus, gpu_count);
    profile_apply(profile, &cpu, machine);
}

void machine_detach(struct machine *machine)
{
    measured_detach(&machine->host.processor);
    for (int g = 0; g < machine->gpu_count; g++)
        measured_detach(&machine->gpus[g].processor);
}
