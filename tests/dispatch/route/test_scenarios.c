/* Whole programs in virtual time, from a cold start, for every kind of operation. None may take more than 3%
 * and one start longer than on the CPU alone, and a long one comes within 10% of the better side. */
#include "perfdb/builtin/builtin.h"
#include "tests/dispatch/route/world.h"
#include "tests/support/check.h"

#include <string.h>

/* Sizes at which a data-centre card wins: by some milliseconds, by a tenth of a second, by several starts. */
enum { MEDIUM, LARGE, VAST, SIZE_COUNT };
static const int64_t sizes[WORK_KIND_COUNT][SIZE_COUNT] = {[PRODUCT] = {1500, 4000, 16000},
                                                           [FACTORIZATION] = {2000, 5000, 20000},
                                                           [SPARSE_PRODUCT] = {512, 2048, 200000}};

/* True times over modelled ones. */
struct conditions {
    double cpu, gpu;
    double noise; /* each call takes up to this much longer */
};

static struct {
    struct workload work;
    struct prediction model;
    double on_cpu, on_better_side;
    uint64_t random;
} program;

static struct device_properties consumer_card(void)
{
    struct device_properties card = typical_gpu(0);
    strcpy(card.name, "FP64 at 1/64");
    card.major = 8;
    card.minor = 6;
    card.multiprocessors = 46;
    card.single_to_double_ratio = 64;
    card.memory_bandwidth = 448e9;
    card.link_bandwidth = 8e9;
    return card;
}

static void begin(struct device_properties card, enum work_kind kind, int64_t size)
{
    world_begin(card);
    program.work = (struct workload){kind, size, &program};
    program.model = world_model(&program.work);
    program.on_cpu = program.on_better_side = 0;
    program.random = 1;
}

static double noise(double most)
{
    program.random = program.random * 6364136223846793005U + 1442695040888963407U;
    return 1 + most * (double)(program.random >> 40) / (1 << 24);
}

static void play(int calls, struct conditions conditions)
{
    for (int i = 0; i < calls; i++) {
        double cpu = program.model.cpu_seconds * conditions.cpu * noise(conditions.noise);
        double gpu = program.model.gpu_seconds * conditions.gpu * noise(conditions.noise);
        world_call(&program.work, cpu, gpu);
        program.on_cpu += cpu;
        program.on_better_side += fmin(cpu, gpu);
    }
}

static void check_at_most(double bound, const char *what)
{
    if (world.now > bound)
        fail_msg("kind %d, size %ld: %g s with %d offloads is more than %g s, %s", program.work.kind,
                 (long)program.work.size, world.now, world.offloads, bound, what);
}

static void check_never_slower(void)
{
    double start = world.actual->host.cold_start + program.model.setup_seconds;
    check_at_most(1.03 * program.on_cpu + start, "3% and a start above the CPU");
}

/* Plays on until the start no longer counts. A side's first runs cannot be foreseen, and take a while to make
 * up for. */
static void play_long(struct conditions conditions)
{
    for (int calls = 0; calls < 2000 || program.on_better_side < 60; calls++) {
        play(1, conditions);
        if (calls >= 100)
            check_never_slower();
    }
    check_at_most(1.1 * program.on_better_side, "10% above the better side");
}

/* The factor on the GPU's modelled time that makes it take `ratio` times the CPU's. */
static double gpu_at(double ratio)
{
    return ratio * program.model.cpu_seconds / program.model.gpu_seconds;
}

TEST(a_good_card_is_used)
{
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
        for (int size = 0; size < SIZE_COUNT; size++) {
            begin(typical_gpu(0), kind, sizes[kind][size]);
            play_long((struct conditions){1, 1, 0.1});
            assert_true(world.now < 0.6 * program.on_cpu && world.starts == 1 && world.setups == 1);
        }
}

TEST(one_call_only)
{
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
        for (int64_t size = 200; size <= sizes[kind][VAST]; size += size / 8) {
            for (int weak = 0; weak < 2; weak++) {
                begin(weak ? consumer_card() : typical_gpu(0), kind, size);
                play(1, (struct conditions){1, 1, 0});
                check_never_slower();
                assert_true(!world.starts || program.on_cpu > world.actual->host.cold_start);
            }
        }
}

/* The size whose modelled time on the CPU is at least this. */
static int64_t size_taking(enum work_kind kind, double seconds)
{
    int64_t size = 64;
    for (begin(typical_gpu(0), kind, size); program.model.cpu_seconds < seconds;
         begin(typical_gpu(0), kind, size))
        size += size / 32;
    return size;
}

