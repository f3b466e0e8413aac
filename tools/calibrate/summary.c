#include "tools/calibrate/summary.h"

#include "perfdb/model/emulation.h"
#include "tools/explain/budget.h"
#include "tools/explain/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_ORDER = 32768 };

static struct number_text figure(double value, const char *unit)
{
    return value > 0 ? in_units(value, unit) : (struct number_text){"not measured"};
}

static void print_processor(const struct processor *processor, const struct sample_list *samples)
{
    for (enum element element = 0; element < ELEMENT_COUNT; element++)
        printf("  %-22s %s\n", routine_name(FAMILY_GEMM, element),
               figure(processor->flops[element], "FLOP/s").text);
    printf("  memory                 %s\n", figure(processor->bandwidth, "B/s").text);
    if (processor->watts > 0)
        printf("  power                  %s\n", figure(processor->watts, "W").text);
    int routines = 0;
    for (size_t i = 0; i < samples->count; i++)
        routines += i == 0 || strcmp(samples->items[i].name, samples->items[i - 1].name) != 0;
    printf("  times by size          %zu, of %d routine%s\n", samples->count, routines,
           routines == 1 ? "" : "s");
}

static void print_gpu(const struct profile *profile, int index)
{
    const struct gpu_model *gpu = &profile->machine.gpus[index];
    printf("\nGPU %d: %s%s%s\n", index, gpu->properties.name, gpu->properties.pci_id[0] ? " at " : "",
           gpu->properties.pci_id);
    print_processor(&gpu->processor, &profile->gpu_samples[index]);
    printf("  pinned, up             %s\n", figure(gpu->up.bandwidth, "B/s").text);
    printf("  pinned, down           %s\n", figure(gpu->down.bandwidth, "B/s").text);
    printf("  pinned, both ways      %s\n", figure(gpu->both_ways, "B/s").text);
    for (int from = 0; from < profile->machine.gpu_count; from++) {
        if (gpu->peers[from].bandwidth > 0)
            printf("  from GPU %-13d %s\n", from, figure(gpu->peers[from].bandwidth, "B/s").text);
    }
}

static void print_offloading(const struct host_model *host)
{
    printf("\nOffloading\n");
    printf("  cold start             %s\n", figure(host->cold_start, "s").text);
    printf("  smallest call          %s\n", figure(host->call_overhead, "s").text);
    printf("  pageable, up           %s\n", figure(host->staged_up, "B/s").text);
    printf("  pageable, down         %s\n", figure(host->staged_down, "B/s").text);
    printf("  pageable, both ways    %s\n", figure(host->staged_both_ways, "B/s").text);
    printf("  into untouched pages   %s\n", figure(host->staged_untouched, "B/s").text);
    printf("  pinning in place       %s\n", figure(host->registering, "B/s").text);
    printf("  all links at once      %s\n", figure(host->all_links, "B/s").text);
    if (host->copy_threads > 0)
        printf("  copy threads           %d, with pieces of %zu KiB\n", host->copy_threads,
               host->piece_bytes >> 10);
}

static void print_crossover(const struct machine *machine, enum family family, enum element element)
{
    struct budget budget = idle_budget(settings_get(), machine);
    budget.objective = OBJECTIVE_TIME;
    printf("  %-22s ", routine_name(family, element));
    for (int64_t order = 16; order <= LARGEST_ORDER; order += 8 + order / 128 * 8) {
        struct call call = call_of_shape(family, element, order, order, order);
        struct plan plan;
        plan_call(&call, machine, &budget, &plan);
        bool offloaded = plan.route != ROUTE_CPU;
        plan_free(&plan);
        if (offloaded) {
            printf("n = %" PRId64 "\n", order);
            return;
        }
    }
    printf("not up to n = %d\n", LARGEST_ORDER);
}

static void print_emulation(const struct processor *gpu, int index)
{
    if (!emulation_was_measured(gpu))
        return;
    struct call call = call_of_shape(FAMILY_GEMM, ELEMENT_D, LARGEST_EMULATED_SIDE, LARGEST_EMULATED_SIDE,
                                     LARGEST_EMULATED_SIDE);
    printf("\nEmulated double precision on GPU %d\n", index);
    printf("  dgemm                  %s\n",
           figure(call_flops(&call) / emulated_seconds(gpu, &call), "FLOP/s").text);
    if (gpu->emulated_from)
        printf("  used                   from n = %" PRId64 "\n", gpu->emulated_from);
    else
        printf("  not used               %s\n", emulation_is_accurate(gpu) ? "no quicker" : "less accurate");
}

void summary_print(const struct profile *profile)
{
    const struct host_model *host = &profile->machine.host;
    printf("Hardware: %s\n\nCPU, on %d core%s\n", profile->hardware, host->cores,
           host->cores == 1 ? "" : "s");
    print_processor(&host->processor, &profile->host_samples);
    for (int g = 0; g < profile->machine.gpu_count; g++)
        print_gpu(profile, g);
    print_offloading(host);

    static struct machine machine;
    profile_machine(profile, &machine);
    for (int g = 0; g < machine.gpu_count; g++)
        print_emulation(&machine.gpus[g].processor, g);
    printf("\nThe GPU starts to win at (predicted; n x n matrices in pageable memory, warm)\n");
    for (enum element element = 0; element < ELEMENT_COUNT; element++)
        print_crossover(&machine, FAMILY_GEMM, element);
    print_crossover(&machine, FAMILY_SYRK, ELEMENT_D);
    print_crossover(&machine, FAMILY_TRSM, ELEMENT_D);
    machine_detach(&machine);
}
