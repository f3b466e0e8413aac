/* What calibration measured on one kind of machine. */
#pragma once

#include "perfdb/host/cpu.h"
#include "perfdb/model/measured.h"

enum { PROFILE_VERSION = 1, HARDWARE_BYTES = 256 };

struct sample_list {
    struct sample *items;
    size_t count, capacity;
};

struct profile {
    char hardware[HARDWARE_BYTES]; /* see profile_hardware */
    struct machine machine;        /* 0 wherever nothing was measured */
    int linked_gpus;               /* how many GPUs the host's transfer rates were measured with */
    struct sample_list host_samples, gpu_samples[MAX_GPUS];
};

/* False without memory. */
bool sample_list_add(struct sample_list *list, const struct sample *sample);

/* By name, then by size: the order that measured_attach needs. */
void sample_list_sort(struct sample_list *list);

/* Frees the samples and leaves an empty profile. */
void profile_clear(struct profile *profile);

/* Lays `fresh` over `profile`: each figure and each routine that it has replaces the old one. False without
 * memory. */
bool profile_merge(struct profile *profile, const struct profile *fresh);

/* The index of the profile's entry for this very card, else of one for the same model, else -1. */
int profile_find_gpu(const struct profile *profile, const struct device_properties *gpu);

/* Replaces the figures of a built-in machine with measured ones, scaled where the process has other cores,
 * copy threads or GPUs than calibration had. Undo with machine_detach. */
void profile_apply(const struct profile *profile, const struct cpu_properties *cpu, struct machine *machine);

/* The machine that the profile was measured on. */
void profile_machine(const struct profile *profile, struct machine *machine);

/* Frees the measurements that a machine was given. */
void machine_detach(struct machine *machine);