static void check_equal_calls(enum work_kind kind, int64_t size, double slowness)
{
    begin(typical_gpu(0), kind, size);
    double start = world.start_seconds + program.model.setup_seconds;
    double cpu = slowness * program.model.cpu_seconds, gpu = program.model.gpu_seconds;
    /* Only a product can be begun on the CPU, so any other first call has nothing to go by but the guess. */
    bool misled = kind != PRODUCT && program.model.cpu_seconds - gpu / 2 >= start;
    for (int calls = 1; calls <= 1000; calls++) {
        play(1, (struct conditions){slowness, 1, 0});
        double better = fmin(calls * cpu, start + calls * gpu);
        if (world_exit_time() > 1.03 * better + start ||
            (world.starts && calls * (cpu - gpu) < 0.99 * start && !misled))
            fail_msg("kind %d, %d calls of %g s against %g: %g s with %d starts, and %g s at best", kind,
                     calls, cpu, gpu, world_exit_time(), world.starts, better);
    }
}

TEST(equal_calls_lose_at_most_one_start_to_never_and_to_always)
{
    static const double slownesses[] = {0.5, 1, 2};
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
        for (size_t i = 0; i < sizeof slownesses / sizeof *slownesses; i++)
            for (int step = 0; step <= 40; step++)
                check_equal_calls(kind, size_taking(kind, 0.01 * pow(200, step / 40.0) / slownesses[i]),
                                  slownesses[i]);
}

TEST(one_decision_loads_all_that_the_call_needs)
{
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++) {
        begin(typical_gpu(0), kind, sizes[kind][MEDIUM]);
        while (!world.starts)
            play(1, (struct conditions){1, 1, 0});
        world.now += 1;
        play(1, (struct conditions){1, 1, 0});
        assert_true(world.offloads == 1 && world.setups == 1);
    }
}

/* The gain, in lone starts, that a rank misses before it starts. */
static double gain_missed_by_rank(enum work_kind kind, int ranks, int rank)
{
    begin(typical_gpu(0), kind, 1000);
    world_among_ranks(ranks, rank);
    while (!world.starts)
        play(1, (struct conditions){16, 1, 0});
    return (program.on_cpu - program.on_better_side) / (world.start_seconds + program.model.setup_seconds);
}

TEST(ranks_reckon_with_each_others_starts)
{
    assert_true(gain_missed_by_rank(PRODUCT, 1, 0) < 1.3 && gain_missed_by_rank(FACTORIZATION, 16, 0) < 1.3);
    assert_true(gain_missed_by_rank(PRODUCT, 16, 0) > 6 && gain_missed_by_rank(FACTORIZATION, 16, 5) > 6);
}

TEST(ranks_that_would_gain_only_with_the_card_to_themselves_never_start)
{
    for (int ranks = 1; ranks <= 16; ranks += 15) {
        begin(typical_gpu(0), PRODUCT, sizes[PRODUCT][MEDIUM]);
        world_among_ranks(ranks, 0);
        play(10000, (struct conditions){3 / gpu_at(1), 1, 0});
        assert_int_equal(world.starts, ranks == 1);
    }
}

static void play_size(int64_t size)
{
    program.work.size = size;
    program.model = world_model(&program.work);
    play(1, (struct conditions){1, 1, 0});
}

/* As R's solve(), which follows dgesv with dgecon. */
TEST(a_lesser_call_beside_a_large_one_starts_no_gpu_that_goes_unused)
{
    for (int lesser_first = 0; lesser_first < 2; lesser_first++)
        for (int64_t size = 2000; size <= sizes[FACTORIZATION][VAST]; size += size / 50) {
            begin(typical_gpu(0), FACTORIZATION, size);
            play_size(lesser_first ? size / 2 : size);
            play_size(lesser_first ? size : size / 2);
            assert_int_equal(world.starts, world.offloads > 0);
        }
}

static void make_inner_product(void)
{
    struct workload product = {PRODUCT, program.work.size * 2 / 3, program.work.library};
    struct prediction model = world_model(&product);
    world.while_on_cpu = NULL;
    world_call(&product, 0.9 * program.model.cpu_seconds, model.gpu_seconds);
}

