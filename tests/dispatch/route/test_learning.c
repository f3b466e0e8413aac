/* The choice of route corrects itself from observed times, which these tests make up. */
#include "perfdb/builtin/builtin.h"
#include "tests/dispatch/route/world.h"
#include "tests/support/check.h"

static int start_afresh(void **state)
{
    (void)state;
    world_begin(typical_gpu(0));
    world_warm_up();
    return 0;
}

static int count_offloads(struct workload work, int calls, double cpu_seconds, double gpu_seconds)
{
    int before = world.offloads;
    for (int i = 0; i < calls; i++)
        world_call(&work, cpu_seconds, gpu_seconds);
    return world.offloads - before;
}

/* How many of `calls` dgemm cubes are offloaded when the sides take these times. */
static int offloads(const void *library, int64_t n, int calls, double cpu_seconds, double gpu_seconds)
{
    return count_offloads((struct workload){PRODUCT, n, library}, calls, cpu_seconds, gpu_seconds);
}

TEST(a_clear_winner_is_never_left)
{
    assert_int_equal(offloads(__func__, 4096, 200, 0.25, 0.01), 200);
    assert_int_equal(offloads(__func__, 130, 200, 10e-6, 1e-3), 0);
}

TEST(a_slow_blas_sends_smaller_calls_to_the_gpu)
{
    assert_int_equal(offloads(__func__, 150, 1, 5e-3, 0.2e-3), 0);
    assert_in_range(offloads(__func__, 150, 100, 5e-3, 0.2e-3), 94, 100);
    /* A similar shape profits at once, and another library does not. */
    assert_int_equal(offloads(__func__, 160, 1, 6e-3, 0.2e-3), 1);
    assert_int_equal(offloads("another", 160, 1, 30e-6, 0.2e-3), 0);
}

TEST(no_other_library_shares_a_correction)
{
    static const char others[3000];
    offloads(__func__, 150, 100, 5e-3, 0.2e-3);
    for (size_t i = 0; i < sizeof others; i++) {
        assert_int_equal(offloads(&others[i], 150, 1, 30e-6, 0.2e-3), 0);
        offloads(__func__, 150, 1, 5e-3, 0.2e-3);
    }
    assert_int_equal(offloads(__func__, 160, 1, 6e-3, 0.2e-3), 1);
}

TEST(a_few_disturbed_calls_do_not_send_a_shape_to_the_gpu)
{
    assert_int_equal(offloads(__func__, 180, 2, 3e-3, 0.3e-3), 0);
    assert_in_range(offloads(__func__, 180, 1000, 40e-6, 0.3e-3), 0, 14);
    assert_int_equal(offloads(__func__, 180, 2, 3e-3, 0.3e-3), 0);
    assert_int_equal(offloads(__func__, 180, 100, 40e-6, 0.3e-3), 0);
}

TEST(a_cpu_that_has_recovered_wins_back_though_it_wakes_slowly)
{
    assert_in_range(offloads(__func__, 200, 100, 5e-3, 0.2e-3), 90, 100);
    int on_cpu = 0;
    for (int call = 0; call < 20000; call++)
        on_cpu = offloads(__func__, 200, 1, on_cpu < 2 ? 0.5e-3 : 0.1e-3, 0.2e-3) ? 0 : on_cpu + 1;
    assert_in_range(offloads(__func__, 200, 1000, 0.1e-3, 0.2e-3), 0, 10);
}

TEST(a_cpu_that_was_left_narrowly_is_soon_tried_again_until_its_caches_fill)
{
    assert_in_range(offloads(__func__, 650, 40, 2.5e-3, 1.4e-3), 25, 40);
    static const double warming[] = {3e-3, 2.2e-3, 1.6e-3, 1e-3, 0.7e-3};
    int on_cpu = 0;
    for (int call = 0; call < 100; call++)
        on_cpu = offloads(__func__, 650, 1, warming[on_cpu < 4 ? on_cpu : 4], 1.4e-3) ? 0 : on_cpu + 1;
    assert_true(on_cpu > 10);
}

TEST(trials_of_a_slower_cpu_become_rare)
{
    offloads(__func__, 600, 10000, 2e-3, 1e-3);
    assert_in_range(offloads(__func__, 600, 10000, 2e-3, 1e-3), 9900, 9999);
}

/* The BLAS's threads spin for a tenth of a second after a call, and the GPU's runs are slow meanwhile. */
TEST(the_aftermath_of_a_trial_is_not_held_against_the_gpu)
{
    double quiet_from = 0;
    int on_gpu = 0;
    for (int call = 0; call < 5000; call++) {
        bool offloaded = offloads(__func__, 900, 1, 2e-3, world.now < quiet_from ? 7e-3 : 0.9e-3);
        quiet_from = offloaded ? quiet_from : world.now + 0.1;
        on_gpu += offloaded;
    }
    assert_in_range(on_gpu, 4800, 4999);
}

TEST(a_busy_gpu_is_left_and_later_tried_again)
{
    assert_in_range(offloads(__func__, 1500, 100, 10e-3, 50e-3), 1, 3);
    offloads(__func__, 1500, 3000, 10e-3, 2e-3);
    assert_in_range(offloads(__func__, 1500, 100, 10e-3, 2e-3), 99, 100);
}

TEST(trials_cost_little)
{
    const int calls = 5000;
    const double cpu = 1e-3, gpu = 2e-3;
    int trials = offloads(__func__, 700, calls, cpu, gpu);
    assert_true(trials > 0 && trials * (gpu - cpu) < 0.01 * calls * cpu);
}

TEST(two_disturbed_sparse_products_do_not_decide_for_good)
{
    struct workload work = {SPARSE_PRODUCT, 32, __func__};
    assert_int_equal(count_offloads(work, 2, 30e-3, 20e-3), 0);
    assert_int_equal(count_offloads(work, 98, 2.5e-3, 20e-3), 2);
}

TEST(a_sparse_product_learns_from_its_own_shape_and_library_only)
{
    assert_in_range(count_offloads((struct workload){SPARSE_PRODUCT, 32, "slow"}, 20, 0.2, 5e-3), 16, 18);
    assert_int_equal(count_offloads((struct workload){SPARSE_PRODUCT, 33, "slow"}, 1, 0.2, 5e-3), 0);
    assert_int_equal(count_offloads((struct workload){SPARSE_PRODUCT, 32, "quick"}, 5, 2e-3, 5e-3), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clear_winner_is_never_left),
        cmocka_unit_test(a_slow_blas_sends_smaller_calls_to_the_gpu),
        cmocka_unit_test(no_other_library_shares_a_correction),
        cmocka_unit_test(a_few_disturbed_calls_do_not_send_a_shape_to_the_gpu),
        cmocka_unit_test(a_cpu_that_has_recovered_wins_back_though_it_wakes_slowly),
        cmocka_unit_test(a_cpu_that_was_left_narrowly_is_soon_tried_again_until_its_caches_fill),
        cmocka_unit_test(trials_of_a_slower_cpu_become_rare),
        cmocka_unit_test(the_aftermath_of_a_trial_is_not_held_against_the_gpu),
        cmocka_unit_test(a_busy_gpu_is_left_and_later_tried_again),
        cmocka_unit_test(trials_cost_little),
        cmocka_unit_test(two_disturbed_sparse_products_do_not_decide_for_good),
        cmocka_unit_test(a_sparse_product_learns_from_its_own_shape_and_library_only),
    };
    return cmocka_run_group_tests(tests, start_afresh, NULL);
}
