#include "perfdb/profile/fields.h"

#include "perfdb/builtin/builtin.h"
#include "perfdb/profile/profile.h"

#define SECONDS 1e-12, 1e4
#define RATE 1e2, 1e18

#define HOST(member) offsetof(struct profile, machine.host.member)
const struct field host_fields[] = {
    {"cores", FIELD_INT, HOST(cores), 1, 8192},
    {"copy_threads", FIELD_INT, HOST(copy_threads), 1, 8192},
    {"piece_bytes", FIELD_SIZE, HOST(piece_bytes), 4096, LARGEST_PIECE_BYTES},
    {"linked_gpus", FIELD_INT, offsetof(struct profile, linked_gpus), 1, MAX_GPUS},
    {"staged_up", FIELD_REAL, HOST(staged_up), RATE},
    {"staged_down", FIELD_REAL, HOST(staged_down), RATE},
    {"staged_both_ways", FIELD_REAL, HOST(staged_both_ways), RATE},
    {"staged_untouched", FIELD_REAL, HOST(staged_untouched), RATE},
    {"registering", FIELD_REAL, HOST(registering), RATE},
    {"thread_copy", FIELD_REAL, HOST(thread_copy), RATE},
    {"all_links", FIELD_REAL, HOST(all_links), RATE},
    {"cold_start", FIELD_REAL, HOST(cold_start), SECONDS},
    {"crew_start", FIELD_REAL, HOST(pool_waking), SECONDS},
    {"call_overhead", FIELD_REAL, HOST(call_overhead), SECONDS},
    {0},
};

#define PROPERTY(member) offsetof(struct device_properties, member)
const struct field property_fields[] = {
    {"compute_major", FIELD_INT, PROPERTY(major), 1, 1000},
    {"compute_minor", FIELD_INT, PROPERTY(minor), 1, 1000},
    {"multiprocessors", FIELD_INT, PROPERTY(multiprocessors), 1, 1e6},
    {"clock_hz", FIELD_REAL, PROPERTY(clock_hz), RATE},
    {"single_to_double_ratio", FIELD_INT, PROPERTY(single_to_double_ratio), 1, 1e6},
    {"memory_bytes", FIELD_SIZE, PROPERTY(memory_bytes), 1, 1e15},
    {"l2_bytes", FIELD_SIZE, PROPERTY(l2_bytes), 1, 1e15},
    {"nominal_bandwidth", FIELD_REAL, PROPERTY(memory_bandwidth), RATE},
    {"nominal_link_bandwidth", FIELD_REAL, PROPERTY(link_bandwidth), RATE},
    {0},
};

#define LINK(member) offsetof(struct gpu_model, member)
const struct field link_fields[] = {
    {"up_latency", FIELD_REAL, LINK(up.latency), SECONDS},
    {"up_bandwidth", FIELD_REAL, LINK(up.bandwidth), RATE},
    {"down_latency", FIELD_REAL, LINK(down.latency), SECONDS},
    {"down_bandwidth", FIELD_REAL, LINK(down.bandwidth), RATE},
    {"both_ways", FIELD_REAL, LINK(both_ways), RATE},
    {0},
};

#define PROCESSOR(member) offsetof(struct processor, member)
const struct field processor_fields[] = {
    {"flops_s", FIELD_REAL, PROCESSOR(flops[ELEMENT_S]), RATE},
    {"flops_d", FIELD_REAL, PROCESSOR(flops[ELEMENT_D]), RATE},
    {"flops_c", FIELD_REAL, PROCESSOR(flops[ELEMENT_C]), RATE},
    {"flops_z", FIELD_REAL, PROCESSOR(flops[ELEMENT_Z]), RATE},
    {"bandwidth", FIELD_REAL, PROCESSOR(bandwidth), RATE},
    {"latency", FIELD_REAL, PROCESSOR(latency), SECONDS},
    {"watts", FIELD_REAL, PROCESSOR(watts), 0.01, 1e6},
    {0},
};

double field_get(const struct field *field, const void *owner)
{
    const void *at = (const char *)owner + field->offset;
    if (field->type == FIELD_INT)
        return *(const int *)at;
    return field->type == FIELD_SIZE ? (double)*(const size_t *)at : *(const double *)at;
}

void field_set(const struct field *field, void *owner, double value)
{
    void *at = (char *)owner + field->offset;
    if (field->type == FIELD_INT)
        *(int *)at = (int)value;
    else if (field->type == FIELD_SIZE)
        *(size_t *)at = (size_t)value;
    else
        *(double *)at = value;
}

void fields_overlay(const struct field *fields, void *to, const void *from)
{
    for (const struct field *field = fields; field->name; field++) {
        if (field_get(field, from) != 0)
            field_set(field, to, field_get(field, from));
    }
}
