#include "dispatch/report/summary.h"

#include "perfdb/model/arithmetic.h"

struct wall_time wall_time_of(const struct tally *tally)
{
    int64_t now = timeline_now();
    struct wall_time wall = {.whole = in_seconds(now - tally->timeline.began)};
    wall.elsewhere = wall.whole;
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        wall.spent[activity] = lesser(in_seconds(timeline_busy(&tally->timeline, activity)), wall.elsewhere);
        wall.elsewhere -= wall.spent[activity];
    }
    double summed = 0, covered = wall.spent[ACTIVITY_GPU] + wall.spent[ACTIVITY_CPU];
    FOR_EACH_ROUTINE (at, tally) {
        summed += in_seconds(at->totals[TOTAL_CPU_TIME] + at->totals[TOTAL_GPU_TIME]);
        wall.saved += in_seconds(at->totals[TOTAL_SAVED_TIME]);
    }
    wall.per_call_second = summed > covered ? covered / summed : 1;
    wall.saved *= wall.per_call_second;
    wall.ceiling = wall.spent[ACTIVITY_FORWARDED] + wall.elsewhere;

    const struct tally_prediction *prediction = &tally->prediction;
    double exit_wait = greater(in_seconds(prediction->busy_until - now), 0);
    wall.predicted = greater(wall.whole - in_seconds(prediction->savings.total) + exit_wait, wall.ceiling);
    return wall;
}

int longest_shapes(const struct tally *tally, const struct shape_total **longest, int most)
{
    int count = 0;
    for (int i = 0; i < REMEMBERED_CALL_SHAPES; i++) {
        const struct shape_total *total = &tally->shapes.totals[i];
        if (total->calls == 0)
            continue;
        int place = count;
        count += count < most;
        for (; place > 0 && longest[place - 1]->time < total->time; place--)
            if (place < most)
                longest[place] = longest[place - 1];
        if (place < most)
            longest[place] = total;
    }
    return count;
}

struct shape_words words_of(const struct tally *tally, const struct shape_total *total)
{
    return shape_words(tally->routines[total->routine % TALLY_ROUTINES].name.text, &total->shape);
}