TEST(the_steps_of_a_routine_do_not_count_twice_towards_a_start)
{
    for (int64_t size = 2000; size <= 5000; size += size / 10) {
        begin(typical_gpu(0), FACTORIZATION, size);
        double cpu = program.model.cpu_seconds;
        for (int calls = 1; calls * cpu < world.actual->host.cold_start; calls++) {
            world.while_on_cpu = make_inner_product;
            world_call(&program.work, 0.1 * cpu, program.model.gpu_seconds);
        }
        assert_int_equal(world.starts, 0);
    }
}

TEST(a_second_large_call_starts_the_gpu)
{
    for (int64_t size = 2000; size <= sizes[FACTORIZATION][VAST]; size += size / 50) {
        begin(typical_gpu(0), FACTORIZATION, size);
        play(2, (struct conditions){1, 1, 0});
        double gain = program.model.cpu_seconds - program.model.gpu_seconds;
        assert_true(world.starts == 1 || gain < world.actual->host.cold_start);
    }
}

TEST(a_huge_call_is_judged_again_on_the_real_card)
{
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
        for (int weak = 0; weak < 2; weak++) {
            begin(weak ? consumer_card() : typical_gpu(0), kind, sizes[kind][VAST]);
            play(1, (struct conditions){1, 1, 0});
            assert_int_equal(world.starts, 1);
            check_never_slower();
            if (kind != PRODUCT) /* there even a weak card can take a share */
                assert_int_equal(world.offloads, !weak);
            assert_true(weak || world.now < 0.6 * program.on_cpu);
        }
}

static void play_long_for_all(struct device_properties card, struct conditions conditions)
{
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
        for (int size = MEDIUM; size <= LARGE; size++) {
            begin(card, kind, sizes[kind][size]);
            play_long(conditions);
        }
}

TEST(a_card_with_slow_double_precision)
{
    play_long_for_all(consumer_card(), (struct conditions){1, 1, 0.1});
}

TEST(a_cpu_far_quicker_than_modelled)
{
    play_long_for_all(typical_gpu(0), (struct conditions){0.05, 1, 0.1});
}

TEST(a_cpu_far_slower_than_modelled)
{
    play_long_for_all(consumer_card(), (struct conditions){20, 1, 0.1});
}

TEST(a_quick_cpu_is_found_although_the_gpu_was_warm_first)
{
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++) {
        begin(typical_gpu(0), kind, sizes[kind][LARGE]);
        world_warm_up();
        struct conditions conditions = {0.5 / gpu_at(1), 1, 0.1};
        play(40000, conditions);
        play_long(conditions);
    }
}

TEST(a_card_that_another_process_keeps_busy)
{
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
        for (int size = MEDIUM; size <= LARGE; size++) {
            begin(typical_gpu(0), kind, sizes[kind][size]);
            play_long((struct conditions){1, gpu_at(3), 0.1});
        }
}

TEST(a_card_that_is_busy_for_a_while)
{
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++) {
        begin(typical_gpu(0), kind, sizes[kind][LARGE]);
        play(500, (struct conditions){1, 1, 0.1});
        play(500, (struct conditions){1, gpu_at(3), 0.1});
        check_never_slower();
        play(60000, (struct conditions){1, 1, 0.1});
        check_at_most(1.1 * program.on_better_side, "10% above the better side");
    }
}

TEST(a_briefly_disturbed_cpu)
{
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
        for (int before = 0; before <= 50; before += 50) {
            begin(consumer_card(), kind, sizes[kind][MEDIUM]);
            world_warm_up();
            play(before, (struct conditions){1, gpu_at(2), 0.1});
            play(5, (struct conditions){10, gpu_at(2), 0.1});
            play(5000, (struct conditions){1, gpu_at(2), 0.1});
            play_long((struct conditions){1, gpu_at(2), 0.1});
        }
}

static int64_t break_even_size(enum work_kind kind)
{
    int64_t size = kind == SPARSE_PRODUCT ? 8 : 130;
    for (begin(typical_gpu(0), kind, size); gpu_at(1) < 1; size += 1 + size / 50)
        begin(typical_gpu(0), kind, size);
    return size;
}

TEST(thousands_of_borderline_calls)
{
    static const double ratios[] = {0.7, 0.95, 1, 1.05, 1.4};
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
        for (size_t i = 0; i < sizeof ratios / sizeof *ratios; i++) {
            begin(typical_gpu(0), kind, break_even_size(kind));
            world_warm_up();
            play(5000, (struct conditions){1, gpu_at(ratios[i]), 0.1});
            check_at_most(1.03 * program.on_cpu, "3% above the CPU");
            check_at_most(1.1 * program.on_better_side, "10% above the better side");
        }
}

