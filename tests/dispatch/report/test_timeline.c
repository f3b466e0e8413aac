/* The timeline against a count of every tick. */
#include "dispatch/report/timeline.h"
#include "tests/support/check.h"

#include <stdlib.h>
#include <string.h>

enum { TICKS = 400000, THREADS = 4 };

/* Threads make calls of up to `longest` ticks, the first one of up to `first_longest`, with pauses between.
 * Returns the largest error as a share of the run. */
static double play(unsigned seed, int first_longest, int longest, int pause)
{
    static struct timeline timeline;
    static unsigned char first_activity[TICKS];
    memset(first_activity, ACTIVITY_COUNT, sizeof first_activity);
    timeline_restart(&timeline, 0);
    int begin[THREADS] = {0}, end[THREADS] = {0};
    for (int now = 1; now < TICKS; now++)
        for (int t = 0; t < THREADS; t++) {
            if (end[t] > now)
                continue;
            enum activity activity = rand_r(&seed) % ACTIVITY_COUNT;
            timeline_add(&timeline, activity, begin[t], end[t]);
            for (int tick = begin[t]; tick < end[t]; tick++)
                if (activity < first_activity[tick])
                    first_activity[tick] = activity;
            begin[t] = now + rand_r(&seed) % (t == 0 ? first_longest : pause);
            end[t] = begin[t] + 1 + rand_r(&seed) % (t == 0 ? first_longest : longest);
        }
    int64_t expected[ACTIVITY_COUNT + 1] = {0}, error = 0;
    for (int tick = 0; tick < TICKS; tick++)
        expected[first_activity[tick]]++;
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        int64_t off = llabs(timeline_busy(&timeline, activity) - expected[activity]);
        error = off > error ? off : error;
    }
    return (double)error / TICKS;
}

TEST(calls_of_similar_length_are_exact)
{
    for (unsigned seed = 1; seed <= 3; seed++)
        assert_true(play(seed, 200, 200, 300) < 1e-4);
}

TEST(long_calls_among_thousands_of_short_ones_are_close)
{
    for (unsigned seed = 1; seed <= 3; seed++)
        assert_true(play(seed, 60000, 4, 20) < 0.005);
}

TEST(a_holder_that_never_lets_go_is_outlived)
{
    static struct timeline timeline;
    timeline.locked_at = timeline_now();
    timeline_add(&timeline, ACTIVITY_CPU, 5, 12);
    assert_int_equal(timeline_busy(&timeline, ACTIVITY_CPU), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_of_similar_length_are_exact),
        cmocka_unit_test(long_calls_among_thousands_of_short_ones_are_close),
        cmocka_unit_test(a_holder_that_never_lets_go_is_outlived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
