/* Plays loops against the price of a copy. Times are in gemv calls on the CPU. */
#include "dispatch/route/sightings.h"
#include "tests/support/check.h"

static const struct keeping_costs costs = {.upload = 2.5, .rewrite = 50};
static const double kept_call = 0.05;

/* The loop's time over the CPU's. A visible change rewrites the matrix; another touches one element. */
static double relative_time(int steps, int period, bool visible)
{
    struct sighting sighting = {0};
    double time = 0;
    uint64_t version = 0;
    for (int step = 0; step < steps; step++) {
        if (step % period == 0) {
            version += visible;
            sighting.spoiled = sighting.kept;
            time += sighting.kept ? kept_call + (visible ? costs.rewrite : 0) : 0;
        }
        if (!sighting.kept || sighting.spoiled)
            sighting_note_use(&sighting, version, costs);
        if (!sighting.kept && sighting_is_due(&sighting, costs)) {
            sighting_note_kept(&sighting, costs.upload);
            time += costs.upload;
        }
        time += sighting.kept ? kept_call : 1;
        sighting.credit += sighting.uses > 1 ? 1 - kept_call : 0;
    }
    return time / steps;
}

TEST(a_constant_matrix_is_soon_kept)
{
    assert_true(relative_time(200, 200, true) < 0.13);
    assert_true(relative_time(5000, 500, true) < 0.2);
}

TEST(a_matrix_that_is_often_rewritten_costs_nothing)
{
    for (int period = 1; period <= 5; period++)
        assert_true(relative_time(1000, period, true) == 1);
}

TEST(changes_that_no_fingerprint_shows_cost_little)
{
    for (int period = 1; period <= 5; period++)
        for (int steps = 100; steps <= 10000; steps *= 10)
            assert_true(relative_time(steps, period, false) <= 1.03);
}

TEST(no_period_keeps_losing)
{
    for (int period = 6; period < 300; period++)
        for (int visible = 0; visible < 2; visible++)
            assert_true(relative_time(5000, period, visible) <= 1.03);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_constant_matrix_is_soon_kept),
        cmocka_unit_test(a_matrix_that_is_often_rewritten_costs_nothing),
        cmocka_unit_test(changes_that_no_fingerprint_shows_cost_little),
        cmocka_unit_test(no_period_keeps_losing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
