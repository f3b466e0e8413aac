/* Keeping the copy threads on a GPU's node. */
#include "devmem/copy/numa.h"
#include "tests/support/check.h"

TEST(lists_hold_ranges_and_single_cpus)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    cpu_list_parse("0-3,8,10-11,99999\n", &cpus);
    assert_int_equal(CPU_COUNT(&cpus), 7);
    assert_true(CPU_ISSET(3, &cpus) && CPU_ISSET(8, &cpus) && CPU_ISSET(11, &cpus) && !CPU_ISSET(9, &cpus));
}

TEST(an_unknown_or_small_node_changes_nothing)
{
    cpu_set_t before, after;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    numa_prefer_node(-1, 1);
    numa_prefer_node(9999, 1);
    numa_prefer_node(0, CPU_COUNT(&before) + 1);
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    assert_true(CPU_EQUAL(&before, &after));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_hold_ranges_and_single_cpus),
        cmocka_unit_test(an_unknown_or_small_node_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
