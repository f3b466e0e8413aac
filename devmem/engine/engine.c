#include "devmem/engine/engine.h"

#include "devmem/engine/bring_up.h"
#include "devmem/process/last_thread.h"
#include "devmem/process/loader_locks.h"
#include "devmem/process/threads.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

static const double idle_release_seconds = 2;
/* Waking a sleeping core takes as long as a small offloaded call. */
static const double waking_seconds = 200e-6, short_job_seconds = 5e-3, eager_seconds = 20e-3;
static const double fork_patience_seconds = 5, loader_check_seconds = 0.1;

static struct engine engine;
static struct engine_options chosen;
static _Atomic int state;
static const char *_Atomic trouble;
static char start_trouble[CAUSE_BYTES];
static bell state_changed;
/* It is unavailable, but still serves calls whose operands the CPU cannot reach. */
static _Atomic bool retired;
static _Atomic int exiting_thread;

/* How many of our threads are inside the back end, in all and to open GPUs. */
static _Atomic int working, opening;

static struct {
    pthread_mutex_t turn;
    void (*job)(struct engine *, void *);
    void *context;
    double linger;
    bell posted, finished;
} mailbox = {.turn = PTHREAD_MUTEX_INITIALIZER};

enum engine_state engine_state(void)
{
    return (enum engine_state)state;
}

const char *engine_trouble(void)
{
    const char *cause = trouble;
    return cause ? cause : "the GPU is not started";
}

bool engine_failed_to_start(void)
{
    return trouble == start_trouble;
}

static void close_down(const char *cause)
{
    const char *none = NULL;
    atomic_compare_exchange_strong(&trouble, &none, cause);
    state = ENGINE_UNAVAILABLE;
    bell_ring(&state_changed);
}

void engine_give_up(const char *cause)
{
    close_down(cause);
    retired = false;
}

void engine_retire(const char *cause)
{
    if (state == ENGINE_READY)
        retired = true;
    close_down(cause);
}

bool engine_exits_elsewhere(void)
{
    return exiting_thread && exiting_thread != gettid();
}

static bool is_serving(void)
{
    return state == ENGINE_READY || retired;
}

static void await_zero(const _Atomic int *count, double patience)
{
    if (*count == 0 || on_library_thread || loader_is_blocked(LOADER_PATIENCE_SECONDS))
        return;
    double start = clock_seconds();
    while (*count > 0 && (patience == 0 || clock_seconds() - start < patience))
        thread_relax(start);
}

static void stop_for_exit(void (*stop)(const char *cause))
{
    exiting_thread = gettid();
    stop("the program is exiting");
    await_zero(&working, 0);
}

/* CUDA tears itself down in exit handlers, and must not be in use then. */
static void before_exit(void)
{
    stop_for_exit(engine_give_up);
}

static void before_main_thread_exits(void *unused)
{
    (void)unused;
    if (state != ENGINE_COLD)
        stop_for_exit(engine_retire);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *object);

/* Done at load: exit runs its thread's destructors before any handler, even those that cuBLAS
 * registers in mid-call, and the main thread may never call us. */
__attribute__((constructor)) static void watch_main_thread(void)
{
    if (gettid() != getpid())
        return;
    __cxa_thread_atexit_impl(before_main_thread_exits, NULL, &engine);
    last_thread_watch();
}

/* A child must not inherit a half-loaded library. */
static void before_fork(void)
{
    await_zero(&opening, fork_patience_seconds);
}

static void in_forked_child(void)
{
    working = opening = 0;
    exiting_thread = 0;
    if (state != ENGINE_COLD)
        engine_give_up("the process was forked after the GPU had been started");
}

static void register_fork_handlers(void)
{
    pthread_atfork(before_fork, NULL, in_forked_child);
}

/* At load, because a fork that is under way skips handlers that are registered meanwhile; and on first use,
 * which another library's constructor can bring earlier. Last of ours, so before_fork holds no lock. */
__attribute__((constructor)) static void guard_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handlers);
}

static void release_arenas(struct engine *self, void *released)
{
    for (int i = 0; i < self->gpu_count; i++)
        *(bool *)released |= gpu_release(&self->gpus[i]);
}

static void idle(void)
{
    bool released = false;
    working++;
    if (is_serving() && !exiting_thread)
        release_arenas(&engine, &released);
    working--;
    if (!exiting_thread)
        last_thread_check();
}

static void serve(void)
{
    double linger = 0;
    for (uint32_t seen = 0;; seen++) {
        for (; !bell_await(&mailbox.posted, seen, linger, idle_release_seconds); linger = 0)
            idle();
        linger = mailbox.linger;
        mailbox.job(&engine, mailbox.context);
        working--;
        bell_ring(&mailbox.finished);
    }
}

