/* The range map, the launch sequence and the prefetcher, without any driver. */
#include "devmem/managed/prefetcher.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define MIB ((size_t)1 << 20)
#define CARD (1024 * MIB)
#define BLOCK (32 * MIB)

static unsigned seed = 1;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

static void the_map_agrees_with_an_array(void **state)
{
    (void)state;
    enum { SPACE = 2000 };
    uintptr_t owner[SPACE + 16] = {0};
    struct range_map map = {0};
    for (uintptr_t round = 1; round < 30000; round++) {
        struct range range = {below(SPACE), 0, round};
        range.end = range.start + below(12);
        uintptr_t first_owner = 0;
        for (uintptr_t at = range.end; at-- > range.start;)
            first_owner = owner[at] ? owner[at] : first_owner;
        uintptr_t new_owner = below(2) ? round : 0;
        bool changed =
            new_owner ? range_map_insert(&map, range) : range_map_take(&map, range.start, range.end, &range);
        assert_int_equal(changed, new_owner ? !first_owner && range.start < range.end : first_owner != 0);
        if (changed && !new_owner)
            assert_int_equal(range.value, first_owner);
        for (uintptr_t at = range.start; changed && at < range.end; at++)
            owner[at] = new_owner;

        uintptr_t address = below(SPACE);
        assert_int_equal(range_map_find(&map, address, &range) ? range.value : 0, owner[address]);
        assert_true(!owner[address] || range_map_may_hold(&map, address));
    }
    range_map_destroy(&map);
}

static struct range_map busy_map;
static _Atomic bool writer_is_done;

/* Even slots never change. */
static void *churn(void *unused)
{
    for (int round = 0; round < 300000; round++) {
        struct range range = {(below(100) * 2 + 1) * 10, 0, 0};
        range.end = range.start + 10;
        if (!range_map_insert(&busy_map, range))
            range_map_take(&busy_map, range.start, range.end, &range);
    }
    writer_is_done = true;
    return unused;
}

static void look_ups_are_safe_beside_changes(void **state)
{
    (void)state;
    for (uintptr_t start = 0; start < 2000; start += 20)
        assert_true(range_map_insert(&busy_map, (struct range){start, start + 10, start}));
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, churn, NULL), 0);
    for (uintptr_t start = 0; !writer_is_done; start = (start + 20) % 2000) {
        struct range found;
        assert_true(range_map_find(&busy_map, start + 5, &found));
        assert_int_equal(found.value, start);
    }
    pthread_join(writer, NULL);
    range_map_destroy(&busy_map);
}

/* Loops of few distinct kernels are the hard case: every launch has been seen in other company. */
static void any_loop_is_soon_predicted_without_a_miss(void **state)
{
    (void)state;
    struct sequence *sequence = calloc(1, sizeof *sequence);
    for (int trial = 0; trial < 200; trial++) {
        uintptr_t body[600];
        size_t length = 0;
        size_t kinds = 2 + below(20);
        for (size_t runs = 1 + below(60); runs > 0; runs--) {
            uintptr_t kernel = (uintptr_t)trial * 100 + below(kinds);
            for (size_t repeats = below(4) ? 1 : 1 + below(10); repeats > 0; repeats--)
                body[length++] = kernel;
        }
        uint64_t hits = 0;
        for (int round = 0; round < 12; round++) {
            hits = sequence->hits;
            for (size_t i = 0; i < length; i++)
                sequence_append(sequence, body[i], NULL, 0);
        }
        assert_int_equal(sequence->hits - hits, length);
        sequence_append(sequence, UINTPTR_MAX - (uintptr_t)trial, NULL, 0);
        assert_false(sequence_is_predicting(sequence));
    }
    free(sequence);
}

static struct fixture {
    struct blocks blocks;
    struct footprint footprint;
    struct prefetcher *prefetcher;
    bool launches_finish;
    size_t waits;
    struct span latest_eviction;
} fixture;

static bool has_finished(void *context, size_t slot)
{
    (void)context, (void)slot;
    return fixture.launches_finish;
}

static void await(void *context, size_t slot)
{
    (void)context, (void)slot;
    fixture.waits++;
}

static void move(void *context, struct span span, enum move_reason reason, uint64_t launch)
{
    (void)context, (void)launch;
    assert_ptr_equal(blocks_find(&fixture.blocks, span.start), blocks_find(&fixture.blocks, span.end - 1));
    if (reason == MOVE_EVICTED)
        fixture.latest_eviction = span;
}

static void close_batch(void *context, uint64_t batch)
{
    (void)context, (void)batch;
}

static uintptr_t address_of(size_t block)
{
    return (1 + block) * BLOCK; /* they adjoin */
}

static int set_up(void **state)
{
    (void)state;
    memset(&fixture, 0, sizeof fixture);
    for (size_t block = 0; block < 64; block++)
        blocks_add(&fixture.blocks, address_of(block), BLOCK, 0, CARD);
    fixture.prefetcher = prefetcher_create(
        &fixture.blocks, (struct transfer_queue){NULL, has_finished, await, move, close_batch});
    return !fixture.prefetcher;
}

static int tear_down(void **state)
{
    (void)state;
    prefetcher_destroy(fixture.prefetcher);
    for (struct range range; range_map_next(&fixture.blocks.allocations, 0, &range);)
        blocks_remove(&fixture.blocks, blocks_find(&fixture.blocks, range.start));
    range_map_destroy(&fixture.blocks.allocations);
    range_map_destroy(&fixture.blocks.parts);
    return 0;
}

static struct admission admit(size_t one_block, size_t another, size_t budget)
{
    uintptr_t arguments[] = {address_of(one_block) + 5, 42, address_of(another)};
    footprint_begin(&fixture.footprint, &fixture.blocks);
    footprint_add_argument(&fixture.footprint, arguments, sizeof arguments, 0);
    return prefetcher_admit(fixture.prefetcher, (struct prefetch_limits){CARD, budget, true}, 1, 1,
                            &fixture.footprint);
}

