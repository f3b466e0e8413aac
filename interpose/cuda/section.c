#include "interpose/cuda/section.h"

#include "dispatch/report/report.h"
#include "interpose/cuda/allocations.h"
#include "interpose/cuda/counters.h"
#include "interpose/cuda/driver.h"
#include "interpose/cuda/unified.h"

#include <inttypes.h>

#define COUNTER_KEY(constant, key) #key,
static const char *const counter_keys[] = {COUNTERS(COUNTER_KEY)};
static const char *const mode_names[] = {
    [MANAGED_OFF] = "off", [MANAGED_OBSERVE] = "observe", [MANAGED_ON] = "on"};

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static double mebibytes(uint64_t bytes)
{
    return (double)bytes / (1 << 20);
}

static bool has_launches(const struct findings *findings, int row)
{
    return row < MAX_GPUS && findings->cards[row].totals.launches > 0;
}

static bool is_used(const struct findings *findings, int row)
{
    for (int counter = 0; counter < COUNTER_COUNT; counter++)
        if (counters_get(row, counter))
            return true;
    return has_launches(findings, row);
}

static void write_prefetcher_json(FILE *out, size_t capacity, const struct prefetch_totals *totals)
{
    const struct {
        const char *key;
        uint64_t value;
    } fields[] = {{"capacity_bytes", capacity},
                  {"launches", totals->launches},
                  {"predictions", totals->predictions},
                  {"prediction_hits", totals->hits},
                  {"most_blocks_in_a_launch", totals->most_blocks},
                  {"prefetches", totals->prefetches},
                  {"bytes_prefetched", totals->bytes_in},
                  {"bytes_prefetched_ahead", totals->bytes_foreseen},
                  {"bytes_evicted", totals->bytes_out},
                  {"bytes_left_to_fault", totals->bytes_left_to_fault},
                  {"peak_bytes_in_flight", totals->peak_in_flight}};
    fputs(", \"prefetcher\": {", out);
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        fprintf(out, "\"%s\": %" PRIu64 ", ", fields[i].key, fields[i].value);
    fprintf(out, "\"blocks_per_launch\": %.3f, \"hit_rate\": %.4f}", ratio(totals->blocks, totals->launches),
            ratio(totals->hits, totals->launches));
}

static void write_json(FILE *out)
{
    struct findings findings;
    unified_findings(&findings);
    enum managed_mode mode = driver_managed_mode();
    fprintf(out, "{\"managed\": \"%s\", ", mode_names[mode]);
    if (mode != MANAGED_OFF)
        fprintf(out, "\"memory_percent\": %g, \"working_set_bytes\": %zu, ", findings.percent,
                findings.peak_working_set);
    fputs("\"cards\": [", out);
    const char *separator = "";
    for (int row = 0; row < CARD_ROWS; row++) {
        if (!is_used(&findings, row))
            continue;
        fprintf(out, "%s\n    {\"card\": %d, \"peak_bytes\": %zu", separator, row < MAX_GPUS ? row : -1,
                allocations_peak_bytes(row));
        for (int counter = 0; counter < COUNTER_COUNT; counter++)
            fprintf(out, ", \"%s\": %" PRIu64, counter_keys[counter], counters_get(row, counter));
        if (has_launches(&findings, row))
            write_prefetcher_json(out, findings.cards[row].capacity, &findings.cards[row].totals);
        fputc('}', out);
        separator = ",";
    }
    fputs("]}", out);
}

static void write_prefetcher_lines(FILE *out, const struct prefetch_totals *totals, bool observed)
{
    fprintf(out, "[ulms]   %" PRIu64 " launches, %.1f blocks in each, %.1f%% predicted\n", totals->launches,
            ratio(totals->blocks, totals->launches), 100 * ratio(totals->hits, totals->launches));
    fprintf(out, "[ulms]   %s: %.1f MiB prefetched (%.1f ahead), %.1f evicted, %.1f left to page faults\n",
            observed ? "predicted traffic" : "traffic", mebibytes(totals->bytes_in),
            mebibytes(totals->bytes_foreseen), mebibytes(totals->bytes_out),
            mebibytes(totals->bytes_left_to_fault));
}

static void write_advice(FILE *out, const struct findings *findings)
{
    struct prefetch_totals sum = {0};
    bool ran_out = false;
    for (int card = 0; card < MAX_GPUS; card++) {
        prefetch_totals_add(&sum, &findings->cards[card].totals);
        ran_out |= counters_get(card, COUNT_FAILED) > 0;
    }
    fprintf(out, "[ulms] %s; %s\n",
            ran_out ? "the program ran out of GPU memory, so ULMS_MANAGED=on would let it go further"
                    : "the program fits, so ULMS_MANAGED=on would help only with a larger problem",
            ratio(sum.hits, sum.launches) >= 0.8
                ? "its launches repeat, so transfers would run ahead of them"
                : "its launches are hard to predict, so they would wait for transfers");
}

static void write_table(FILE *out)
{
    struct findings findings;
    unified_findings(&findings);
    enum managed_mode mode = driver_managed_mode();
    for (int row = 0; row < CARD_ROWS; row++) {
        if (!is_used(&findings, row))
            continue;
        if (row < MAX_GPUS)
            fprintf(out, "[ulms] the program's CUDA calls on card %d (peak %.1f MiB):\n", row,
                    mebibytes(allocations_peak_bytes(row)));
        else
            fputs("[ulms] the program's other CUDA calls:\n", out);
        for (int counter = 0; counter < COUNTER_COUNT; counter++)
            if (counters_get(row, counter))
                fprintf(out, "[ulms]   %-26s %" PRIu64 "\n", counter_keys[counter],
                        counters_get(row, counter));
        if (has_launches(&findings, row))
            write_prefetcher_lines(out, &findings.cards[row].totals, mode == MANAGED_OBSERVE);
    }
    if (mode != MANAGED_OFF)
        fprintf(out, "[ulms] ULMS_MANAGED=%s: working set %.1f MiB, prefetch budget %g%% of a card\n",
                mode_names[mode], mebibytes(findings.peak_working_set), findings.percent);
    if (mode == MANAGED_OBSERVE)
        write_advice(out, &findings);
}

void section_add(void)
{
    static struct report_section section = {
        .name = "cuda", .write_json = write_json, .write_table = write_table};
    if (report_wanted())
        report_add_section(&section);
}
