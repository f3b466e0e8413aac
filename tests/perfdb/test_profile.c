/* The profile's format, merging and application. */
#include "perfdb/builtin/builtin.h"
#include "perfdb/profile/store.h"
#include "perfdb/text/file.h"
#include "perfdb/text/number.h"
#include "tests/support/check.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static char sample[4096], problem[PROFILE_PROBLEM_BYTES];
static struct profile profile, fresh;
static struct machine machine;

static enum profile_verdict parse(const char *text, size_t length, struct profile *into)
{
    char *copy = calloc(1, length + 1);
    memcpy(copy, text, length);
    profile_clear(into);
    enum profile_verdict verdict = profile_parse(copy, length, into, problem);
    free(copy);
    return verdict;
}

static void parse_good(const char *text, struct profile *into)
{
    if (parse(text, strlen(text), into) != PROFILE_GOOD)
        fail_msg("%s", problem);
}

static char *printed(const struct profile *from)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    profile_print(from, out);
    fclose(out);
    return text;
}

static double cube_seconds(const struct processor *processor, enum family family, int64_t order)
{
    struct call call = call_of_shape(family, ELEMENT_D, order, order, order);
    return kernel_seconds(processor, &call);
}

TEST(version_1_reads_as_it_always_did)
{
    parse_good(sample, &profile);
    profile_machine(&profile, &machine);
    assert_true(machine.calibrated);
    assert_int_equal(machine.gpu_count, 2);
    assert_int_equal(machine.host.copy_threads, 12);
    assert_int_equal(machine.host.piece_bytes, 1 << 20);
    assert_near(machine.host.staged_both_ways, 5.5e10, 1e-12);
    assert_near(machine.host.call_overhead, 120e-6, 1e-12);
    assert_int_equal(machine.gpus[0].properties.memory_bytes, UINT64_C(80) << 30);
    assert_near(machine.gpus[0].down.bandwidth, 3.5e10, 0);
    assert_near(machine.gpus[1].peers[0].latency, 7e-6, 0);
    assert_near(machine.gpus[1].processor.flops[ELEMENT_D], 2.9e13, 0);
    assert_near(cube_seconds(&machine.host.processor, FAMILY_GEMM, 1040), 0.0075, 1e-4);
    assert_near(cube_seconds(&machine.gpus[0].processor, FAMILY_TRSM, 2048), 0.00095, 1e-4);
    assert_near(measured_seconds(&machine.host.processor, "dgetrf", (double[SAMPLE_SIZES]){2000}, 16e9 / 3),
                0.04, 1e-4);
    /* What the file leaves out is built in. */
    assert_true(machine.gpus[1].down.bandwidth > 1e10);
    machine_detach(&machine);
}

TEST(text_survives_a_round_trip_in_a_locale_with_a_decimal_comma)
{
    parse_good(sample, &profile);
    char *expected = printed(&profile);
    if (!setlocale(LC_ALL, "de_DE")) {
        free(expected);
        puts("skipped: needs the locale de_DE");
        skip();
        return;
    }
    assert_string_equal(localeconv()->decimal_point, ",");
    parse_good(expected, &profile);
    char *again = printed(&profile);
    setlocale(LC_ALL, "C");
    assert_string_equal(again, expected);
    assert_non_null(strstr(again, "\ncold_start 0.6\n"));
    free(expected);
    free(again);
}

TEST(only_finite_decimal_numbers_are_read)
{
    static const char *const bad[] = {"", " 1", "nan", "inf", "-inf", "0x10", "1e999", ".", "e5"};
    double value = 7;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        const char *cursor = bad[i];
        assert_false(number_read(&cursor, &value));
        assert_true(cursor == bad[i] && value == 7);
    }
    const char *cursor = "-2.5e-1%";
    assert_true(number_read(&cursor, &value) && value == -0.25 && *cursor == '%');
    cursor = "12345678901234567890 ";
    assert_true(number_read(&cursor, &value) && value == 12345678901234567890.0);
    assert_string_equal(number_write(NAN, 6).text, "0");
}

TEST(a_cut_anywhere_is_noticed)
{
    for (size_t length = 0; length < strlen(sample) - 1; length++) {
        assert_int_equal(parse(sample, length, &profile), PROFILE_DAMAGED);
        assert_non_null(strstr(problem, "cut off"));
        assert_int_equal(profile.machine.gpu_count, 0);
    }
}

TEST(what_an_editor_adds_is_harmless)
{
    parse_good(
        "\xef\xbb\xbf# mine\r\nulms-profile 1\r\n\r\n hardware\tany \r\ncold_start  0.5 # slow disk\r\nend",
        &profile);
    assert_string_equal(profile.hardware, "any");
    assert_near(profile.machine.host.cold_start, 0.5, 0);
}

