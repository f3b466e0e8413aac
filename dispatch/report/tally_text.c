/* A tally as JSON and as a table. */
#include "dispatch/report/json.h"
#include "dispatch/report/tally.h"

#include "devmem/backend/device.h"
#include "perfdb/profile/number.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { REASONS_SHOWN = 5 };

static const char *const total_names[TOTAL_COUNT] = {"gpu_calls",
                                                     "cpu_calls",
                                                     "hybrid_calls",
                                                     "recovered_calls",
                                                     "bytes_up",
                                                     "bytes_down",
                                                     "bytes_peer",
                                                     "gpu_seconds",
                                                     "cpu_seconds",
                                                     "predicted_gpu_seconds",
                                                     "predicted_cpu_seconds",
                                                     "saved_seconds"};

static double seconds(const struct tally_routine *routine, enum total total)
{
    return (double)routine->totals[total] / 1e9;
}

static void write_routine_json(const struct tally_routine *routine, FILE *out)
{
    json_write_string(out, routine->name.text);
    fputs(": {", out);
    for (enum total total = 0; total < TOTAL_COUNT; total++) {
        fprintf(out, "\"%s\": ", total_names[total]);
        if (total < TOTAL_GPU_TIME)
            fprintf(out, "%" PRId64, routine->totals[total]);
        else
            fputs(number_write(seconds(routine, total), 9).text, out);
        fputs(", ", out);
    }
    fputs("\"devices\": [", out);
    for (int gpu = 0, listed = 0; gpu < MAX_GPUS; gpu++)
        if (routine->gpus >> gpu & 1)
            fprintf(out, "%s%d", listed++ ? ", " : "", gpu);
    fputs("], \"reasons\": {", out);
    for (int i = 0, listed = 0; i < TALLY_REASONS; i++) {
        if (!routine->reasons[i].written)
            continue;
        fputs(listed++ ? ", " : "", out);
        json_write_string(out, routine->reasons[i].text);
        fprintf(out, ": %" PRId64, routine->reason_calls[i]);
    }
    fputs("}}", out);
}

void tally_write_json(const struct tally *tally, FILE *out)
{
    fputc('{', out);
    for (int i = 0, listed = 0; i < TALLY_ROUTINES; i++) {
        if (!tally->routines[i].name.written)
            continue;
        fputs(listed++ ? ",\n    " : "\n    ", out);
        write_routine_json(&tally->routines[i], out);
    }
    fputs("\n  }", out);
}

/* A routine or a reason, and what it is sorted by. */
struct ranked {
    const char *text;
    const struct tally_routine *routine;
    int64_t weight;
};

static int heaviest_first(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;
    return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1) : strcmp(a->text, b->text);
}

static void write_routines(const struct ranked *rows, int count, FILE *out)
{
    fprintf(out, "[ulms] %-15s %10s %10s %10s %10s %10s %12s\n", "routine", "CPU calls", "CPU s", "GPU calls",
            "GPU s", "moved MB", "est. saved s");
    for (int i = 0; i < count; i++) {
        const struct tally_routine *routine = rows[i].routine;
        const _Atomic int64_t *totals = routine->totals;
        int64_t moved = totals[TOTAL_BYTES_UP] + totals[TOTAL_BYTES_DOWN] + totals[TOTAL_BYTES_PEER];
        fprintf(out, "[ulms] %-15s %10" PRId64 " %10.3f %10" PRId64 " %10.3f %10.1f %12.3f\n", rows[i].text,
                totals[TOTAL_CPU_CALLS], seconds(routine, TOTAL_CPU_TIME), totals[TOTAL_GPU_CALLS],
                seconds(routine, TOTAL_GPU_TIME), (double)moved / 1e6, seconds(routine, TOTAL_SAVED_TIME));
    }
}

static void write_reasons(const struct ranked *rows, int row_count, FILE *out)
{
    struct ranked *reasons = calloc((size_t)TALLY_ROUTINES * TALLY_REASONS, sizeof *reasons);
    if (!reasons)
        return;
    int count = 0;
    for (int row = 0; row < row_count; row++) {
        const struct tally_routine *routine = rows[row].routine;
        for (int i = 0; i < TALLY_REASONS && routine->reasons[i].written; i++) {
            int slot = 0;
            while (slot < count && strcmp(reasons[slot].text, routine->reasons[i].text) != 0)
                slot++;
            count += slot == count;
            reasons[slot].text = routine->reasons[i].text;
            reasons[slot].weight += routine->reason_calls[i];
        }
    }
    qsort(reasons, count, sizeof *reasons, heaviest_first);
    if (count > 0)
        fputs("[ulms] commonest reasons for staying on the CPU:\n", out);
    for (int i = 0; i < count && i < REASONS_SHOWN; i++)
        fprintf(out, "[ulms] %10" PRId64 "  %s\n", reasons[i].weight, reasons[i].text);
    free(reasons);
}

void tally_write_table(const struct tally *tally, FILE *out)
{
    struct ranked *rows = calloc(TALLY_ROUTINES, sizeof *rows);
    if (!rows)
        return;
    int count = 0;
    for (const struct tally_routine *at = tally->routines; at < tally->routines + TALLY_ROUTINES; at++)
        if (at->name.written)
            rows[count++] =
                (struct ranked){at->name.text, at, at->totals[TOTAL_CPU_TIME] + at->totals[TOTAL_GPU_TIME]};
    qsort(rows, count, sizeof *rows, heaviest_first);
    if (count == 0) {
        fputs("[ulms] no call of a routine that can be offloaded was seen\n", out);
    } else {
        write_routines(rows, count, out);
        write_reasons(rows, count, out);
        if (tally->simulated)
            fputs("[ulms] the GPUs were simulated, so their times mean nothing\n", out);
    }
    free(rows);
}
