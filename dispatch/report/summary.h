/* What the JSON report and the table both work out from a tally. */
#pragma once

#include "dispatch/report/tally.h"

/* In seconds. */
struct wall_time {
    double whole, spent[ACTIVITY_COUNT], elsewhere, saved;
    double per_call_second; /* below 1 where calls overlap, and so do their savings */
    double ceiling;         /* the whole, if covered calls took no time */
    double predicted;       /* the whole, with the card of ULMS_PREDICT */
};

struct wall_time wall_time_of(const struct tally *tally);

/* Fills in the `most` that took longest, in that order, and returns their number. */
int longest_shapes(const struct tally *tally, const struct shape_total **longest, int most);

struct shape_words words_of(const struct tally *tally, const struct shape_total *total);

static inline double in_seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

#define FOR_EACH_ROUTINE(at, tally) \
    for (const struct tally_routine *at = (tally)->routines; at < (tally)->routines + TALLY_ROUTINES; at++) \
        if (at->name.written)
