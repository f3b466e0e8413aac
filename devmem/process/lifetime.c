#include "devmem/process/lifetime.h"

#include "devmem/process/forks.h"
#include "devmem/process/last_thread.h"
#include "devmem/process/loader_locks.h"
#include "devmem/process/thread_id.h"
#include "devmem/process/threads.h"

#include <stdlib.h>
#include <unistd.h>

static const double fork_patience_seconds = 5;

static const struct lifetime_events *_Atomic owner;
static _Atomic int exiting_thread;

/* Counts activities and, in units of ONE_FORK, forks. In one word, so that neither slips past the other. */
enum { ONE_FORK = 1 << 16 };
static _Atomic int under_way;
static _Atomic int opening;

/* A patience of 0 has no end. */
static bool poll_until(bool (*done)(void), double patience)
{
    if (done())
        return true;
    for (double start = clock_seconds(); patience == 0 || clock_seconds() - start < patience;) {
        thread_relax(start);
        if (done())
            return true;
    }
    return false;
}

/* A fork that still waits for another activity is no obstacle: that one may need this one. */
static bool try_to_begin(void)
{
    int seen = under_way;
    return (seen == 0 || seen % ONE_FORK != 0) && atomic_compare_exchange_strong(&under_way, &seen, seen + 1);
}

void activity_begin(enum activity activity)
{
    if (!poll_until(try_to_begin, fork_patience_seconds))
        under_way++;
    opening += activity == ACTIVITY_OPENING;
}

void activity_end(enum activity activity)
{
    opening -= activity == ACTIVITY_OPENING;
    under_way--;
}

static bool nothing_is_active(void)
{
    return under_way % ONE_FORK <= 0;
}

static bool nothing_opens(void)
{
    return opening <= 0;
}

static void await_our_threads(bool (*done)(void), double patience)
{
    if (!done() && !on_library_thread && !loader_is_blocked(LOADER_PATIENCE_SECONDS))
        poll_until(done, patience);
}

void lifetime_await_opening(void)
{
    await_our_threads(nothing_opens, 0);
}

int lifetime_exiting_thread(void)
{
    return exiting_thread;
}

/* CUDA tears itself down in exit handlers, and must not be in use then. */
static void before_exit(void)
{
    exiting_thread = thread_id();
    owner->exit_handlers_run();
    await_our_threads(nothing_is_active, 0);
}

void lifetime_precede_exit_handlers(void)
{
    atexit(before_exit);
}

static void before_main_thread_exits(void *unused)
{
    (void)unused;
    exiting_thread = thread_id();
    if (owner->main_thread_exits())
        await_our_threads(nothing_is_active, 0);
    else
        exiting_thread = 0;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *object);

/* Exit runs its thread's destructors before any handler, even those that cuBLAS registers in mid-call, and
 * the main thread may never call us. */
void lifetime_watch_main_thread(void)
{
    if (thread_id() != getpid())
        return;
    __cxa_thread_atexit_impl(before_main_thread_exits, NULL, (void *)&owner);
    last_thread_watch();
}

static void before_fork(void)
{
    under_way += ONE_FORK;
    await_our_threads(nothing_is_active, fork_patience_seconds);
}

static void in_forking_parent(void)
{
    under_way -= ONE_FORK;
}

static void in_forked_child(void)
{
    under_way = opening = 0;
    exiting_thread = 0;
    owner->forked();
}

void lifetime_watch(const struct lifetime_events *events)
{
    static const struct fork_handlers handlers = {before_fork, in_forking_parent, in_forked_child};
    owner = events;
    forks_join(FORK_ACTIVITIES, &handlers);
}