static void engine_main(void *unused)
{
    (void)unused;
    bool ready = bring_up_engine(&engine, &chosen, start_trouble);
    for (int i = 1; ready && chosen.open_all && i < engine.gpu_count; i++)
        bring_up_gpu(&engine, i);
    /* Registered after CUDA's handlers, so it runs before them. */
    atexit(before_exit);
    int starting = ENGINE_STARTING;
    ready = ready && atomic_compare_exchange_strong(&state, &starting, ENGINE_READY);
    if (!ready)
        engine_give_up(start_trouble);
    bell_ring(&state_changed);
    opening--;
    working--;
    if (ready)
        serve();
}

static bool start_opener(const char *name, void (*body)(void *))
{
    working++;
    opening++;
    if (state != ENGINE_UNAVAILABLE && thread_start(name, body, NULL))
        return true;
    opening--;
    working--;
    return false;
}

void engine_start(const struct engine_options *options)
{
    if (state != ENGINE_COLD)
        return;
    if (loader_list_is_stuck() && (!options->patient || loader_is_blocked(LOADER_PATIENCE_SECONDS)))
        return;
    /* Before the state changes, so that no child is left waiting for a thread that it does not have. */
    guard_forks();
    int cold = ENGINE_COLD;
    if (!atomic_compare_exchange_strong(&state, &cold, ENGINE_STARTING))
        return;
    chosen = *options;
    atexit(before_exit);

    if (!start_opener("ulms-engine", engine_main))
        engine_give_up("cannot start a thread");
}

struct engine *engine_await(void)
{
    for (;;) {
        uint32_t seen = state_changed;
        if (state != ENGINE_STARTING || loader_is_blocked(LOADER_PATIENCE_SECONDS))
            return is_serving() ? &engine : NULL;
        bell_await(&state_changed, seen, 0, loader_check_seconds);
    }
}

static _Atomic unsigned gpus_asked_for;

static void open_more(void *unused)
{
    (void)unused;
    static pthread_mutex_t one_opener = PTHREAD_MUTEX_INITIALIZER;
    static unsigned tried;
    pthread_mutex_lock(&one_opener);
    for (int i = 1; i < engine.gpu_count; i++) {
        if ((gpus_asked_for & ~tried & ~engine.open_gpus) >> i & 1) {
            tried |= 1U << i;
            bring_up_gpu(&engine, i);
        }
    }
    pthread_mutex_unlock(&one_opener);
    opening--;
    working--;
}

void engine_open(unsigned gpus)
{
    if (state == ENGINE_READY && (gpus & ~atomic_fetch_or(&gpus_asked_for, gpus)))
        start_opener("ulms-open", open_more);
}

void engine_await_opening(void)
{
    await_zero(&opening, 0);
}

static bool take_turn(void (*job)(struct engine *, void *), void (*meanwhile)(void *), void *context,
                      struct pace pace)
{
    pthread_mutex_lock(&mailbox.turn);
    working++;
    bool accepted = is_serving();
    if (accepted) {
        uint32_t seen = mailbox.finished;
        mailbox.job = job;
        mailbox.context = context;
        mailbox.linger = pace.eager ? eager_seconds : LINGER_SECONDS;
        bell_ring(&mailbox.posted);
        if (meanwhile)
            meanwhile(context);
        bool short_job = pace.seconds < (pace.eager ? eager_seconds : short_job_seconds);
        bell_await(&mailbox.finished, seen, short_job ? 2 * pace.seconds + waking_seconds : 0, 0);
    } else {
        working--;
    }
    pthread_mutex_unlock(&mailbox.turn);
    return accepted;
}

bool engine_run_paced(void (*job)(struct engine *, void *), void (*meanwhile)(void *), void *context,
                      struct pace pace)
{
    if (!is_serving() || loader_is_blocked(pace.patience > 0 ? pace.patience : LOADER_PATIENCE_SECONDS))
        return false;
    /* The job uses this thread's stack, which cancellation would pull away. */
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool accepted = take_turn(job, meanwhile, context, pace);
    pthread_setcancelstate(cancel_state, NULL);
    return accepted;
}

bool engine_run(void (*job)(struct engine *, void *), void (*meanwhile)(void *), void *context)
{
    return !on_library_thread && engine_run_paced(job, meanwhile, context, (struct pace){0});
}

const void *engine_extension(const char *symbol)
{
    return dlsym(engine.module, symbol);
}

bool engine_release_memory(void)
{
    bool released = false;
    engine_run(release_arenas, NULL, &released);
    return released;
}
