#include "dispatch/route/reuse_report.h"

#include "devmem/process/forks.h"
#include "dispatch/report/json.h"
#include "dispatch/report/report.h"

#include <inttypes.h>
#include <stdatomic.h>

enum { MOST_REASONS = 32 };

static _Atomic bool joined;
static _Atomic int64_t uploads, uploaded_bytes;
static struct refusal {
    const char *_Atomic reason;
    _Atomic int64_t uses;
} refusals[MOST_REASONS];

static void write_json(FILE *out)
{
    fprintf(out, "{\"copies\": %" PRId64 ", \"bytes\": %" PRId64 ", \"not_kept\": {", uploads,
            uploaded_bytes);
    for (int i = 0, listed = 0; i < MOST_REASONS; i++) {
        if (refusals[i].uses == 0)
            continue;
        fputs(listed++ ? ", " : "", out);
        json_write_string(out, refusals[i].reason);
        fprintf(out, ": %" PRId64, refusals[i].uses);
    }
    fputs("}}", out);
}

static void write_table(FILE *out)
{
    if (uploads > 0)
        fprintf(out, "[ulms] matrices kept on the GPU: %" PRId64 ", of %.1f MB\n", uploads,
                (double)uploaded_bytes / 1e6);
    for (int i = 0, listed = 0; i < MOST_REASONS; i++) {
        if (refusals[i].uses == 0)
            continue;
        fputs(listed++ ? "" : "[ulms] why large matrices were not kept on the GPU, in uses:\n", out);
        fprintf(out, "[ulms]   %24" PRId64 "  %s\n", refusals[i].uses, refusals[i].reason);
    }
}

static bool join_report(void)
{
    static struct report_section section = {"resident", write_json, write_table, NULL};
    if (!report_wanted())
        return false;
    if (!atomic_exchange(&joined, true))
        report_add_section(&section);
    return true;
}

void reuse_report_upload(double bytes)
{
    if (!join_report())
        return;
    uploads++;
    uploaded_bytes += (int64_t)bytes;
}

void reuse_report_refusal(const char *reason)
{
    if (!join_report())
        return;
    for (struct refusal *refusal = refusals; refusal < refusals + MOST_REASONS; refusal++) {
        const char *held = NULL;
        if (atomic_compare_exchange_strong(&refusal->reason, &held, reason) || held == reason) {
            refusal->uses++;
            return;
        }
    }
}

void reuse_report_restart(void)
{
    uploads = uploaded_bytes = 0;
    for (int i = 0; i < MOST_REASONS; i++)
        refusals[i].uses = 0;
}

static void start_afresh_in_child(void)
{
    reuse_report_restart();
    joined = false;
}

AROUND_FORK(FORK_REUSE_REPORT, .in_child = start_afresh_in_child)
