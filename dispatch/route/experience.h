/* The times that one shape has taken on each route, and what follows from them. Pure. */
#pragma once

#include <stdbool.h>

struct record {
    int count;
    double seconds;
};

/* The latest runs that all took one route. */
struct streak {
    bool offloaded, trial, improving;
    int runs;
    double seconds, quickest;
};

struct experience {
    struct record cpu, gpu;
    struct streak streak;
    long cpu_trials; /* since the CPU was last favoured */
};

struct run_time {
    bool offloaded, trial;
    double seconds;
};

struct expectation {
    double cpu_seconds, gpu_seconds;
    bool offload;
    bool trial; /* the route that is expected to lose is taken, to find out */
};

void experience_add(struct experience *experience, struct run_time run, double predicted);

/* `doubt` is the factor by which a prediction may well be off. */
struct expectation experience_expect(const struct experience *experience, double predicted_cpu,
                                     double predicted_gpu, double doubt);

/* Moves a time, or a ratio of times, towards what the run has shown. */
double experience_blend(double known, double observed, struct run_time run);

/* For records that hold no trials of their own: whether to set a slow CPU's record aside after so many runs.
 * True for two runs in a row, ever more rarely. */
bool experience_doubts_cpu(unsigned runs);

/* Whether the run alone outweighs a prediction. */
bool experience_convinces(struct run_time run);
