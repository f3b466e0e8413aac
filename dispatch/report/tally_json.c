/* A tally as JSON. */
#include "dispatch/report/json.h"
#include "dispatch/report/summary.h"

#include "devmem/backend/device.h"
#include "perfdb/text/number.h"

#include <inttypes.h>

enum { SHAPES_LISTED = 10 };

static void write_seconds(const char *before, const char *key, double seconds, FILE *out)
{
    fprintf(out, "%s\"%s\": %s", before, key, number_write(seconds, 9).text);
}

static void write_reasons(const struct tally_routine *routine, bool as_seconds, FILE *out)
{
    fputc('{', out);
    for (int i = 0, listed = 0; i < TALLY_REASONS; i++) {
        int64_t amount = (as_seconds ? routine->reason_time : routine->reason_calls)[i];
        if (!routine->reasons[i].written || amount == 0)
            continue;
        fputs(listed++ ? ", " : "", out);
        json_write_string(out, routine->reasons[i].text);
        if (as_seconds)
            fprintf(out, ": %s", number_write(in_seconds(amount), 9).text);
        else
            fprintf(out, ": %" PRId64, amount);
    }
    fputc('}', out);
}

static int64_t covered_calls(const struct tally_routine *routine)
{
    return routine->totals[TOTAL_CPU_CALLS] + routine->totals[TOTAL_GPU_CALLS];
}

static void write_covered(const struct tally_routine *routine, FILE *out)
{
    static const char *const names[TOTAL_COUNT] = {"gpu_calls",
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
    for (enum total total = 0; total < TOTAL_GPU_TIME; total++)
        fprintf(out, "\"%s\": %" PRId64 ", ", names[total], routine->totals[total]);
    for (enum total total = TOTAL_GPU_TIME; total < TOTAL_COUNT; total++)
        write_seconds(total > TOTAL_GPU_TIME ? ", " : "", names[total], in_seconds(routine->totals[total]),
                      out);
    fputs(", \"devices\": [", out);
    for (int gpu = 0, listed = 0; gpu < MAX_GPUS; gpu++)
        if (routine->gpus >> gpu & 1)
            fprintf(out, "%s%d", listed++ ? ", " : "", gpu);
    fputs("], \"reasons\": ", out);
    write_reasons(routine, false, out);
}

static int64_t forwarded_calls(const struct tally_routine *routine)
{
    return routine->forwarded_calls;
}

static void write_forwarded(const struct tally_routine *routine, FILE *out)
{
    fprintf(out, "\"calls\": %" PRId64, routine->forwarded_calls);
    write_seconds(", ", "seconds", in_seconds(routine->forwarded_time), out);
}

static int64_t programs_calls(const struct tally_routine *routine)
{
    return routine->called[CALLED_CPU_CALLS] + routine->called[CALLED_GPU_CALLS];
}

static void write_called(const struct tally_routine *routine, FILE *out)
{
    const _Atomic int64_t *called = routine->called;
    fprintf(out, "\"gpu_calls\": %" PRId64 ", \"cpu_calls\": %" PRId64 ", \"bytes_moved\": %" PRId64,
            called[CALLED_GPU_CALLS], called[CALLED_CPU_CALLS], called[CALLED_BYTES]);
    write_seconds(", ", "gpu_seconds", in_seconds(called[CALLED_GPU_TIME]), out);
    write_seconds(", ", "cpu_seconds", in_seconds(called[CALLED_CPU_TIME]), out);
    write_seconds(", ", "saved_seconds", in_seconds(called[CALLED_SAVED_TIME]), out);
    fputs(", \"reason_seconds\": ", out);
    write_reasons(routine, true, out);
}

static void write_routines(const struct tally *tally, const char *key,
                           int64_t (*calls)(const struct tally_routine *),
                           void (*write)(const struct tally_routine *, FILE *), FILE *out)
{
    int listed = 0;
    fprintf(out, ",\n  \"%s\": {", key);
    FOR_EACH_ROUTINE (at, tally) {
        if (calls(at) == 0)
            continue;
        fputs(listed++ ? ",\n    " : "\n    ", out);
        json_write_string(out, at->name.text);
        fputs(": {", out);
        write(at, out);
        fputc('}', out);
    }
    fputs("\n  }", out);
}

static void write_shapes(const struct tally *tally, FILE *out)
{
    const struct shape_total *longest[SHAPES_LISTED];
    int count = longest_shapes(tally, longest, SHAPES_LISTED);
    fputs(",\n  \"shapes\": [", out);
    for (int i = 0; i < count; i++) {
        fprintf(out, "%s\n    {\"call\": ", i ? "," : "");
        json_write_string(out, words_of(tally, longest[i]).text);
        fprintf(out, ", \"calls\": %" PRId64, longest[i]->calls);
        write_seconds(", ", "seconds", in_seconds(longest[i]->time), out);
        fputc('}', out);
    }
    fputs("\n  ]", out);
}

static void write_prediction(const struct tally_prediction *prediction, double wall_seconds, FILE *out)
{
    fputs(",\n  \"prediction\": {\"card\": ", out);
    json_write_string(out, prediction->card);
    write_seconds(", ", "wall_seconds", wall_seconds, out);
    fprintf(out, ", \"starts\": %" PRId64 ", \"gpu_calls\": %" PRId64, prediction->starts,
            prediction->gpu_calls);
    write_seconds(", ", "gpu_seconds", in_seconds(prediction->gpu_time), out);
    fputc('}', out);
}

void tally_write_json(const struct tally *tally, FILE *out)
{
    static const char *const names[ACTIVITY_COUNT] = {"gpu_seconds", "cpu_seconds", "forwarded_seconds"};
    struct wall_time wall = wall_time_of(tally);
    write_seconds("  \"time\": {", "wall_seconds", wall.whole, out);
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        write_seconds(", ", names[i], wall.spent[i], out);
    write_seconds(", ", "other_seconds", wall.elsewhere, out);
    write_seconds(", ", "saved_seconds", wall.saved, out);
    write_seconds(", ", "ceiling_seconds", wall.ceiling, out);
    fputc('}', out);
    write_routines(tally, "routines", covered_calls, write_covered, out);
    write_routines(tally, "forwarded", forwarded_calls, write_forwarded, out);
    write_routines(tally, "called", programs_calls, write_called, out);
    write_shapes(tally, out);
    if (tally->prediction.card[0])
        write_prediction(&tally->prediction, wall.predicted, out);
}
