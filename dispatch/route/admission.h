/* Whether a call that a warm, idle GPU would win is worth a start, a set-up or a wait. Each function that
 * returns a reason returns NULL to admit the call. */
#pragma once

#include "dispatch/route/routing.h"

extern const char start_unpaid[];

static inline int64_t nanoseconds(double seconds)
{
    return seconds < 1e6 ? (int64_t)(seconds * 1e9) : (int64_t)1e15;
}

/* Whether a gain is large enough to start a GPU for. */
bool start_pays(const struct machine *machine, double gain_seconds);

/* How many of these ranks are likely to make the same call at the same time. */
int ranks_alike(const struct operation *operation, const struct machine *machine, int ranks);

/* Whether the call would begin a start although no call has yet shown how fast the CPU is. */
bool start_rests_on_a_guess(const struct operation *operation, const struct machine *machine);

/* While the engine is not ready. A call that is not admitted sets an alarm, which begins the start as soon as
 * the call has taken long enough on the CPU. */
const char *admit_start(struct operation *operation, const struct machine *machine);

/* Counts what a call that found the GPU cold would have gained, now that its time is known. */
void note_missed_gain(struct operation *operation, const struct machine *machine, double cpu_seconds);

/* Counts what earlier calls would have gained, had their matrix been on the GPU. */
void note_earlier_gains(struct operation *operation, const struct machine *machine, double seconds);

/* However the call ends. */
void call_off_alarm(struct operation *operation);

/* Once the engine is ready. */
const char *admit_to_gpus(struct operation *operation);