TEST(matrices_that_are_always_refused_are_soon_left_alone)
{
    begin(typical_gpu(0), FACTORIZATION, sizes[FACTORIZATION][LARGE]);
    world_warm_up();
    world.refusal = "badly scaled";
    assert_string_equal(world_call(&program.work, program.model.cpu_seconds, 0.01).reason, "badly scaled");
    play(100, (struct conditions){1, 1, 0.1});
    assert_in_range(world.refusals, 2, 3);
    play(2000, (struct conditions){1, 1, 0.1});
    assert_in_range(world.refusals, 4, 50);
    check_at_most(1.01 * program.on_cpu, "1% above the CPU");
    world.refusal = NULL;
    play(1000, (struct conditions){1, 1, 0.1});
    assert_true(world.offloads > 800);
}

static void play_failing(int calls)
{
    world.refusal = "not positive definite";
    world.fails_after = 30e-6;
    for (int i = 0; i < calls; i++)
        world_call(&program.work, program.model.cpu_seconds, program.model.gpu_seconds);
    world.refusal = NULL;
    world.fails_after = 0;
}

TEST(calls_that_fail_early_are_soon_left_to_the_cpu)
{
    begin(typical_gpu(0), FACTORIZATION, 4000);
    play_failing(1000);
    assert_int_equal(world.starts, 0);

    begin(typical_gpu(0), FACTORIZATION, 4000);
    world_warm_up();
    play_failing(100);
    assert_int_equal(world.refusals, 1);
    play(100, (struct conditions){1, 1, 0.1});
    assert_in_range(world.offloads, 90, 100);
    play_failing(1000);
    assert_in_range(world.refusals, 2, 50);
}

/* As a search for the least shift that makes a matrix definite. */
TEST(calls_that_fail_now_and_then_still_gain)
{
    begin(typical_gpu(0), FACTORIZATION, sizes[FACTORIZATION][LARGE]);
    world_warm_up();
    for (int round = 0; round < 100; round++) {
        play_failing(1);
        play(1, (struct conditions){1, 1, 0.1});
    }
    assert_in_range(world.offloads, 95, 100);
}

TEST(a_set_up_whose_job_never_ran_is_still_to_pay)
{
    begin(typical_gpu(0), FACTORIZATION, sizes[FACTORIZATION][VAST]);
    world.closed = "the dynamic loader is in use";
    play(1, (struct conditions){1, 1, 0});
    world.closed = NULL;
    play(1, (struct conditions){1, 1, 0});
    assert_true(world.offloads == 1 && world.setups == 1);
}

static int callers;

static void call_from_another_thread(double seconds)
{
    (void)seconds;
    if (++callers < 16)
        play(1, (struct conditions){1, 1, 0});
}

TEST(callers_queue_only_while_they_still_gain)
{
    for (enum work_kind kind = FACTORIZATION; kind < WORK_KIND_COUNT; kind++) {
        begin(typical_gpu(0), kind, sizes[kind][MEDIUM]);
        world_warm_up();
        callers = 0;
        world.while_on_gpu = call_from_another_thread;
        play(1, (struct conditions){1, 1, 0});
        assert_in_range(world.offloads, 2, (int)gpu_at(1) + 1);
    }
}

/* Sixteen threads call at once, each with one core. Every call is made from within the one before. */
static struct team {
    struct conditions conditions;
    int called;
    double queued, start, end;
} team;

static void call_next_of_team(void)
{
    if (team.called++ < 16) {
        world.now = team.start;
        world_call(&program.work, program.model.cpu_seconds * team.conditions.cpu,
                   program.model.gpu_seconds * team.conditions.gpu);
        team.end = fmax(team.end, world.now);
    }
    world.now = team.start;
}

static void queue_for_gpu(double seconds)
{
    double ahead = team.queued;
    team.queued += seconds;
    call_next_of_team();
    world.now += ahead;
}

static void play_team(int rounds, struct conditions conditions)
{
    world.while_on_cpu = call_next_of_team;
    world.while_on_gpu = queue_for_gpu;
    for (int round = 0; round < rounds; round++) {
        team = (struct team){conditions, .start = world.now};
        call_next_of_team();
        world.now = team.end;
        program.on_cpu += program.model.cpu_seconds * conditions.cpu;
        program.on_better_side +=
            fmin(program.model.cpu_seconds * conditions.cpu, 16 * program.model.gpu_seconds * conditions.gpu);
    }
}

