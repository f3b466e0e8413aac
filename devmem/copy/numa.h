/* Keeps staging close to the GPU. */
#pragma once

#include <sched.h>

/* Adds the CPUs of a kernel list such as "0-3,8" to the set. */
void cpu_list_parse(const char *list, cpu_set_t *cpus);

/* Confines this thread, and those that it starts, to the node's CPUs if it may use at least `threads` of
 * them. A negative node does nothing. */
void numa_prefer_node(int node, int threads);

/* The CPUs that the process had before an OpenMP runtime tied its threads to one each. */
cpu_set_t affinity_of_team(void);

/* Other ranks' CPUs, which are idle while the engine works for those ranks. */
void affinity_borrow(const cpu_set_t *cpus);

/* Lets this thread, and those that it starts, run on the borrowed CPUs too. Returns how many it may then use,
 * which a cgroup may limit; 0 if none are borrowed. */
int affinity_widen(void);
