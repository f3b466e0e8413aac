/* Double-precision gemm on a GPU's integer units: its time, and whether calibration found it worth using. */
#pragma once

#include "perfdb/model/machine.h"

/* Calibration times cubes with sides from the first of these to the second, doubling. */
enum { LEAST_EMULATED_SIDE = 256, LARGEST_EMULATED_SIDE = 2048 };

/* A sample without a size. In place of seconds it holds the worst error as a multiple of the allowed one. */
#define EMULATION_ERROR_SAMPLE "fp64_error"

/* The name of the samples that hold a cube's time by its side. */
const char *emulation_sample(enum element element, bool emulated);

double emulated_seconds(const struct processor *gpu, const struct call *call);

bool emulation_was_measured(const struct processor *gpu);
bool emulation_is_accurate(const struct processor *gpu);

/* The least side from which real and complex products were both quicker; 0 if none, or if less accurate. */
int64_t emulation_pays_from(const struct processor *gpu);
