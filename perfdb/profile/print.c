#include "perfdb/profile/format.h"

#include "perfdb/model/arithmetic.h"
#include "perfdb/profile/fields.h"
#include "perfdb/text/number.h"

/* Figures are kept within the limits that the reader checks, so a freak measurement cannot spoil the file. */
static void print_fields(const struct field *fields, const void *owner, FILE *out)
{
    for (const struct field *field = fields; field->name; field++) {
        double value = field_get(field, owner);
        if (value > 0)
            fprintf(out, "%s %s\n", field->name,
                    number_write(lesser(greater(value, field->least), field->most),
                                 field->type == FIELD_REAL ? 5 : 16)
                        .text);
    }
}

static void print_samples(const struct sample_list *samples, FILE *out)
{
    for (size_t i = 0; i < samples->count; i++) {
        const struct sample *sample = &samples->items[i];
        fprintf(out, "time %s", sample->name);
        for (int axis = 0; axis < SAMPLE_SIZES; axis++)
            fprintf(out, " %s", number_write(sample->size[axis], 15).text);
        fprintf(out, " %s %s\n", number_write(sample->work, 15).text, number_write(sample->seconds, 4).text);
    }
}

static void print_gpu(const struct profile *profile, int index, FILE *out)
{
    const struct gpu_model *gpu = &profile->machine.gpus[index];
    fprintf(out, "\ngpu %s\n", gpu->properties.name);
    if (gpu->properties.pci_id[0])
        fprintf(out, "pci_id %s\n", gpu->properties.pci_id);
    if (gpu->properties.simulated)
        fputs("simulated\n", out);
    print_fields(property_fields, &gpu->properties, out);
    print_fields(link_fields, gpu, out);
    for (int from = 0; from < profile->machine.gpu_count; from++) {
        if (gpu->peers[from].bandwidth > 0)
            fprintf(out, "peer %d %s %s\n", from, number_write(gpu->peers[from].latency, 5).text,
                    number_write(gpu->peers[from].bandwidth, 5).text);
    }
    print_fields(processor_fields, &gpu->processor, out);
    print_samples(&profile->gpu_samples[index], out);
}

void profile_print(const struct profile *profile, FILE *out)
{
    fprintf(out, "ulms-profile %d\nhardware %s\n", PROFILE_VERSION, profile->hardware);
    print_fields(host_fields, profile, out);
    print_fields(processor_fields, &profile->machine.host.processor, out);
    print_samples(&profile->host_samples, out);
    for (int g = 0; g < profile->machine.gpu_count; g++)
        print_gpu(profile, g, out);
    fputs("\nend\n", out);
}
