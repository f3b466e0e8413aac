/* The files that a calibration writes. Each function prints why it fails. */
#pragma once

#include "perfdb/profile/store.h"

struct destination {
    char hardware[HARDWARE_BYTES];
    char default_path[PROFILE_PATH_BYTES];
    const char *path; /* of the profile */
};

/* `output` is NULL for the profile that programs would read. That may be the site's, but only for `reading`.
 */
bool destination_find(const char *output, bool reading, struct destination *destination);

/* Before minutes are spent: makes the folder, and checks that the profile and the CSV file, if any, can be
 * written without destroying something else. */
bool destination_prepare(const struct destination *destination, const char *csv);

/* Merges the measurements into the stored profile and saves it; `merged` starts empty and gets the result. */
bool destination_update(const struct destination *destination, const struct profile *fresh,
                        struct profile *merged);

bool destination_write_csv(const char *path, const char *text, size_t length);
