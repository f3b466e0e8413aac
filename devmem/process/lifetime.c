#include "devmem/process/lifetime.h"

#include "devmem/process/last_thread.h"
#include "devmem/process/loader_locks.h"
#include "devmem/process/thread_id.h"
#include "devmem/process/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static const double fork_patience_seconds = 5;

static const struct lifetime_events *_Atomic owner;
static _Atomic int exiting_thread;

/* How many of our threads are inside the back end, in all and to open GPUs. */
static _Atomic int working, opening;

void activity_begin(enum activity activity)
{
    working++;
    opening += activity == ACTIVITY_OPENING;
}

void activity_end(enum activity activity)
{
    opening -= activity == ACTIVITY_OPENING;
    working--;
}

static void await_zero(const _Atomic int *count, double patience)
{
    if (*count == 0 || on_library_thread || loader_is_blocked(LOADER_PATIENCE_SECONDS))
        return;
    double start = clock_seconds();
    while (*count > 0 && (patience == 0 || clock_seconds() - start < patience))
        thread_relax(start);
}

void lifetime_await_opening(void)
{
    await_zero(&opening, 0);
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
    await_zero(&working, 0);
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
        await_zero(&working, 0);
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
    await_zero(&opening, fork_patience_seconds);
}

static void in_forked_child(void)
{
    working = opening = 0;
    exiting_thread = 0;
    owner->forked();
}

static void register_fork_handlers(void)
{
    pthread_atfork(before_fork, NULL, in_forked_child);
}

/* A fork that is under way skips handlers that are registered meanwhile. These are the last of ours, so
 * before_fork holds no lock. */
void lifetime_watch(const struct lifetime_events *events)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    owner = events;
    pthread_once(&once, register_fork_handlers);
}
