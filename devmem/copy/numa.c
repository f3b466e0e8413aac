#include "devmem/copy/numa.h"

#include <stdio.h>
#include <stdlib.h>

void cpu_list_parse(const char *list, cpu_set_t *cpus)
{
    while (*list >= '0' && *list <= '9') {
        char *end = NULL;
        long first = strtol(list, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
        list = *end == ',' ? end + 1 : end;
    }
}

void numa_prefer_node(int node, int threads)
{
    char text[1024];
    snprintf(text, sizeof text, "/sys/devices/system/node/node%d/cpulist", node);
    FILE *file = node >= 0 ? fopen(text, "re") : NULL;
    if (!file)
        return;
    cpu_set_t local, allowed;
    CPU_ZERO(&local);
    if (fgets(text, sizeof text, file))
        cpu_list_parse(text, &local);
    fclose(file);
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    CPU_AND(&local, &local, &allowed);
    if (CPU_COUNT(&local) >= threads)
        sched_setaffinity(0, sizeof local, &local);
}

/* Present if an OpenMP runtime was loaded with the program, and then it has bound the main thread before we
 * load. */
extern int omp_get_num_places(void) __attribute__((weak));
extern int omp_get_place_num_procs(int place) __attribute__((weak));
extern void omp_get_place_proc_ids(int place, int *ids) __attribute__((weak));

static cpu_set_t at_load;

__attribute__((constructor)) static void note_first_affinity(void)
{
    sched_getaffinity(0, sizeof at_load, &at_load);
}

cpu_set_t affinity_of_team(void)
{
    cpu_set_t team;
    CPU_ZERO(&team);
    sched_getaffinity(0, sizeof team, &team);
    CPU_OR(&team, &team, &at_load);
    int places =
        omp_get_num_places && omp_get_place_num_procs && omp_get_place_proc_ids ? omp_get_num_places() : 0;
    for (int place = 0; place < places; place++) {
        int count = omp_get_place_num_procs(place), *cpus = calloc((size_t)count + 1, sizeof *cpus);
        if (cpus)
            omp_get_place_proc_ids(place, cpus);
        for (int i = 0; cpus && i < count; i++)
            CPU_SET(cpus[i], &team);
        free(cpus);
    }
    return team;
}

static cpu_set_t borrowed;

void affinity_borrow(const cpu_set_t *cpus)
{
    CPU_OR(&borrowed, &borrowed, cpus);
}

int affinity_widen(void)
{
    cpu_set_t allowed = borrowed;
    if (CPU_COUNT(&allowed) == 0)
        return 0;
    sched_setaffinity(0, sizeof allowed, &allowed);
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
}
