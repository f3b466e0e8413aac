/* The figures of a profile, by name: one table for reading, writing and merging. */
#pragma once

#include <stddef.h>

enum field_type { FIELD_REAL, FIELD_INT, FIELD_SIZE };

/* A figure is 0, for "not measured", or lies between `least` and `most`. */
struct field {
    const char *name; /* NULL ends a table */
    enum field_type type;
    size_t offset;
    double least, most;
};

extern const struct field host_fields[];      /* in struct profile */
extern const struct field property_fields[];  /* in struct device_properties */
extern const struct field link_fields[];      /* in struct gpu_model */
extern const struct field processor_fields[]; /* in struct processor */

double field_get(const struct field *field, const void *owner);
void field_set(const struct field *field, void *owner, double value);

/* Copies every figure of a table that is not 0. */
void fields_overlay(const struct field *fields, void *to, const void *from);