static uint64_t launch(size_t block, size_t budget)
{
    struct admission admission = admit(block, block, budget);
    prefetcher_launched(fixture.prefetcher, admission.launch, admission.mark_end);
    return admission.launch;
}

static void pointers_are_aligned_words_and_large_blocks_are_capped(void **state)
{
    (void)state;
    uintptr_t pool = 4 * CARD;
    assert_true(blocks_add(&fixture.blocks, pool, CARD, 0, CARD));
    assert_false(blocks_add(&fixture.blocks, pool + 8, 8, 0, CARD));
    char argument[12] = {0};
    memcpy(argument + 4, &(uintptr_t){pool + 10 * MIB}, 8);
    struct footprint *footprint = &fixture.footprint;

    footprint_begin(footprint, &fixture.blocks);
    footprint_add_argument(footprint, argument, sizeof argument, 8);
    assert_int_equal(footprint->span_count, 0);
    footprint_add_argument(footprint, argument, sizeof argument, 4);
    assert_int_equal(footprint->spans[0].start, pool + 10 * MIB);
    assert_int_equal(footprint->spans[0].end, pool + 10 * MIB + CARD / 4);

    blocks_add_part(&fixture.blocks, pool + 9 * MIB, SIZE_MAX);
    blocks_add_part(&fixture.blocks, pool + 9 * MIB, 2 * MIB);
    footprint_begin(footprint, &fixture.blocks);
    footprint_add_argument(footprint, argument, sizeof argument, 4);
    assert_int_equal(footprint->spans[0].start, pool + 8 * MIB);
    assert_int_equal(footprint->spans[0].end, pool + 12 * MIB);
}

static void a_cycle_moves_little_more_than_what_does_not_fit(void **state)
{
    (void)state;
    const struct prefetch_totals *totals = prefetcher_totals(fixture.prefetcher);
    struct prefetch_totals before = {0};
    for (size_t i = 0; i < 48 * (size_t)200; i++) { /* long enough to reuse every flight slot */
        if (i == 48 * (size_t)100)
            before = *totals;
        launch(i % 48, CARD / 2);
    }
    assert_in_range((totals->bytes_in - before.bytes_in) / BLOCK / 100, 48 - 32, 48 - 32 + 4);
    assert_int_equal(totals->bytes_in - before.bytes_in, totals->bytes_foreseen - before.bytes_foreseen);
    assert_int_equal(totals->bytes_left_to_fault, 0);
    assert_true(totals->peak_in_flight <= CARD / 2);
}

static void the_least_recently_used_block_goes_first_until_there_is_a_period(void **state)
{
    (void)state;
    for (size_t block = 0; block < 32; block++)
        launch(block, CARD);
    launch(0, CARD);
    launch(32, CARD);
    assert_in_range(fixture.latest_eviction.start, address_of(1), address_of(2) - 1);
}

static void finished_launches_free_the_budget_without_a_wait(void **state)
{
    (void)state;
    prefetcher_finished(fixture.prefetcher, 1, launch(0, BLOCK));
    prefetcher_finished(fixture.prefetcher, 2, launch(1, BLOCK)); /* an event on another stream */
    assert_int_equal(fixture.waits, 0);
    launch(2, BLOCK);
    assert_int_equal(fixture.waits, 1);
    fixture.launches_finish = true;
    launch(3, BLOCK);
    assert_int_equal(fixture.waits, 1);
    assert_int_equal(prefetcher_totals(fixture.prefetcher)->bytes_in, 4 * BLOCK);
}

static void a_launch_that_is_not_issued_yet_is_not_waited_for(void **state)
{
    (void)state;
    admit(0, 1, 2 * BLOCK);
    launch(2, 2 * BLOCK);
    assert_int_equal(fixture.waits, 0);
    assert_int_equal(prefetcher_totals(fixture.prefetcher)->bytes_left_to_fault, BLOCK);
}

static void blocks_may_be_freed_at_any_point_of_a_loop(void **state)
{
    (void)state;
    for (size_t i = 0; i < 3000; i++) {
        launch(i % 50, CARD / 3);
        size_t victim = below(200);
        struct managed_block *block = victim < 50 ? blocks_find(&fixture.blocks, address_of(victim)) : NULL;
        if (block) {
            prefetcher_forget(block);
            blocks_remove(&fixture.blocks, block);
        } else if (victim < 50) {
            assert_true(blocks_add(&fixture.blocks, address_of(victim), below(4) ? BLOCK : 1 + below(BLOCK),
                                   0, CARD));
        }
    }
    assert_int_equal(prefetcher_totals(fixture.prefetcher)->bytes_left_to_fault, 0);
    assert_true(fixture.blocks.working_set <= fixture.blocks.bytes_on[0]);
}

int main(void)
{
#define WITH_BLOCKS(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_map_agrees_with_an_array),
        cmocka_unit_test(look_ups_are_safe_beside_changes),
        cmocka_unit_test(any_loop_is_soon_predicted_without_a_miss),
        WITH_BLOCKS(pointers_are_aligned_words_and_large_blocks_are_capped),
        WITH_BLOCKS(a_cycle_moves_little_more_than_what_does_not_fit),
        WITH_BLOCKS(the_least_recently_used_block_goes_first_until_there_is_a_period),
        WITH_BLOCKS(finished_launches_free_the_budget_without_a_wait),
        WITH_BLOCKS(a_launch_that_is_not_issued_yet_is_not_waited_for),
        WITH_BLOCKS(blocks_may_be_freed_at_any_point_of_a_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
