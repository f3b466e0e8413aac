/* A tally as JSON and as a table. */
#include "dispatch/report/json.h"
#include "dispatch/report/tally.h"

#include "devmem/backend/device.h"
#include "perfdb/model/arithmetic.h"
#include "perfdb/text/number.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ROUTINES_EXPLAINED = 8, REASONS_SHOWN = 4 };

static const char *const total_names[TOTAL_COUNT] = {"gpu_calls",
                                                     "cpu_calls",
                                                     "hybrid_calls",
                                                     "recovered_calls",
                                                     "bytes_up",
                                                     "bytes_down",
                                                     "bytes_peer",
                                                     "bytes_reused",
                                                     "gpu_seconds",
                                                     "cpu_seconds",
                                                     "predicted_gpu_seconds",
                                                     "predicted_cpu_seconds",
                                                     "saved_seconds"};

static double seconds(const struct tally_routine *routine, enum total total)
{
    return (double)routine->totals[total] / 1e9;
}

static bool was_called(const struct tally_routine *routine)
{
    return routine->name.written && routine->totals[TOTAL_CPU_CALLS] + routine->totals[TOTAL_GPU_CALLS] > 0;
}

/* In seconds. */
struct wall_time {
    double whole, spent[ACTIVITY_COUNT], elsewhere, saved;
    double per_call_second; /* below 1 where calls overlap, and so do their savings */
};

static struct wall_time wall_time_of(const struct tally *tally)
{
    struct wall_time wall = {.whole = (double)(timeline_now() - tally->timeline.began) / 1e9};
    wall.elsewhere = wall.whole;
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        wall.spent[activity] =
            lesser((double)timeline_busy(&tally->timeline, activity) / 1e9, wall.elsewhere);
        wall.elsewhere -= wall.spent[activity];
    }
    double summed = 0, covered = wall.spent[ACTIVITY_GPU] + wall.spent[ACTIVITY_CPU];
    for (const struct tally_routine *at = tally->routines; at < tally->routines + TALLY_ROUTINES; at++)
        if (was_called(at) && !at->forwarded) {
            summed += seconds(at, TOTAL_CPU_TIME) + seconds(at, TOTAL_GPU_TIME);
            wall.saved += seconds(at, TOTAL_SAVED_TIME);
        }
    wall.per_call_second = summed > covered ? covered / summed : 1;
    wall.saved *= wall.per_call_second;
    return wall;
}

static void write_routine_json(const struct tally_routine *routine, FILE *out)
{
    json_write_string(out, routine->name.text);
    fputs(": {", out);
    if (routine->forwarded) {
        fprintf(out, "\"calls\": %" PRId64 ", \"seconds\": %s}", routine->totals[TOTAL_CPU_CALLS],
                number_write(seconds(routine, TOTAL_CPU_TIME), 9).text);
        return;
    }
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
        if (!routine->reasons[i].written || routine->reason_calls[i] == 0)
            continue;
        fputs(listed++ ? ", " : "", out);
        json_write_string(out, routine->reasons[i].text);
        fprintf(out, ": %" PRId64, routine->reason_calls[i]);
    }
    fputs("}}", out);
}

static void write_routines_json(const struct tally *tally, bool forwarded, FILE *out)
{
    fputc('{', out);
    for (int i = 0, listed = 0; i < TALLY_ROUTINES; i++) {
        if (!was_called(&tally->routines[i]) || tally->routines[i].forwarded != forwarded)
            continue;
        fputs(listed++ ? ",\n    " : "\n    ", out);
        write_routine_json(&tally->routines[i], out);
    }
    fputs("\n  }", out);
}

