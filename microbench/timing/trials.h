/* Repeated timings of one thing, and what they say together. */
#pragma once

#include "microbench/timing/bench.h"

enum { MOST_TRIALS = 40 };

struct trials {
    int count;
    double seconds[MOST_TRIALS]; /* ascending */
};

void trials_add(struct trials *trials, double seconds);

struct timing trials_timing(const struct trials *trials);

/* The 95% confidence margin is within 5% of the mean, or no more trials fit. */
bool trials_suffice(const struct trials *trials);
