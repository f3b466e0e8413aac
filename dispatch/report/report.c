#include "dispatch/report/report.h"

#include "devmem/process/forks.h"
#include "dispatch/report/json.h"
#include "dispatch/report/log.h"
#include "dispatch/report/output.h"
#include "dispatch/report/report_file.h"
#include "dispatch/report/run_name.h"
#include "dispatch/report/tally.h"
#include "perfdb/text/number.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct books {
    int pid;
    struct tally *_Atomic own; /* for ULMS_REPORT and report_json */
    struct tally *shared;      /* for ULMS_TALLY */
    struct saver saver;        /* in the shared one's prediction */
};

static struct books *_Atomic current_books;
static struct report_section *_Atomic sections;
static atomic_bool restarted;
static _Atomic int64_t process_began;

const char no_driver[] = "no NVIDIA driver is loaded";

static void start_afresh_in_child(void)
{
    current_books = NULL;
    sections = NULL;
    process_began = timeline_now();
}

AROUND_FORK(FORK_REPORT, .in_child = start_afresh_in_child)

__attribute__((constructor(101))) static void note_beginning(void)
{
    process_began = timeline_now();
}

static void close_books(struct books *books)
{
    if (books->own)
        tally_close(books->own);
    if (books->shared)
        tally_close(books->shared);
    free(books);
}

static void enrol(struct tally *tally, const struct settings *settings)
{
    if (!tally)
        return;
    tally->processes++;
    if (settings->devices.simulated)
        tally->simulated = true;
    tally_name_card(tally, settings->predict);
}

static struct books *open_books(const struct settings *settings)
{
    struct books *mine = malloc(sizeof *mine);
    if (!mine)
        return NULL;
    *mine = (struct books){getpid(), settings->report || restarted ? tally_create(-1) : NULL,
                           .shared = settings->tally ? tally_open(settings->tally) : NULL};
    if (mine->own && process_began)
        timeline_restart(&mine->own->timeline, process_began);
    struct books *first = NULL;
    if (!atomic_compare_exchange_strong(&current_books, &first, mine)) {
        close_books(mine);
        return first;
    }
    if (settings->tally && !mine->shared)
        log_message(LOG_LEVEL_WARN,
                    "this process is left out of the report: ULMS_TALLY=%s is not a tally here",
                    settings->tally);
    enrol(mine->own, settings);
    enrol(mine->shared, settings);
    if (mine->shared)
        savings_join(&mine->shared->prediction.savings, &mine->saver, mine->pid);
    return mine;
}

/* NULL if no report is wanted. */
static struct books *books_get(void)
{
    const struct settings *settings = settings_get();
    struct books *books = current_books;
    output_note_process();
    if (books || (!settings->report && !settings->tally && !restarted))
        return books;
    int saved_errno = errno;
    books = open_books(settings);
    errno = saved_errno;
    return books;
}

bool report_wanted(void)
{
    return books_get() != NULL;
}

bool calls_are_reported(void)
{
    return report_wanted() || log_enabled(LOG_LEVEL_INFO);
}

void report_restart(void)
{
    restarted = true;
    struct books *books = books_get();
    if (!books)
        return;
    struct tally *fresh = books->own ? NULL : tally_create(-1);
    enrol(fresh, settings_get());
    if (fresh && !atomic_compare_exchange_strong(&books->own, &(struct tally *){NULL}, fresh))
        tally_close(fresh);
    if (books->own)
        tally_restart(books->own, timeline_now());
}

void report_add_section(struct report_section *section)
{
    books_get();
    section->next = sections;
    while (!atomic_compare_exchange_weak(&sections, &section->next, section))
        continue;
}

