#include "dispatch/report/report.h"

#include "dispatch/report/json.h"
#include "dispatch/report/log.h"
#include "dispatch/report/output.h"
#include "dispatch/report/report_file.h"
#include "dispatch/report/tally.h"
#include "perfdb/profile/number.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct books {
    int pid;
    struct tally *own;    /* for ULMS_REPORT */
    struct tally *shared; /* for ULMS_TALLY */
};

static struct books *_Atomic current_books;
static struct report_section *_Atomic sections;

_Thread_local double reported_seconds __attribute__((tls_model("initial-exec")));

static void start_afresh_in_child(void)
{
    current_books = NULL;
    sections = NULL;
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
}

static struct books *open_books(const struct settings *settings)
{
    static atomic_flag watching_forks = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&watching_forks))
        pthread_atfork(NULL, NULL, start_afresh_in_child);

    struct books *mine = malloc(sizeof *mine);
    if (!mine)
        return NULL;
    *mine = (struct books){getpid(), settings->report ? tally_create(-1) : NULL,
                           settings->tally ? tally_open(settings->tally) : NULL};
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
    return mine;
}

/* NULL if no report is wanted. */
static struct books *books_get(void)
{
    const struct settings *settings = settings_get();
    struct books *books = current_books;
    output_note_process();
    if (books || (!settings->report && !settings->tally))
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
                    outcome->reason ? outcome->reason : "no reason given", outcome->seconds * 1e3);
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
    reported_seconds += outcome->seconds;
    struct books *books = books_get();
    if (books && books->own)
        tally_count(books->own, outcome);
    if (books && books->shared)
        tally_count(books->shared, outcome);
    if (log_enabled(outcome->route == ROUTE_CPU ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO))
        log_call(outcome, shape ? shape : "");
}

static void write_json_members(const struct tally *tally, FILE *out)
{
    fputs("  \"version\": \"" ULMS_VERSION "\",\n  \"program\": ", out);
    json_write_string(out, program_invocation_short_name);
    fprintf(out, ",\n  \"simulated\": %s,\n  \"routines\": ", tally->simulated ? "true" : "false");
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
    }
    for (const struct report_section *section = sections; section; section = section->next)
        section->write_table(out);
}

/* A destructor runs after the program's exit handlers, so their calls are counted too. */
__attribute__((destructor)) static void write_report_at_exit(void)
{
    const struct books *books = current_books;
    if (!books || books->pid != getpid())
        return;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    const char *destination = settings_get()->report;
    bool as_json = books->own && strcmp(destination, "stderr") != 0;

    locale_t previous = uselocale(c_locale());
    (as_json ? write_json_members : write_table)(books->own, out);
    uselocale(previous);
    if (fclose(out) == 0 && as_json)
        report_file_write(destination, text, size);
    else if (text)
        output_write(STDERR_FILENO, text, size);
    free(text);
}
