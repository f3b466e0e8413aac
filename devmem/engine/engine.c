#include "devmem/engine/engine.h"

#include "devmem/copy/staging.h"
#include "devmem/engine/bring_up.h"
#include "devmem/engine/lease.h"
#include "devmem/process/exits.h"
#include "devmem/process/last_thread.h"
#include "devmem/process/lifetime.h"
#include "devmem/process/loader_locks.h"
#include "devmem/process/memory_use.h"
#include "devmem/process/thread_id.h"
#include "devmem/process/threads.h"

#include <dlfcn.h>
#include <unistd.h>

static const double idle_release_seconds = 2;
/* While other jobs keep the engine busy. */
static const double unused_lease_seconds = 10;
/* Waking a sleeping core takes as long as a small offloaded call. */
static const double waking_seconds = 200e-6, short_job_seconds = 5e-3, eager_seconds = 20e-3;
static const double loader_check_seconds = 0.1;

static struct engine engine;
static struct engine_options chosen;
static _Atomic int state;
static const char *_Atomic trouble;
static char start_trouble[CAUSE_BYTES];
static bell state_changed;
/* It is unavailable, but still serves calls whose operands the CPU cannot reach. */
static _Atomic bool retired;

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
    int exiting_thread = lifetime_exiting_thread();
    return exiting_thread && exiting_thread != thread_id();
}

static bool is_serving(void)
{
    return state == ENGINE_READY || retired;
}

static bool is_wanted(void)
{
    return state != ENGINE_UNAVAILABLE;
}

static bool retire_for_exit(void)
{
    if (state == ENGINE_COLD)
        return false;
    engine_retire("the program is exiting");
    return true;
}

static void give_up_for_exit(void)
{
    engine_give_up("the program is exiting");
}

static void give_up_in_child(void)
{
    if (state != ENGINE_COLD)
        engine_give_up("the process was forked after the GPU had been started");
}

static const struct lifetime_events events = {retire_for_exit, give_up_for_exit, give_up_in_child};

__attribute__((constructor)) static void watch_process(void)
{
    lifetime_watch(&events);
    lifetime_watch_main_thread();
}

static void release_memory(struct engine *self, void *released)
{
    for (int i = 0; i < self->gpu_count; i++) {
        *(bool *)released |= gpu_release(&self->gpus[i]);
        *(bool *)released |= leases_expire(&self->gpus[i], 0);
    }
}

static void idle(void)
{
    bool released = false;
    activity_begin(ACTIVITY_WORKING);
    if (is_serving() && !lifetime_exiting_thread())
        release_memory(&engine, &released);
    activity_end(ACTIVITY_WORKING);
    if (!lifetime_exiting_thread())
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
        for (int i = 0; i < engine.gpu_count; i++)
            leases_expire(&engine.gpus[i], unused_lease_seconds);
        activity_end(ACTIVITY_WORKING);
        bell_ring(&mailbox.finished);
    }
}

/* NVIDIA's driver does not count its pins. If another does, the staging pool shows; any other growth is taken
 * for the program's. */
static size_t pins_of_start(size_t before)
{
    size_t growth = pinned_bytes() - before, pool = staging_bytes(engine.threads);
    return growth >= pool && growth < 2 * pool ? growth : 0;
}

static void engine_main(void *unused)
{
    (void)unused;
    size_t pins_before = pinned_bytes();
    bool ready = bring_up_engine(&engine, &chosen, is_wanted, start_trouble);
    for (int i = 1; ready && chosen.open_all && is_wanted() && i < engine.gpu_count; i++)
        bring_up_gpu(&engine, i);
    engine.counted_pins = pins_of_start(pins_before);
    /* Again, now that CUDA has registered its own. */
    lifetime_precede_exit_handlers();
    int starting = ENGINE_STARTING;
    ready = ready && atomic_compare_exchange_strong(&state, &starting, ENGINE_READY);
    if (!ready)
        engine_give_up(start_trouble);
    bell_ring(&state_changed);
    activity_end(ACTIVITY_OPENING);
    if (ready)
        serve();
}

static bool start_opener(const char *name, void (*body)(void *))
{
    activity_begin(ACTIVITY_OPENING);
    if (is_wanted() && thread_start(name, body, NULL))
        return true;
    activity_end(ACTIVITY_OPENING);
    return false;
}

