#include "perfdb/profile/profile.h"

#include "perfdb/profile/fields.h"

#include <stdlib.h>
#include <string.h>

bool sample_list_add(struct sample_list *list, const struct sample *sample)
{
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? 2 * list->capacity : 256;
        struct sample *items = realloc(list->items, capacity * sizeof *items);
        if (!items)
            return false;
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = *sample;
    return true;
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    for (int axis = 0; order == 0 && axis < SAMPLE_SIZES; axis++)
        order = (a->size[axis] > b->size[axis]) - (a->size[axis] < b->size[axis]);
    return order;
}

void sample_list_sort(struct sample_list *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_samples);
}

void profile_clear(struct profile *profile)
{
    free(profile->host_samples.items);
    for (int g = 0; g < MAX_GPUS; g++)
        free(profile->gpu_samples[g].items);
    memset(profile, 0, sizeof *profile);
}

static bool same_card(const struct device_properties *a, const struct device_properties *b)
{
    /* Card numbers change with CUDA_VISIBLE_DEVICES, so they are the last resort. */
    return strcmp(a->name, b->name) == 0 && strcmp(a->pci_id, b->pci_id) == 0 &&
           (a->pci_id[0] || a->card == b->card);
}

int profile_find_gpu(const struct profile *profile, const struct device_properties *gpu)
{
    int same_model = -1;
    for (int g = 0; g < profile->machine.gpu_count; g++) {
        const struct device_properties *known = &profile->machine.gpus[g].properties;
        if (same_card(known, gpu))
            return g;
        /* Slices of one card share its name. */
        if (same_model < 0 && strcmp(known->name, gpu->name) == 0 &&
            known->multiprocessors == gpu->multiprocessors)
            same_model = g;
    }
    return same_model;
}

static bool has_routine(const struct sample_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].name, name) == 0)
            return true;
    }
    return false;
}

static bool merge_samples(struct sample_list *list, const struct sample_list *fresh)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (!has_routine(fresh, list->items[i].name))
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
    for (size_t i = 0; i < fresh->count; i++) {
        if (!sample_list_add(list, &fresh->items[i]))
            return false;
    }
    sample_list_sort(list);
    return true;
}

/* The entry that a card's measurements go into; -1 if the profile is full of other models. */
static int claim_entry(struct profile *profile, const struct device_properties *gpu)
{
    struct machine *machine = &profile->machine;
    int entry = profile_find_gpu(profile, gpu);
    if (machine->gpu_count == MAX_GPUS || (entry >= 0 && same_card(&machine->gpus[entry].properties, gpu)))
        return entry;
    return machine->gpu_count++;
}

static bool merge_host(struct profile *profile, const struct profile *fresh)
{
    struct host_model *host = &profile->machine.host;
    /* Times on different numbers of cores do not mix. */
    if (fresh->machine.host.cores != 0 && fresh->machine.host.cores != host->cores) {
        host->processor = (struct processor){0};
        profile->host_samples.count = 0;
    }
    fields_overlay(host_fields, profile, fresh);
    fields_overlay(processor_fields, &host->processor, &fresh->machine.host.processor);
    return merge_samples(&profile->host_samples, &fresh->host_samples);
}

bool profile_merge(struct profile *profile, const struct profile *fresh)
{
    memcpy(profile->hardware, fresh->hardware, sizeof profile->hardware);
    bool merged = merge_host(profile, fresh);

    int entries[MAX_GPUS];
    for (int g = 0; g < fresh->machine.gpu_count; g++) {
        const struct gpu_model *from = &fresh->machine.gpus[g];
        entries[g] = claim_entry(profile, &from->properties);
        if (entries[g] < 0)
            continue;
        struct gpu_model *to = &profile->machine.gpus[entries[g]];
        to->properties = from->properties;
        fields_overlay(link_fields, to, from);
        fields_overlay(processor_fields, &to->processor, &from->processor);
        merged = merged && merge_samples(&profile->gpu_samples[entries[g]], &fresh->gpu_samples[g]);
    }
    for (int to = 0; to < fresh->machine.gpu_count; to++) {
        for (int from = 0; from < fresh->machine.gpu_count; from++) {
            struct link link = fresh->machine.gpus[to].peers[from];
            if (link.bandwidth > 0 && entries[to] >= 0 && entries[from] >= 0 && entries[to] != entries[from])
                profile->machine.gpus[entries[to]].peers[entries[from]] = link;
        }
    }
    return merged;
}