TEST(sixteen_callers_with_a_core_each_all_queue_for_a_good_card)
{
    for (int size = MEDIUM; size <= LARGE; size++) {
        begin(typical_gpu(0), PRODUCT, sizes[PRODUCT][size]);
        world_warm_up();
        play_team(10, (struct conditions){16, 1, 0});
        assert_int_equal(world.offloads, 10 * 16);
        play_team(1000, (struct conditions){16, 1, 0});
        check_at_most(1.02 * program.on_better_side, "2% above the better side");
    }
}

TEST(sixteen_callers_lose_nothing_on_a_weak_or_busy_card)
{
    for (int weak = 0; weak < 2; weak++)
        for (int size = MEDIUM; size <= LARGE; size++) {
            begin(weak ? consumer_card() : typical_gpu(0), PRODUCT, sizes[PRODUCT][size]);
            world_warm_up();
            play_team(1000, (struct conditions){16, weak ? 1 : gpu_at(3), 0});
            check_at_most(1.03 * program.on_cpu, "3% above the CPU");
        }
}

TEST(every_kind_follows_the_objective)
{
    for (enum work_kind kind = FACTORIZATION; kind < WORK_KIND_COUNT; kind++) {
        int disagreements = 0;
        for (int64_t size = 40; size < 4000; size += size / 10) {
            begin(typical_gpu(0), kind, size);
            world_warm_up();
            play(1, (struct conditions){1, 1, 0});
            int for_time = world.offloads;
            world.settings.objective = OBJECTIVE_ENERGY;
            play(1, (struct conditions){1, 1, 0});
            int for_energy = world.offloads - for_time;
            assert_true(!for_energy || program.model.gpu_joules < program.model.cpu_joules);
            disagreements += for_energy != for_time;
        }
        assert_true(disagreements > 0);
    }
}

TEST(a_skipped_routine_stays_on_the_cpu)
{
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++) {
        begin(typical_gpu(0), kind, sizes[kind][VAST]);
        world.settings.skip = "dge*";
        play(1, (struct conditions){1, 1, 0});
        assert_int_equal(world.starts, kind == SPARSE_PRODUCT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_good_card_is_used),
        cmocka_unit_test(one_call_only),
        cmocka_unit_test(equal_calls_lose_at_most_one_start_to_never_and_to_always),
        cmocka_unit_test(one_decision_loads_all_that_the_call_needs),
        cmocka_unit_test(ranks_reckon_with_each_others_starts),
        cmocka_unit_test(ranks_that_would_gain_only_with_the_card_to_themselves_never_start),
        cmocka_unit_test(a_lesser_call_beside_a_large_one_starts_no_gpu_that_goes_unused),
        cmocka_unit_test(the_steps_of_a_routine_do_not_count_twice_towards_a_start),
        cmocka_unit_test(a_second_large_call_starts_the_gpu),
        cmocka_unit_test(a_huge_call_is_judged_again_on_the_real_card),
        cmocka_unit_test(a_card_with_slow_double_precision),
        cmocka_unit_test(a_cpu_far_quicker_than_modelled),
        cmocka_unit_test(a_cpu_far_slower_than_modelled),
        cmocka_unit_test(a_quick_cpu_is_found_although_the_gpu_was_warm_first),
        cmocka_unit_test(a_card_that_another_process_keeps_busy),
        cmocka_unit_test(a_card_that_is_busy_for_a_while),
        cmocka_unit_test(a_briefly_disturbed_cpu),
        cmocka_unit_test(thousands_of_borderline_calls),
        cmocka_unit_test(matrices_that_are_always_refused_are_soon_left_alone),
        cmocka_unit_test(calls_that_fail_early_are_soon_left_to_the_cpu),
        cmocka_unit_test(calls_that_fail_now_and_then_still_gain),
        cmocka_unit_test(a_set_up_whose_job_never_ran_is_still_to_pay),
        cmocka_unit_test(callers_queue_only_while_they_still_gain),
        cmocka_unit_test(sixteen_callers_with_a_core_each_all_queue_for_a_good_card),
        cmocka_unit_test(sixteen_callers_lose_nothing_on_a_weak_or_busy_card),
        cmocka_unit_test(every_kind_follows_the_objective),
        cmocka_unit_test(a_skipped_routine_stays_on_the_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