static void start_engine_thread(const struct engine_options *options)
{
    chosen = *options;
    lifetime_precede_exit_handlers();
    if (!bring_up_has_room(start_trouble))
        engine_give_up(start_trouble);
    else if (!start_opener("ulms-engine", engine_main))
        engine_give_up("cannot start a thread");
}

void engine_start(const struct engine_options *options)
{
    if (state != ENGINE_COLD)
        return;
    if (loader_list_is_stuck() && (!options->patient || loader_is_blocked(LOADER_PATIENCE_SECONDS)))
        return;
    /* Before the state changes, so that no child is left waiting for a thread that it does not have. */
    lifetime_watch(&events);
    activity_begin(ACTIVITY_OPENING);
    int cold = ENGINE_COLD;
    if (atomic_compare_exchange_strong(&state, &cold, ENGINE_STARTING))
        start_engine_thread(options);
    activity_end(ACTIVITY_OPENING);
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
    for (int i = 1; is_wanted() && i < engine.gpu_count; i++) {
        if ((gpus_asked_for & ~tried & ~engine.open_gpus) >> i & 1) {
            tried |= 1U << i;
            bring_up_gpu(&engine, i);
        }
    }
    pthread_mutex_unlock(&one_opener);
    activity_end(ACTIVITY_OPENING);
}

void engine_open(unsigned gpus)
{
    if (state == ENGINE_READY && (gpus & ~atomic_fetch_or(&gpus_asked_for, gpus)))
        start_opener("ulms-open", open_more);
}

void engine_await_opening(void)
{
    lifetime_await_opening();
}

/* Where ranks fill the node and poll, the caller and the engine take turns on one core. */
static bool has_core_to_spare(struct pace pace)
{
    return !pace.crowded && (chosen.local_ranks <= 1 || engine.threads > 1);
}

/* A caller's hold on the engine. */
struct turn {
    void (*meanwhile)(void *);
    void *context;
    struct pace pace;
    uint32_t jobs_before;
    int cancel_state;
};

static void await_job(void *context)
{
    const struct turn *turn = context;
    struct pace pace = turn->pace;
    sigset_t held;
    if (pace.signal_mask)
        pthread_sigmask(SIG_SETMASK, pace.signal_mask, &held);
    if (turn->meanwhile)
        turn->meanwhile(turn->context);
    bool short_job =
        has_core_to_spare(pace) && pace.seconds < (pace.eager ? eager_seconds : short_job_seconds);
    bell_await(&mailbox.finished, turn->jobs_before, short_job ? 2 * pace.seconds + waking_seconds : 0, 0);
    if (pace.signal_mask)
        pthread_sigmask(SIG_SETMASK, &held, NULL);
}

static void end_turn(const struct turn *turn)
{
    pthread_mutex_unlock(&mailbox.turn);
    pthread_setcancelstate(turn->cancel_state, NULL);
}

static void finish_abandoned_job(void *context)
{
    const struct turn *turn = context;
    bell_await(&mailbox.finished, turn->jobs_before, 0, 0);
    end_turn(turn);
}

bool engine_run_paced(void (*job)(struct engine *, void *), void (*meanwhile)(void *), void *context,
                      struct pace pace)
{
    if (!is_serving() || loader_is_blocked(pace.patience > 0 ? pace.patience : LOADER_PATIENCE_SECONDS))
        return false;
    /* The job uses this thread's stack, which neither cancellation nor a longjmp may pull away. */
    struct turn turn = {meanwhile, context, .pace = pace};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &turn.cancel_state);
    pthread_mutex_lock(&mailbox.turn);
    activity_begin(ACTIVITY_WORKING);
    /* Exit has waited only for the job in hand, and CUDA's handlers may be running by now. */
    bool accepted = is_serving() && (pace.eager || !engine_exits_elsewhere());
    if (accepted) {
        turn.jobs_before = mailbox.finished;
        mailbox.job = job;
        mailbox.context = context;
        mailbox.linger = !has_core_to_spare(pace) ? 0 : pace.eager ? eager_seconds : LINGER_SECONDS;
        bell_ring(&mailbox.posted);
        call_guarded(await_job, finish_abandoned_job, &turn);
    } else {
        activity_end(ACTIVITY_WORKING);
    }
    end_turn(&turn);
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
    engine_run(release_memory, NULL, &released);
    return released;
}