TEST(faults_are_named_with_their_line)
{
    static const char *const faults[][2] = {
        {"cold_start 0,5", "line 3: cold_start needs a number"},
        {"cold_start nan", "line 3: cold_start needs a number"},
        {"cold_start", "line 3: cold_start needs a number"},
        {"staged_up -1", "line 3: staged_up needs a number from"},
        {"staged_up 42 GB/s", "line 3: staged_up needs a number from"},
        {"cores 1.5", "a whole number"},
        {"piece_bytes 16777216", "to 8388608"},
        {"cores 2 4", "unexpected \"4\""},
        {"both_ways 1e9", "not an entry of the host"},
        {"time dgemm 1 1 1 2 0", "line 3: time needs"},
        {"time =cmd() 1 1 1 2 1", "routine name"},
        {"gpu A\npeer 16 0 1e9", "line 4: peer needs"},
        {"end\ncores 2", "after the end"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        char text[128];
        snprintf(text, sizeof text, "ulms-profile 1\nhardware any\n%s\nend\n", faults[i][0]);
        assert_int_equal(parse(text, strlen(text), &profile), PROFILE_DAMAGED);
        if (!strstr(problem, faults[i][1]))
            fail_msg("%s gave: %s", faults[i][0], problem);
    }
}

TEST(a_partial_run_replaces_only_what_it_measured)
{
    parse_good(sample, &profile);
    parse_good("ulms-profile 1\nhardware any\ncores 16\ncold_start 0.9\ntime dgemm 400 400 400 128e6 1e-3\n"
               "gpu Example GPU\npci_id 0000:5e:00.0\nwatts 300\npeer 1 1e-5 2e10\n"
               "gpu Another\npci_id 0000:86:00.0\nend\n",
               &fresh);
    assert_true(profile_merge(&profile, &fresh));
    char *text = printed(&profile);
    assert_non_null(strstr(text, "cold_start 0.9\ncrew_start 0.0002\ncall_overhead 0.00012\n"));
    assert_non_null(strstr(text, "1.5e-07\ntime dgemm 400 400 400 128000000 0.001\ntime dgetrf 1000"));
    assert_non_null(strstr(text, "peer 0 7e-06 2.9e+11\npeer 2 1e-05 2e+10\nflops_d 2.9e+13\nwatts 300\n"));
    assert_int_equal(profile.gpu_samples[0].count, 3);
    free(text);

    fresh.machine.host.cores = 4;
    assert_true(profile_merge(&profile, &fresh));
    assert_int_equal(profile.host_samples.count, 1);
    assert_true(profile.machine.host.processor.flops[ELEMENT_D] == 0);
}

TEST(figures_follow_the_card_and_scale_with_the_cores)
{
    const struct cpu_properties cpu = {"Example CPU", 16, 1, 4, 4, 2.5e9};
    parse_good(sample, &profile);
    struct device_properties gpus[] = {profile.machine.gpus[1].properties, profile.machine.gpus[0].properties,
                                       typical_gpu(2)};
    gpus[0].card = 0;
    gpus[1].card = 1;
    strcpy(gpus[1].pci_id, "0000:01:00.0");
    machine_builtin(&machine, &cpu, 4, 2, gpus, 3);
    profile_apply(&profile, &cpu, &machine);
    assert_near(machine.gpus[0].processor.flops[ELEMENT_D], 2.9e13, 0);
    assert_near(machine.gpus[1].processor.flops[ELEMENT_D], 5.8e13, 0);
    assert_null(machine.gpus[2].processor.measured);
    assert_near(machine.host.processor.flops[ELEMENT_D], 1e11, 1e-9);
    assert_null(machine.host.processor.measured);
    assert_near(machine.host.staged_both_ways, 2 * 5.8e9, 0.15);
    machine_detach(&machine);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_reads_as_it_always_did),
        cmocka_unit_test(text_survives_a_round_trip_in_a_locale_with_a_decimal_comma),
        cmocka_unit_test(only_finite_decimal_numbers_are_read),
        cmocka_unit_test(a_cut_anywhere_is_noticed),
        cmocka_unit_test(what_an_editor_adds_is_harmless),
        cmocka_unit_test(faults_are_named_with_their_line),
        cmocka_unit_test(a_partial_run_replaces_only_what_it_measured),
        cmocka_unit_test(figures_follow_the_card_and_scale_with_the_cores),
    };
    return argc == 2 && file_read_start(argv[1], sample, sizeof sample)
               ? cmocka_run_group_tests(tests, NULL, NULL)
               : 2;
}
