#include "microbench/timing/trials.h"

#include "devmem/process/threads.h"

#include <math.h>

void trials_add(struct trials *trials, double seconds)
{
    if (trials->count == MOST_TRIALS)
        return;
    int at = trials->count++;
    for (; at > 0 && trials->seconds[at - 1] > seconds; at--)
        trials->seconds[at] = trials->seconds[at - 1];
    trials->seconds[at] = fmax(seconds, 1e-9);
}

/* The two-sided 95% point of Student's distribution. */
static double student_t(int freedom)
{
    static const double first[] = {12.706, 4.303, 3.182, 2.776, 2.571};
    return freedom <= 5 ? first[freedom - 1] : 1.96 + 2.37 / freedom + 3.3 / (freedom * freedom);
}

struct timing trials_timing(const struct trials *trials)
{
    int count = trials->count;
    if (count == 0)
        return (struct timing){0};
    /* Disturbances only add time, so of two middle values the lower is nearer the truth. */
    struct timing timing = {.seconds = trials->seconds[(count - 1) / 2], .trials = count};
    double mean = 0, squares = 0;
    for (int i = 0; i < count; i++)
        mean += trials->seconds[i] / count;
    for (int i = 0; i < count; i++)
        squares += (trials->seconds[i] - mean) * (trials->seconds[i] - mean);
    if (count > 1)
        timing.margin = student_t(count - 1) * sqrt(squares / (count - 1) / count) / mean;
    return timing;
}

bool trials_suffice(const struct trials *trials)
{
    return trials->count == MOST_TRIALS || (trials->count >= 3 && trials_timing(trials).margin <= 0.05);
}

struct timing bench_sample(double (*trial)(void *context), void *context, double cap)
{
    struct trials trials = {0};
    double deadline = clock_seconds() + cap;
    for (bool warm = false;; warm = true) {
        double seconds = trial(context);
        if (seconds < 0)
            return (struct timing){0};
        bool late = clock_seconds() >= deadline;
        if (warm || late)
            trials_add(&trials, seconds);
        if (late || trials_suffice(&trials))
            return trials_timing(&trials);
    }
}
