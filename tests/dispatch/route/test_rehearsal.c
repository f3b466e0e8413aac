/* ULMS_PREDICT against the same program on the card itself, both in virtual time. */
#include "dispatch/graph/cost.h"
#include "perfdb/builtin/cards.h"
#include "tests/dispatch/route/world.h"
#include "tests/support/check.h"

#include <pthread.h>
#include <string.h>

static const int64_t sizes[WORK_KIND_COUNT][3] = {[PRODUCT] = {1500, 4000, 16000},
                                                  [FACTORIZATION] = {2000, 5000, 20000},
                                                  [SPARSE_PRODUCT] = {512, 2048, 200000}};

static struct program {
    const char *card;
    struct workload work;
    int calls, ranks;
    double slowness; /* of the CPU, against the model */
    double pause;    /* after each call */
    bool has_step, fails;
    enum offload_mode offload;
} program;

static void call(const struct workload *work)
{
    struct prediction model = world_model(work);
    world_call(work, program.slowness * model.cpu_seconds, model.gpu_seconds);
}

static void make_step(void)
{
    world.while_on_cpu = NULL;
    call(&(struct workload){PRODUCT, 2500, &program});
    world.while_on_cpu = make_step;
}

static void *play(void *unused)
{
    world.settings.offload = program.offload;
    world.while_on_cpu = program.has_step ? make_step : NULL;
    if (program.ranks) {
        world_among_ranks(program.ranks, 1);
        world.start_seconds *= 1 + 0.8 * (program.ranks - 1);
    }
    struct prediction model = world_model(&program.work);
    double on_card =
        card_seconds(world.actual, model.card.kernel_seconds, model.card.bytes_up, model.card.bytes_down);
    double gpu_seconds = fmax(model.gpu_seconds, program.ranks * on_card);
    if (program.fails) {
        world.fails_after = model.cpu_seconds / 2;
        world.refusal = "the matrix is singular";
    }
    for (int i = 0; i < program.calls; i++) {
        world_call(&program.work, program.slowness * model.cpu_seconds, gpu_seconds);
        world.now += program.pause;
    }
    return unused;
}

/* On a new thread, since a thread's part in a rehearsal lasts as long as it does. */
static void rehearse(void *(*body)(void *))
{
    pthread_t thread;
    world_begin(*builtin_card_find(program.card));
    world.settings.predict = program.card;
    pthread_create(&thread, NULL, body, NULL);
    pthread_join(thread, NULL);
    assert_true(world.starts == 0 && world.offloads == 0 && world.refusals == 0 && world.setups == 0);
}

/* The two differ a little where the CPU takes a share of a product. Returns the speed-up. */
static double compare(void)
{
    world_begin(*builtin_card_find(program.card));
    play(NULL);
    double actual = world.now;
    rehearse(play);
    struct world_rehearsal predicted = world_rehearsal();
    if (fabs(predicted.now - actual) > 0.04 * actual)
        fail_msg("%s, kind %d, size %ld, %d calls, slowness %g, pause %g: %g s predicted, %g s taken",
                 program.card, program.work.kind, (long)program.work.size, program.calls, program.slowness,
                 program.pause, predicted.now, actual);
    assert_true(predicted.hindrance >= 0 && predicted.hindrance <= world.start_seconds + 1e-6);
    return world.now / predicted.now;
}

TEST(equal_calls_take_what_is_predicted)
{
    static const int counts[] = {1, 2, 5, 30, 300};
    int gaining = 0, unchanged = 0;
    for (const char *const *card = (const char *[]){"h100", "rtx4090", NULL}; *card; card++)
        for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
            for (int i = 0; i < 3 * 5 * 4; i++) {
                program = (struct program){*card,
                                           {kind, sizes[kind][i % 3], &program},
                                           counts[i / 3 % 5],
                                           .slowness = i / 15 % 2 ? 3 : 1,
                                           .pause = i / 30 ? 0.05 : 0};
                double speed_up = compare();
                gaining += speed_up > 2;
                unchanged += fabs(speed_up - 1) < 1e-6;
            }
    assert_true(gaining > 50 && unchanged > 50);
}

TEST(steps_count_only_while_their_routine_stays_on_the_cpu)
{
    for (int calls = 1; calls <= 64; calls *= 2) {
        program =
            (struct program){"h100", {FACTORIZATION, 5000, &program}, calls, .slowness = 1, .has_step = true};
        compare();
    }
    assert_true(compare() > 3);
}

TEST(calls_that_fail_gain_nothing)
{
    program = (struct program){"h100", {FACTORIZATION, 20000, &program}, 20, .slowness = 1, .fails = true};
    assert_true(compare() < 1);
}

TEST(ranks_wait_for_each_others_starts_and_calls)
{
    program = (struct program){"h100", {FACTORIZATION, 20000, &program}, 3, .slowness = 1};
    double alone = compare();
    program.ranks = 4;
    assert_true(compare() < 0.5 * alone);
}

TEST(forced_calls_pay_for_the_start)
{
    program = (struct program){
        "h100", {FACTORIZATION, 2000, &program}, 3, .slowness = 1, .offload = OFFLOAD_ALWAYS};
    assert_true(compare() < 0.5);
}

static const char *last_reason;

static void *call_during_another_routines_set_up(void *unused)
{
    struct workload product = {PRODUCT, 1500, &program}, factorization = {FACTORIZATION, 2000, &program};
    call(&(struct workload){PRODUCT, 16000, &program});
    for (int i = 0; i < 100 && !(last_reason && strstr(last_reason, "not loaded yet")); i++) {
        struct prediction model = world_model(&factorization);
        last_reason = world_call(&factorization, model.cpu_seconds, model.gpu_seconds).reason;
    }
    struct prediction model = world_model(&product);
    last_reason = world_call(&product, model.cpu_seconds, model.gpu_seconds).reason;
    return unused;
}

TEST(one_thread_is_not_told_of_others)
{
    program = (struct program){"h100", .slowness = 1};
    rehearse(call_during_another_routines_set_up);
    assert_string_equal(last_reason, "the GPU is loading another routine's kernels");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_calls_take_what_is_predicted),
        cmocka_unit_test(steps_count_only_while_their_routine_stays_on_the_cpu),
        cmocka_unit_test(calls_that_fail_gain_nothing),
        cmocka_unit_test(ranks_wait_for_each_others_starts_and_calls),
        cmocka_unit_test(forced_calls_pay_for_the_start),
        cmocka_unit_test(one_thread_is_not_told_of_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
