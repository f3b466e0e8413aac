/* One run of every selected measurement. */
#pragma once

#include "perfdb/profile/profile.h"

#include <stdio.h>

enum { QUICK_SECONDS = 30, FULL_SECONDS = 240 };

struct calibration {
    const char *kernels; /* comma-separated names or patterns; NULL for all */
    double seconds;      /* the most to spend, per GPU */
    FILE *csv;           /* receives every timing; may be NULL */
    void (*progress)(const char *stage, double fraction);
    void (*complain)(const char *device, const char *routine, const char *cause);

    /* Results. */
    struct profile profile;
    int measurements, failures;
};

/* NULL if every item of the list selects something; else the first that does not, up to its comma. */
const char *calibration_unknown_kernel(const char *kernels);

/* Prints the names that can be selected. */
void calibration_list_kernels(FILE *out);

/* Uses the GPUs that the settings name, and needs ULMS_OFFLOAD=always. Call it before the engine or any
 * thread has started. NULL, or why nothing could be measured. */
const char *calibration_run(struct calibration *calibration);
