/* Whether a call that a warm, idle GPU would win is worth a start, a set-up or a wait. Each function that
 * returns a reason returns NULL to admit the call. */
#pragma once

#include "dispatch/route/route.h"

static inline int64_t nanoseconds(double seconds)
{
    return seconds < 1e6 ? (int64_t)(seconds * 1e9) : (int64_t)1e15;
}

/* Whether a gain is large enough to start a GPU for. */
bool start_pays(const struct machine *machine, double gain_seconds);

/* Remembers a gain that was missed because the GPU had not been started. Once such gains would have paid for
 * the start, it begins in the background. */
void note_missed_gain(struct router *router, const struct machine *machine, double gain_seconds);

/* While the engine is not ready. */
const char *admit_start(struct operation *operation, const struct machine *machine);

/* Once it is. */
const char *admit_to_gpus(struct operation *operation);
