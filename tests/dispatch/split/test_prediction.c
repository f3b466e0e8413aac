/* The model's choice between one card and a split, and what it predicts of the split. */
#include "dispatch/lapack/lapack.h"
#include "perfdb/builtin/builtin.h"
#include "tests/support/check.h"

static const size_t gibibyte = 1 << 30;

static struct machine machine;

/* Linked cards, in a server that is built to feed that many. */
static size_t describe_server(int gpu_count)
{
    const struct cpu_properties cpu = {
        .online = 16, .threads_per_core = 1, .vector_doubles = 8, .operations = 4, .clock_hz = 2.5e9};
    struct device_properties gpus[MAX_GPUS];
    for (int card = 0; card < gpu_count; card++) {
        gpus[card] = typical_gpu(card);
        gpus[card].simulated = true;
        gpus[card].peer_cards = ~UINT64_C(0);
    }
    machine_builtin(&machine, &cpu, 16, 16, gpus, gpu_count);
    return typical_gpu(0).memory_bytes / 10 * 6;
}

struct answer {
    struct prediction prediction;
    struct split_plan split;
};

static struct answer ask(enum routine routine, int64_t n, size_t memory)
{
    struct lapack_call call = {.problem = problem_of_shape(routine, ELEMENT_D, n, n, 1)};
    struct prediction prediction = predict_lapack(&call, &machine, memory, false);
    print_message("%s %d, %d GPUs of %.0f GiB: CPU %.2f s, GPUs %.3f s; %d panels, %d updates, up %.0f GB\n",
                  lapack_name(routine, ELEMENT_D), (int)n, machine.gpu_count,
                  (double)memory / (double)gibibyte, prediction.cpu_seconds, prediction.gpu_seconds,
                  (int)call.split.panels, (int)call.split.updates, call.split.predicted.bytes_up / 1e9);
    return (struct answer){prediction, call.split};
}

TEST(what_fits_the_only_card_stays_whole)
{
    size_t memory = describe_server(1);
    for (int64_t n = 512; n <= 65536; n *= 4) {
        struct answer answer = ask(ROUTINE_gesv, n, memory);
        assert_null(answer.prediction.obstacle);
        assert_false(split_is_planned(&answer.split));
    }
}

TEST(streaming_is_within_three_times_of_one_piece)
{
    size_t memory = describe_server(1);
    static const enum routine routines[] = {ROUTINE_potrf, ROUTINE_gesv};
    for (int i = 0; i < 2; i++) {
        struct answer streamed = ask(routines[i], 32768, 3 * gibibyte);
        assert_null(streamed.prediction.obstacle);
        assert_true(streamed.split.panels > 1);
        assert_true(streamed.split.panel_elements < 32768.0 * 32768 / 4);
        assert_true(streamed.prediction.gpu_seconds <
                    3 * ask(routines[i], 32768, memory).prediction.gpu_seconds);
    }
}

TEST(other_routines_and_hopeless_budgets_are_refused)
{
    describe_server(1);
    assert_non_null(ask(ROUTINE_syevd, 32768, gibibyte).prediction.obstacle);
    assert_non_null(ask(ROUTINE_getrf, 32768, 65536).prediction.obstacle);
}

TEST(eight_cards_share_a_large_matrix_but_not_a_small_one)
{
    double alone = ask(ROUTINE_potrf, 98304, describe_server(1)).prediction.gpu_seconds;
    size_t memory = describe_server(8);
    struct answer together = ask(ROUTINE_potrf, 98304, memory);
    assert_int_equal(together.split.gpus, 0xff);
    assert_true(4 * together.prediction.gpu_seconds <= alone);
    struct answer small = ask(ROUTINE_potrf, 8192, memory);
    assert_false(split_is_planned(&small.split));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_fits_the_only_card_stays_whole),
        cmocka_unit_test(streaming_is_within_three_times_of_one_piece),
        cmocka_unit_test(other_routines_and_hopeless_budgets_are_refused),
        cmocka_unit_test(eight_cards_share_a_large_matrix_but_not_a_small_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
