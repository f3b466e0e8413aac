#include "perfdb/model/measured.h"

#include "perfdb/model/arithmetic.h"
#include "perfdb/model/emulation.h"
#include "perfdb/model/grid.h"
#include "perfdb/model/kernel.h"

#include <stdlib.h>

enum { MOST_NAMED_ROUTINES = 128 };

struct measurements {
    struct grid *corrections[FAMILY_COUNT + 1][ELEMENT_COUNT]; /* measured over modelled time */
    int named_count;
    struct {
        char name[SAMPLE_NAME_BYTES];
        struct grid *seconds_per_work;
    } named[MOST_NAMED_ROUTINES];
};

double kernel_seconds(const struct processor *processor, const struct call *call)
{
    if (kernel_is_emulated(call, processor->emulated_from))
        return emulated_seconds(processor, call);
    double seconds = modelled_seconds(processor, call);
    const struct grid *correction =
        processor->measured
            ? processor->measured->corrections[family_measured_for(call->family)][call->element]
            : NULL;
    if (!correction)
        return seconds;
    double size[SAMPLE_SIZES];
    kernel_sizes(call, size);
    return seconds * grid_value(correction, size);
}

double measured_seconds(const struct processor *processor, const char *name, const double size[SAMPLE_SIZES],
                        double work)
{
    const struct measurements *measured = processor->measured;
    for (int i = 0; measured && i < measured->named_count; i++) {
        if (strcmp(measured->named[i].name, name) == 0)
            return work * grid_value(measured->named[i].seconds_per_work, size);
    }
    return 0;
}

double measured_setup_seconds(const struct processor *processor, const char *name, double usual)
{
    double seconds = measured_seconds(processor, name, (double[SAMPLE_SIZES]){1}, 1);
    return seconds > 0 ? seconds : usual;
}

/* `points` is scratch space for as many points as there are samples, which share one name. */
static bool attach_routine(struct processor *processor, const struct sample *samples, size_t count,
                           struct grid_point *points)
{
    struct measurements *measured = processor->measured;
    enum family family;
    enum element element;
    bool level3 = kernel_by_name(samples->name, &family, &element);
    if (level3 ? measured->corrections[family][element] != NULL
               : measured->named_count == MOST_NAMED_ROUTINES)
        return true;

    for (size_t i = 0; i < count; i++) {
        double unit = samples[i].work;
        if (level3) {
            struct call call = kernel_of_sizes(family, element, samples[i].size);
            unit = modelled_seconds(processor, &call);
        }
        memcpy(points[i].size, samples[i].size, sizeof points[i].size);
        points[i].value = samples[i].seconds / unit;
    }
    struct grid *grid = grid_create(points, count);
    if (!grid)
        return false;
    if (level3) {
        measured->corrections[family][element] = grid;
    } else {
        memcpy(measured->named[measured->named_count].name, samples->name, SAMPLE_NAME_BYTES);
        measured->named[measured->named_count++].seconds_per_work = grid;
    }
    return true;
}

bool measured_attach(struct processor *processor, const struct sample *samples, size_t count)
{
    processor->measured = NULL;
    if (count == 0)
        return true;
    struct grid_point *points = malloc(count * sizeof *points);
    processor->measured = calloc(1, sizeof *processor->measured);
    bool attached = points && processor->measured;
    for (size_t first = 0, end = 0; attached && first < count; first = end) {
        while (end < count && strcmp(samples[end].name, samples[first].name) == 0)
            end++;
        attached = attach_routine(processor, samples + first, end - first, points);
    }
    free(points);
    if (!attached)
        measured_detach(processor);
    return attached;
}

void measured_detach(struct processor *processor)
{
    struct measurements *measured = processor->measured;
    if (!measured)
        return;
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        for (enum element element = 0; element < ELEMENT_COUNT; element++)
            free(measured->corrections[family][element]);
    }
    for (int i = 0; i < measured->named_count; i++)
        free(measured->named[i].seconds_per_work);
    free(measured);
    processor->measured = NULL;
}
