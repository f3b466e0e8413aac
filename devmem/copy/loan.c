#include "devmem/copy/loan.h"

#include "devmem/process/caller_state.h"
#include "devmem/process/threads.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

/* A guest whose job does not begin must not keep the library from other threads' calls. */
static const double patience_seconds = 0.02;
/* Meeting a thread wakes it, and it then spins for our sake alone. */
static const double own_spin_seconds = 0.25;

enum { LATELY = 50000000 }; /* nanoseconds */

static _Thread_local struct acquaintance {
    struct blas_threads threads;
    clockid_t clock; /* of one of them; 0 if unknown */
    double met_at;
    int64_t looked_at, had_run; /* nanoseconds */
} met[MOST_LENDERS] __attribute__((tls_model("initial-exec")));

/* 0 if the thread has ended. The kernel's count is exact even while it runs. */
static int64_t time_run(clockid_t clock)
{
    struct timespec time = {0};
    if (clock)
        clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int guests_of(const struct blas_threads *threads)
{
    return (threads->run ? *threads->count : threads->in_team() ? 1 : threads->team_size()) - 1;
}

struct meeting {
    pthread_t caller;
    _Atomic clockid_t clock;
};

static void introduce(void *context)
{
    struct meeting *meeting = context;
    clockid_t clock = 0;
    if (!pthread_equal(pthread_self(), meeting->caller) && pthread_getcpuclockid(pthread_self(), &clock) == 0)
        meeting->clock = clock;
}

void loan_meet(const struct blas_threads *threads)
{
    if (!(threads->run || threads->start_team) || guests_of(threads) < 1)
        return;
    struct acquaintance *place = met;
    for (struct acquaintance *known = met; known < met + MOST_LENDERS; known++) {
        if (memcmp(&known->threads, threads, sizeof *threads) == 0) {
            place = known;
            break;
        }
        place = known->met_at < place->met_at ? known : place;
    }
    if (memcmp(&place->threads, threads, sizeof *threads) == 0 && time_run(place->clock) > 0)
        return;
    struct meeting meeting = {pthread_self(), 0};
    if (threads->run) {
        threads->run(2, introduce, &meeting,
                     0); /* the first of its threads has a part in every threaded call */
    } else {
        threads->start_team(introduce, &meeting, 0); /* a smaller team would end the other threads */
        threads->end_team();
    }
    *place = (struct acquaintance){*threads, meeting.clock, .met_at = clock_seconds()};
}

/* It runs now; or it has been busy of late, and may be waiting for this very core. */
static bool is_spinning(struct acquaintance *known)
{
    int64_t now = clock_nanoseconds(), run = time_run(known->clock), elapsed = now - known->looked_at;
    bool busy = elapsed < LATELY && run - known->had_run > elapsed / 4;
    known->looked_at = now;
    known->had_run = run;
    return run > 0 && (busy || time_run(known->clock) > run) &&
           clock_seconds() > known->met_at + own_spin_seconds;
}

static void attend(void *context)
{
    struct loan *loan = context;
    struct caller_state state = caller_state_save();
    hide_from_thread_sanitizer(true);
    int seat = ++loan->seats_taken;
    for (double since = clock_seconds();
         !loan->begun && !loan->over && clock_seconds() < since + patience_seconds;)
        thread_relax(since);
    if (loan->begun)
        thread_pool_attend(loan->pool, seat, &loan->over);
    hide_from_thread_sanitizer(false);
    caller_state_restore(&state);
}

bool loan_begin(struct loan *loan, struct thread_pool *pool)
{
    *loan = (struct loan){.pool = pool};
    for (struct acquaintance *known = met; known < met + MOST_LENDERS; known++) {
        const struct blas_threads *threads = &known->threads;
        int guests = is_spinning(known) && (threads->run || !loan->team.start_team) ? guests_of(threads) : 0;
        if (guests > 0)
            *(threads->run ? &loan->lenders[loan->lender_count++] : &loan->team) = *threads;
        loan->guests += guests > 0 ? guests : 0;
    }
    if (loan->team.start_team)
        loan->team.start_team(attend, loan, 0);
    return loan->guests > 0;
}

struct hosting {
    struct loan *loan;
    void (*job)(void *);
    void *context;
    pthread_t host;
    int lenders_asked;
};

/* OpenBLAS runs this on its threads and on the one that asks. */
static void host_or_attend(void *context)
{
    struct hosting *hosting = context;
    struct loan *loan = hosting->loan;
    if (!pthread_equal(pthread_self(), hosting->host)) {
        attend(loan);
    } else if (hosting->lenders_asked < loan->lender_count) {
        const struct blas_threads *lender = &loan->lenders[hosting->lenders_asked++];
        lender->run(*lender->count, host_or_attend, hosting, 0);
    } else {
        thread_pool_expect_guests(loan->pool, loan->guests);
        loan->begun = true;
        hosting->job(hosting->context);
        loan->over = true;
        thread_pool_expect_guests(loan->pool, 0);
    }
}

void loan_host(struct loan *loan, void (*job)(void *), void *context)
{
    host_or_attend(&(struct hosting){loan, job, context, pthread_self(), 0});
}

void loan_end(struct loan *loan)
{
    loan->over = true;
    if (loan->team.start_team)
        loan->team.end_team();
    loan->team.start_team = NULL;
}
