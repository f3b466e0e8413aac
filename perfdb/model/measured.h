/* Measured times of named routines, and predictions between and beyond the measured sizes. */
#pragma once

#include "perfdb/model/machine.h"

enum { SAMPLE_SIZES = 3, SAMPLE_NAME_BYTES = 24 };

struct sample {
    char name[SAMPLE_NAME_BYTES]; /* lower-case letters, digits and _ */
    double size[SAMPLE_SIZES];    /* whatever the time depends on; 0 for those not needed */
    double work;                  /* what the time roughly grows with: operations, or bytes */
    double seconds;
};

/* The time of a routine that calibration measured on this processor, or 0 if it did not. `size` and `work`
 * mean what they did when it was measured. Time per unit of work is interpolated on logarithmic axes, and
 * stays as it was beyond the smallest and the largest size. Pure. */
double measured_seconds(const struct processor *processor, const char *name, const double size[SAMPLE_SIZES],
                        double work);

/* The time of a one-off step, which has no size, or `usual` if it was not measured. */
double measured_setup_seconds(const struct processor *processor, const char *name, double usual);

/* Makes the processor use these samples, in which those of one name are adjacent. Its rates must be final:
 * level-3 samples are kept as corrections to modelled_seconds. False without memory. */
bool measured_attach(struct processor *processor, const struct sample *samples, size_t count);

void measured_detach(struct processor *processor);
