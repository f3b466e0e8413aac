/* A tally as a table. */
#include "dispatch/report/summary.h"

#include "perfdb/model/arithmetic.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SHAPES_SHOWN = 3, REASONS_SHOWN = 4, ROUTINES_NAMED = 3, MOST_REASONS = 64 };

/* Of the wall time. What takes less gets no line, unless it would be the first. */
static const double least_share = 0.01;

static bool is_slight(int64_t time, const struct wall_time *wall)
{
    return in_seconds(time) * wall->per_call_second < least_share * wall->whole;
}

/* A routine that the program called. */
struct row {
    const struct tally_routine *routine;
    int64_t called[CALLED_COUNT];
};

static int64_t time_of(const struct row *row)
{
    return row->called[CALLED_CPU_TIME] + row->called[CALLED_GPU_TIME];
}

static int longest_first(const void *first, const void *second)
{
    const struct row *a = first, *b = second;
    if (time_of(a) == time_of(b))
        return strcmp(a->routine->name.text, b->routine->name.text);
    return time_of(a) < time_of(b) ? 1 : -1;
}

static int list_rows(const struct tally *tally, struct row *rows)
{
    int count = 0;
    FOR_EACH_ROUTINE (at, tally) {
        rows[count].routine = at;
        for (enum called total = 0; total < CALLED_COUNT; total++)
            rows[count].called[total] = at->called[total];
        count += rows[count].called[CALLED_CPU_CALLS] + rows[count].called[CALLED_GPU_CALLS] > 0;
    }
    qsort(rows, count, sizeof *rows, longest_first);
    return count;
}

static void write_row(const char *name, const int64_t called[CALLED_COUNT], const struct wall_time *wall,
                      FILE *out)
{
    fprintf(out, "[ulms] %-15s %10" PRId64 " %10.3f %10" PRId64 " %10.3f", name, called[CALLED_CPU_CALLS],
            in_seconds(called[CALLED_CPU_TIME]), called[CALLED_GPU_CALLS],
            in_seconds(called[CALLED_GPU_TIME]));
    if (wall->spent[ACTIVITY_GPU] > 0)
        fprintf(out, " %10.1f %12.3f", (double)called[CALLED_BYTES] / 1e6,
                in_seconds(called[CALLED_SAVED_TIME]) * wall->per_call_second);
    fputc('\n', out);
}

static void write_routines(const struct row *rows, int count, const struct wall_time *wall, FILE *out)
{
    if (count == 0) {
        fputs("[ulms] no call of a routine that can be offloaded was seen\n", out);
        return;
    }
    fprintf(out, "[ulms] %-15s %10s %10s %10s %10s%s\n", "routine", "CPU calls", "CPU s", "GPU calls",
            "GPU s", wall->spent[ACTIVITY_GPU] > 0 ? "   moved MB est. saved s" : "");
    struct row rest = {0};
    int folded = 0;
    for (const struct row *row = rows; row < rows + count; row++) {
        bool offloaded = row->called[CALLED_GPU_CALLS] + row->called[CALLED_GPU_TIME] > 0;
        if (row == rows || offloaded || !is_slight(time_of(row), wall)) {
            write_row(row->routine->name.text, row->called, wall, out);
            continue;
        }
        folded++;
        rest.routine = row->routine;
        for (enum called total = 0; total < CALLED_COUNT; total++)
            rest.called[total] += row->called[total];
    }
    char others[32];
    snprintf(others, sizeof others, "%d others", folded);
    if (folded > 0 && !is_slight(time_of(&rest), wall))
        write_row(folded > 1 ? others : rest.routine->name.text, rest.called, wall, out);
}

static void write_reuse(const struct tally *tally, FILE *out)
{
    int64_t reused = 0;
    FOR_EACH_ROUTINE (at, tally)
        reused += at->totals[TOTAL_BYTES_REUSED];
    if (reused > 0)
        fprintf(out, "[ulms] %.1f MB did not have to move, being on the GPU already\n", (double)reused / 1e6);
}

static void write_shapes(const struct tally *tally, const struct wall_time *wall, FILE *out)
{
    const struct shape_total *longest[SHAPES_SHOWN];
    int count = longest_shapes(tally, longest, SHAPES_SHOWN);
    for (int i = 0; i < count && !is_slight(longest[i]->time, wall); i++) {
        int64_t calls = longest[i]->calls;
        fprintf(out, "%s[ulms] %10.3f s  %s  (%" PRId64 " call%s)\n",
                i ? "" : "[ulms] shapes that took longest, as 'ulms explain' takes them:\n",
                in_seconds(longest[i]->time), words_of(tally, longest[i]).text, calls, calls == 1 ? "" : "s");
    }
}

/* Over all routines. */
struct reason {
    const char *text;
    int64_t time;
    int routine_count;
    struct share {
        const char *name;
        int64_t time;
    } routines[ROUTINES_NAMED]; /* those that it cost most */
};

static void add_share(struct reason *reason, struct share share)
{
    reason->time += share.time;
    reason->routine_count++;
    for (struct share *at = reason->routines; at < reason->routines + ROUTINES_NAMED; at++)
        if (share.time > at->time) {
            struct share displaced = *at;
            *at = share;
            share = displaced;
        }
}