static void log_call(const struct outcome *outcome, const char *shape)
{
    if (outcome->route == ROUTE_CPU) {
        log_message(LOG_LEVEL_DEBUG, "%s %s: CPU (%s), %.3f ms", outcome->routine, shape,
                    reason_of(outcome) ? reason_of(outcome) : "no reason given", outcome->seconds * 1e3);
        return;
    }
    char gpus[4 * MAX_GPUS] = "";
    for (int gpu = 0, length = 0; gpu < MAX_GPUS; gpu++)
        if (outcome->gpus >> gpu & 1)
            length += snprintf(gpus + length, sizeof gpus - length, "%s%d", length ? "," : " ", gpu);
    log_message(LOG_LEVEL_INFO,
                "%s %s: %sGPU%s%s%s, %.3f ms (predicted %.3f, on the CPU %.3f), %.1f MB moved",
                outcome->routine, shape, settings_get()->devices.simulated ? "simulated " : "", gpus,
                outcome->route == ROUTE_HYBRID ? " with the CPU" : "",
                outcome->recovered ? ", finished by the CPU after a failure" : "", outcome->seconds * 1e3,
                outcome->predicted_seconds * 1e3, outcome->predicted_cpu_seconds * 1e3,
                (outcome->bytes_up + outcome->bytes_down + outcome->bytes_peer) / 1e6);
}

void report_call(const struct outcome *outcome, const char *shape)
{
    struct books *books = books_get();
    if (books && books->own)
        tally_count(books->own, outcome);
    if (books && books->shared)
        tally_count(books->shared, outcome);
    if (log_enabled(outcome->route == ROUTE_CPU ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO))
        log_call(outcome, shape ? shape : "");
}

void report_prediction(const struct predicted_change *change)
{
    struct books *books = books_get();
    if (books && books->own) {
        tally_count_prediction(books->own, change);
        books->own->prediction.savings.total += change->saved_time;
    }
    if (books && books->shared) {
        tally_count_prediction(books->shared, change);
        savings_add(&books->shared->prediction.savings, &books->saver, change->saved_time);
    }
}

static void write_json_members(const struct tally *tally, FILE *out)
{
    fputs("  \"version\": \"" ULMS_VERSION "\",\n  \"program\": ", out);
    json_write_string(out, program_invocation_short_name);
    fprintf(out, ",\n  \"simulated\": %s,\n", tally->simulated ? "true" : "false");
    tally_write_json(tally, out);
    for (const struct report_section *section = sections; section; section = section->next) {
        fprintf(out, ",\n  \"%s\": ", section->name);
        section->write_json(out);
    }
    fputs("\n}\n", out);
}

/* With no tally, only the sections: `ulms run` prints the shared one. */
static void write_table(const struct tally *tally, FILE *out)
{
    if (tally) {
        fprintf(out, "[ulms] report of %s, process %d\n", program_invocation_short_name, getpid());
        tally_write_table(tally, out);
        tally_write_advice(tally, out);
    }
    for (const struct report_section *section = sections; section; section = section->next)
        section->write_table(out);
}

static void write_json(const struct tally *tally, FILE *out)
{
    char run[RUN_NAME_BYTES];
    run_name("ULMS_REPORT", run);
    fprintf(out, REPORT_HEADING "%d,\n", run, getpid());
    write_json_members(tally, out);
}

/* To be freed; NULL without memory. */
static char *text_of(void (*write)(const struct tally *tally, FILE *out), const struct tally *tally)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    locale_t previous = uselocale(c_locale());
    write(tally, out);
    uselocale(previous);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}

char *report_json(void)
{
    const struct books *books = books_get();
    return books && books->own ? text_of(write_json, books->own) : NULL;
}

char *report_text(void)
{
    const struct books *books = books_get();
    return books && books->own ? text_of(write_table, books->own) : NULL;
}

/* A destructor runs after the program's exit handlers, so their calls are counted too. */
__attribute__((destructor)) static void write_report_at_exit(void)
{
    const struct books *books = current_books;
    if (!books || books->pid != getpid())
        return;
    const char *destination = settings_get()->report;
    if (!destination && !books->shared)
        return;
    const struct tally *tally = destination ? books->own : NULL;
    bool as_json = tally && strcmp(destination, "stderr") != 0;
    char *text = text_of(as_json ? write_json : write_table, tally);
    if (text && as_json)
        report_file_write(destination, text);
    else if (text)
        output_write(STDERR_FILENO, text, strlen(text));
    free(text);
}