void tally_write_json(const struct tally *tally, FILE *out)
{
    static const char *const names[ACTIVITY_COUNT] = {"gpu", "cpu", "forwarded"};
    struct wall_time wall = wall_time_of(tally);
    fprintf(out, "  \"time\": {\"wall_seconds\": %s", number_write(wall.whole, 9).text);
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        fprintf(out, ", \"%s_seconds\": %s", names[i], number_write(wall.spent[i], 9).text);
    fprintf(out, ", \"other_seconds\": %s, \"saved_seconds\": %s},\n  \"routines\": ",
            number_write(wall.elsewhere, 9).text, number_write(wall.saved, 9).text);
    write_routines_json(tally, false, out);
    fputs(",\n  \"forwarded\": ", out);
    write_routines_json(tally, true, out);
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

/* The routines that were called, by their time on the CPU and perhaps the GPUs. Returns their number. */
static int rank_routines(const struct tally *tally, bool forwarded, bool with_gpu_time, struct ranked *rows)
{
    int count = 0;
    for (const struct tally_routine *at = tally->routines; at < tally->routines + TALLY_ROUTINES; at++)
        if (was_called(at) && at->forwarded == forwarded)
            rows[count++] = (struct ranked){at->name.text, at,
                                            at->totals[TOTAL_CPU_TIME] +
                                                (with_gpu_time ? at->totals[TOTAL_GPU_TIME] : 0)};
    qsort(rows, count, sizeof *rows, heaviest_first);
    return count;
}

static void write_routines(const struct ranked *rows, int count, const struct wall_time *wall, FILE *out)
{
    if (count == 0) {
        fputs("[ulms] no call of a routine that can be offloaded was seen\n", out);
        return;
    }
    fprintf(out, "[ulms] %-15s %10s %10s %10s %10s %10s %12s\n", "routine", "CPU calls", "CPU s", "GPU calls",
            "GPU s", "moved MB", "est. saved s");
    int64_t reused = 0;
    for (int i = 0; i < count; i++) {
        const struct tally_routine *routine = rows[i].routine;
        const _Atomic int64_t *totals = routine->totals;
        int64_t moved = totals[TOTAL_BYTES_UP] + totals[TOTAL_BYTES_DOWN] + totals[TOTAL_BYTES_PEER];
        fprintf(out, "[ulms] %-15s %10" PRId64 " %10.3f %10" PRId64 " %10.3f %10.1f %12.3f\n", rows[i].text,
                totals[TOTAL_CPU_CALLS], seconds(routine, TOTAL_CPU_TIME), totals[TOTAL_GPU_CALLS],
                seconds(routine, TOTAL_GPU_TIME), (double)moved / 1e6,
                seconds(routine, TOTAL_SAVED_TIME) * wall->per_call_second);
        reused += totals[TOTAL_BYTES_REUSED];
    }
    if (reused > 0)
        fprintf(out, "[ulms] %.1f MB did not have to move, being on the GPU already\n", (double)reused / 1e6);
}

static int rank_reasons(const struct tally_routine *routine, struct ranked reasons[TALLY_REASONS])
{
    int count = 0;
    for (int i = 0; i < TALLY_REASONS; i++)
        if (routine->reasons[i].written && routine->reason_calls[i] > 0)
            reasons[count++] = (struct ranked){routine->reasons[i].text, routine, routine->reason_calls[i]};
    qsort(reasons, count, sizeof *reasons, heaviest_first);
    return count;
}

static void write_reasons(const struct ranked *rows, int row_count, FILE *out)
{
    for (int row = 0, explained = 0; row < row_count && explained < ROUTINES_EXPLAINED; row++) {
        struct ranked reasons[TALLY_REASONS];
        int count = rank_reasons(rows[row].routine, reasons);
        if (count > 0 && explained++ == 0)
            fputs("[ulms] commonest reasons for staying on the CPU, in calls:\n", out);
        for (int i = REASONS_SHOWN + 1; i < count; i++) {
            reasons[REASONS_SHOWN].text = "other reasons";
            reasons[REASONS_SHOWN].weight += reasons[i].weight;
        }
        for (int i = 0; i < count && i <= REASONS_SHOWN; i++)
            fprintf(out, "[ulms]   %-13s %10" PRId64 "  %s\n", i == 0 ? rows[row].text : "",
                    reasons[i].weight, reasons[i].text);
    }
}

static void write_forwarded(const struct ranked *rows, int count, FILE *out)
{
    if (count > 0)
        fprintf(out, "[ulms] %-15s %10s %10s\n", "never offloaded", "CPU calls", "CPU s");
    for (int i = 0; i < count; i++)
        fprintf(out, "[ulms]   %-13s %10" PRId64 " %10.3f\n", rows[i].text,
                rows[i].routine->totals[TOTAL_CPU_CALLS], seconds(rows[i].routine, TOTAL_CPU_TIME));
}

static void write_share(const char *place, double spent, const struct wall_time *wall, FILE *out)
{
    fprintf(out, "[ulms]   %-24s %10.3f %4.0f%%\n", place, spent,
            wall->whole > 0 ? 100 * spent / wall->whole : 0);
}

static void write_wall_time(const struct wall_time *wall, bool simulated, FILE *out)
{
    fprintf(out, "[ulms] %-26s %10.3f\n", "wall time, s", wall->whole);
    write_share("offloaded to the GPU", wall->spent[ACTIVITY_GPU], wall, out);
    write_share("covered, but on the CPU", wall->spent[ACTIVITY_CPU], wall, out);
    if (wall->spent[ACTIVITY_FORWARDED] > 0)
        write_share("never offloaded", wall->spent[ACTIVITY_FORWARDED], wall, out);
    write_share("elsewhere", wall->elsewhere, wall, out);
    if (wall->spent[ACTIVITY_GPU] > 0 && simulated)
        fputs("[ulms] the GPUs were simulated, so their times mean nothing\n", out);
    else if (wall->spent[ACTIVITY_GPU] > 0)
        fprintf(out, "[ulms] %-26s %10.3f\n", "est. wall time saved, s", wall->saved);
}

void tally_write_table(const struct tally *tally, FILE *out)
{
    struct ranked *rows = calloc(TALLY_ROUTINES, sizeof *rows);
    if (!rows)
        return;
    struct wall_time wall = wall_time_of(tally);
    write_routines(rows, rank_routines(tally, false, true, rows), &wall, out);
    write_reasons(rows, rank_routines(tally, false, false, rows), out);
    write_forwarded(rows, rank_routines(tally, true, false, rows), out);
    write_wall_time(&wall, tally->simulated, out);
    free(rows);
}
