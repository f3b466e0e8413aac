/* What a suite of measurements works with. A suite is `const struct suite NAME_suite`; its meson.build adds
 * NAME to microbench_suites and its files to microbench_sources. What it records is stored in the profile
 * and comes back through measured_seconds. */
#pragma once

#include "devmem/engine/engine.h"
#include "perfdb/model/measured.h"

enum { BENCH_CPU = -1 }; /* in place of an index into engine->gpus */

struct bench;

struct suite {
    const char *title;
    const char *routines; /* every name that it may record, separated by spaces, for --kernels */
    /* The time that each half gets in a quick run, loading its libraries included. A full run gives more. */
    double cpu_seconds, gpu_seconds;
    void (*measure_cpu)(struct bench *bench);                                 /* may be NULL */
    void (*measure_gpu)(struct bench *bench, struct engine *engine, int gpu); /* in an engine job */
};

/* Whether --kernels selects the routine. */
bool bench_wants(const struct bench *bench, const char *name);

/* Of this half's time. Measure small sizes first, and start nothing that will not fit.
 */
double bench_seconds_left(const struct bench *bench);

struct timing {
    double seconds; /* the median; 0 if a trial failed */
    double margin;  /* of the mean at 95% confidence, as a fraction of it; 0 after a single trial */
    int trials;
};

/* Repeats `trial` until the margin is within 5% or `cap` seconds are spent. A trial returns the seconds of
 * the part that counts, or a negative number on failure. The first one only warms up, unless it alone
 * takes the cap. */
struct timing bench_sample(double (*trial)(void *context), void *context, double cap);

/* Stores one time, as in struct sample. A routine's sizes should lie on a grid with at most 16 values
 * per axis; holes are fine. Does nothing if the timing failed. */
void bench_record(struct bench *bench, int gpu, const char *name, const double size[SAMPLE_SIZES],
                  double work, struct timing timing);

/* Stores the time from `start` until now, for measured_setup_seconds. */
void bench_record_setup(struct bench *bench, int gpu, const char *name, double start);

/* Tells the user that a routine could not be measured. The run goes on. */
void bench_fail(struct bench *bench, int gpu, const char *name, const char *cause);

/* A Fortran symbol, such as "dgetrf_", of the CPU's BLAS and LAPACK, with 32-bit integers; NULL if absent. */
void *bench_cpu_symbol(struct bench *bench, const char *symbol);

/* The machine as measured so far; its host is what move_all needs. */
const struct machine *bench_machine(const struct bench *bench);

/* Fills `count` elements with values spread evenly between -1 and 1. */
void bench_fill_random(void *data, size_t count, enum element element);