static int costliest_first(const void *first, const void *second)
{
    const struct reason *a = first, *b = second;
    return a->time != b->time ? (a->time < b->time ? 1 : -1) : strcmp(a->text, b->text);
}

/* `reasons` starts zeroed. */
static int list_reasons(const struct row *rows, int row_count, struct reason reasons[MOST_REASONS])
{
    int count = 0;
    for (const struct row *row = rows; row < rows + row_count; row++)
        for (int i = 0; i < TALLY_REASONS; i++) {
            const struct tally_label *label = &row->routine->reasons[i];
            struct share share = {row->routine->name.text, row->routine->reason_time[i]};
            int place = 0;
            while (label->written && place < count && strcmp(reasons[place].text, label->text) != 0)
                place++;
            if (!label->written || share.time <= 0 || place == MOST_REASONS)
                continue;
            count += place == count;
            reasons[place].text = label->text;
            add_share(&reasons[place], share);
        }
    qsort(reasons, count, sizeof *reasons, costliest_first);
    return count;
}

static void write_reasons(const struct reason *reasons, int count, const struct wall_time *wall, FILE *out)
{
    if (count > 0)
        fputs("[ulms] reasons for staying on the CPU:\n", out);
    for (int i = 0; i < count && i < REASONS_SHOWN && (i == 0 || !is_slight(reasons[i].time, wall)); i++) {
        const struct reason *reason = &reasons[i];
        fprintf(out, "[ulms] %10.3f s  %s  (", in_seconds(reason->time), reason->text);
        for (int r = 0; r < reason->routine_count && r < ROUTINES_NAMED; r++)
            fprintf(out, "%s%s", r ? ", " : "", reason->routines[r].name);
        fputs(reason->routine_count > ROUTINES_NAMED ? ", ...)\n" : ")\n", out);
    }
}

static void write_share(const char *place, double spent, const struct wall_time *wall, FILE *out)
{
    if (spent >= 0.005 * wall->whole)
        fprintf(out, "[ulms]   %-24s %10.3f %4.0f%%\n", place, spent, 100 * spent / wall->whole);
}

static void write_wall_time(const struct wall_time *wall, bool simulated, FILE *out)
{
    fprintf(out, "[ulms] %-26s %10.3f\n", "wall time, s", wall->whole);
    write_share("offloaded to the GPU", wall->spent[ACTIVITY_GPU], wall, out);
    write_share("covered, but on the CPU", wall->spent[ACTIVITY_CPU], wall, out);
    write_share("never offloaded", wall->spent[ACTIVITY_FORWARDED], wall, out);
    write_share("elsewhere", wall->elsewhere, wall, out);
    if (wall->spent[ACTIVITY_GPU] > 0 && simulated)
        fputs("[ulms] the GPUs were simulated, so their times mean nothing\n", out);
    else if (wall->spent[ACTIVITY_GPU] > 0)
        fprintf(out, "[ulms] %-26s %10.3f\n", "est. wall time saved, s", wall->saved);
    if (wall->ceiling > 0 && wall->spent[ACTIVITY_GPU] + wall->spent[ACTIVITY_CPU] > 0)
        fprintf(out, "[ulms] %-26s %10.3f  %.2f times as fast, if covered calls took no time\n", "ceiling, s",
                wall->ceiling, wall->whole / wall->ceiling);
}

static void write_prediction(const struct tally_prediction *prediction, const struct wall_time *wall,
                             FILE *out)
{
    fprintf(out, "[ulms] %-26s %10.3f  %.2f times as fast with ", "predicted wall time, s", wall->predicted,
            wall->whole / greater(wall->predicted, 1e-9));
    /* A path can neither forge a line nor drive the terminal. */
    for (const char *at = basename(prediction->card); *at; at++)
        fputc((unsigned char)*at < ' ' || *at == 0x7F ? '?' : *at, out);
    int64_t calls = prediction->gpu_calls;
    if (calls > 0)
        fprintf(out, ": %" PRId64 " call%s offloaded, start included\n", calls, calls == 1 ? "" : "s");
    else
        fprintf(out, ", which would %s\n", prediction->starts ? "be started in vain" : "not be started");
}

void tally_write_table(const struct tally *tally, FILE *out)
{
    struct {
        struct row rows[TALLY_ROUTINES];
        struct reason reasons[MOST_REASONS];
    } *lists = calloc(1, sizeof *lists);
    if (!lists)
        return;
    struct wall_time wall = wall_time_of(tally);
    int count = list_rows(tally, lists->rows);
    write_routines(lists->rows, count, &wall, out);
    write_reuse(tally, out);
    write_shapes(tally, &wall, out);
    write_reasons(lists->reasons, list_reasons(lists->rows, count, lists->reasons), &wall, out);
    write_wall_time(&wall, tally->simulated, out);
    if (tally->prediction.card[0])
        write_prediction(&tally->prediction, &wall, out);
    free(lists);
}

void tally_write_advice(const struct tally *tally, FILE *out)
{
    bool lacked_driver = false;
    FOR_EACH_ROUTINE (at, tally)
        for (int i = 0; i < TALLY_REASONS; i++)
            lacked_driver |= at->reason_calls[i] > 0 && strcmp(at->reasons[i].text, no_driver) == 0;
    if (lacked_driver)
        fputs(
            "[ulms] 'ulms run --report --predict=h100' predicts the time with that card, and needs no GPU\n",
            out);
}
