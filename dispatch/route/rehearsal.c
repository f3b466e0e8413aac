#include "dispatch/route/rehearsal.h"

#include "devmem/process/exits.h"
#include "devmem/process/signals.h"
#include "devmem/process/tables.h"
#include "devmem/process/thread_id.h"
#include "dispatch/route/admission.h"
#include "dispatch/route/decision.h"
#include "perfdb/model/arithmetic.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Each thread has a clock of its own, which is set by the process's when the program makes a call. */
static _Thread_local struct {
    struct act *act; /* the innermost */
    struct saver saver;
    double behind, counted; /* the real clock; and how much of that is in the savings */
} thread __attribute__((tls_model("initial-exec")));

static struct rehearsal *current(void)
{
    return thread.act->rehearsal;
}

static double now(void)
{
    return current()->real->clock_seconds() - thread.behind;
}

static void move_clock_to(double time)
{
    thread.behind += now() - time;
}

static const struct settings *settings(void)
{
    return current()->real->settings();
}

static void start_at(struct rehearsal *self, double time, double ready_at)
{
    if (self->started)
        return;
    self->started = true;
    self->start_began = time;
    self->ready_at = ready_at;
}

/* The engine does one thing after another. */
static double idle_at(const struct rehearsal *self)
{
    double time = self->ready_at;
    for (const struct loading *at = self->loading; at < self->loading + MOST_LOADING; at++)
        time = at->setup ? greater(time, at->done_at) : time;
    return time;
}

static void load_at(struct rehearsal *self, double time, const struct preparation *preparation)
{
    struct setup *setup = preparation->setup;
    for (struct loading *at = self->loading; setup && at < self->loading + MOST_LOADING; at++)
        if (!at->setup && setup->state == SETUP_NEEDED) {
            *at = (struct loading){setup, preparation->seconds,
                                   greater(time, idle_at(self)) + preparation->seconds};
            setup->state = SETUP_LOADING;
            self->router.loading_nanoseconds += nanoseconds(at->seconds);
        }
}

/* Takes the lock, and does what threads in the background would have done by now. */
static struct rehearsal *lock_and_catch_up(void)
{
    struct rehearsal *self = current();
    double time = now();
    tables_lock();
    if (self->alarm.set && time >= self->alarm.at) {
        start_at(self, self->alarm.at, self->alarm.ready_at);
        load_at(self, self->alarm.at, &self->alarm.preparation);
        self->alarm.set = false;
    }
    for (struct loading *at = self->loading; at < self->loading + MOST_LOADING; at++)
        if (at->setup && time >= at->done_at) {
            at->setup->state = SETUP_DONE;
            at->setup = NULL;
            self->router.loading_nanoseconds -= nanoseconds(at->seconds);
        }
    return self;
}

static enum engine_state state(void)
{
    const struct rehearsal *self = lock_and_catch_up();
    enum engine_state state = !self->started           ? ENGINE_COLD
                              : now() < self->ready_at ? ENGINE_STARTING
                                                       : ENGINE_READY;
    tables_unlock();
    return state;
}

/* Admission has said when a start will be over, with the other ranks' starts reckoned in. */
static void prepare(const struct preparation *preparation)
{
    struct rehearsal *self = lock_and_catch_up();
    double time = now() + preparation->delay, ready_at = 1e-9 * (double)self->router.started_at;
    if (preparation->delay > 0) {
        self->alarm = (struct alarm){true, time, ready_at, *preparation};
    } else {
        start_at(self, time, ready_at);
        load_at(self, time, preparation);
    }
    tables_unlock();
}

static void call_off(void)
{
    lock_and_catch_up()->alarm.set = false;
    tables_unlock();
}

static const struct machine *model(bool started, const char **reason)
{
    const struct machine *machine = current()->real->predicted_machine(started);
    *reason = thread.act->offloaded           ? "it is a step of a call that the card would take"
              : current()->forked             ? "the process was forked after the card's start"
              : machine && machine->gpu_count ? NULL
                                              : "the card of ULMS_PREDICT cannot be modelled";
    return *reason ? NULL : machine;
}

static const struct machine *await_machine(const char **reason)
{
    const struct machine *machine = model(true, reason);
    if (!machine)
        return NULL;
    struct rehearsal *self = lock_and_catch_up();
    start_at(self, now(), now() + machine->host.cold_start);
    double ready_at = self->ready_at;
    tables_unlock();
    if (now() < ready_at) {
        thread.act->waited += ready_at - now();
        move_clock_to(ready_at);
    }
    return machine;
}

static const struct machine *machine_so_far(const char **reason)
{
    return settings()->reproducible ? await_machine(reason) : model(state() == ENGINE_READY, reason);
}

static unsigned first_gpu(void)
{
    return 1;
}

static struct rehearsal *rehearsal_of(struct router *real)
{
    static const struct platform platform = {now,   settings, machine_so_far, await_machine,
                                             state, prepare,  call_off,       .open_gpus = first_gpu};
    if (real->rehearsal)
        return real->rehearsal;
    sigset_t mask = signals_hold(0);
    struct rehearsal *made = calloc(1, sizeof *made);
    if (made) {
        made->router.platform = &platform;
        made->real = real->platform;
    }
    if (!atomic_compare_exchange_strong(&real->rehearsal, &(struct rehearsal *){NULL}, made))
        free(made);
    signals_release(&mask);
    return real->rehearsal;
}

struct router *rehearsal_enter(struct router *real, struct act *act)
{
    struct rehearsal *self = rehearsal_of(real);
    if (!self)
        return NULL;
    if (!thread.saver.id)
        savings_join(&self->savings, &thread.saver, thread_id());
    if (!thread.act)
        thread.behind = thread.counted = 1e-9 * (double)self->savings.total;
    *act = (struct act){self, thread.act, .offloaded = thread.act && thread.act->offloaded};
    thread.act = act;
    act->began = now();
    return &self->router;
}

/* For how long the card would keep the call before it began on it. */
static double wait_for_setups(struct operation *operation)
{
    struct rehearsal *self = lock_and_catch_up();
    struct setup *setup = operation->prediction.setup;
    double wait = greater(idle_at(self) - now(), 0);
    if (setup && setup->state == SETUP_NEEDED) {
        wait += operation->terms.setup_seconds;
        setup->state = SETUP_DONE;
    }
    tables_unlock();
    return wait;
}

/* A product that is planned to take clearly less than its kernels would has left the rest to the CPU. */
static double cpu_share_of(const struct operation *operation)
{
    const double least_share = 0.05;
    const struct prediction *prediction = &operation->prediction;
    double share =
        operation->kind->head_start ? 1 - prediction->gpu_seconds / prediction->card.kernel_seconds : 0;
    return share > least_share ? share : 0;
}

const char *rehearse_offload(struct operation *operation, const struct machine *machine)
{
    struct routing *routing = operation->routing;
    struct act *act = &routing->act;
    struct router *router = routing->router;
    double start = now(), own = operation->prediction.gpu_seconds;
    double ready = start + wait_for_setups(operation) + reuse_rehearse(operation, machine);
    act->queued_nanoseconds = routing->queued_nanoseconds;
    int64_t ahead = atomic_fetch_add(&router->queued_nanoseconds, act->queued_nanoseconds);
    int64_t submitted =
        atomic_fetch_add(&current()->submitted, act->queued_nanoseconds) + act->queued_nanoseconds;
    act->offloaded = routing->computed = true;
    operation->rehearsed_seconds = ready + own - act->began;
    operation->outcome.reason = "ULMS_PREDICT is set; the card would take it";

    route_enter_real_routine(operation);
    operation->kind->run_on_cpu(operation);
    route_leave_real_routine(operation);

    own = greater(own, cpu_share_of(operation) * (now() - start));
    /* A team of threads is done when its last call is, so those that came later count as well. */
    double queue = 1e-9 * greater((double)ahead, (double)(current()->submitted - submitted));
    /* The card finds no error by itself: it refuses the call, and the real routine has it after all. */
    double fallback = operation->failed ? now() - start : 0;
    move_clock_to(ready + queue + own + fallback);
    decision_learn(operation,
                   (struct run_time){true, .seconds = own + fallback, .fallback_seconds = fallback});
    act->on_card = !operation->failed;
    return operation->outcome.reason;
}

/* A start and a threaded call on the CPU halve each other's speed. Between them they lose the time that they
 * would have had in common. */
static double hindrance_of(struct rehearsal *self, const struct act *act, const struct machine *machine)
{
    double from = greater(greater(act->began + act->waited, self->start_began), self->hindered_until),
           to = lesser(now(), self->ready_at);
    if (!self->started || act->offloaded || to <= from || !machine || machine->host.cores == 1)
        return 0;
    self->hindered_until = to;
    self->hindrance += to - from;
    return to - from;
}

void rehearsal_leave(struct act *act)
{
    if (!act->rehearsal)
        return;
    const struct machine *machine = current()->real->predicted_machine(false);
    struct rehearsal *self = lock_and_catch_up();
    struct predicted_change change = {-nanoseconds(hindrance_of(self, act, machine)),
                                      self->started && !self->start_reported, act->on_card,
                                      act->on_card ? nanoseconds(now() - act->began) : 0,
                                      self->started ? nanoseconds(greater(idle_at(self) - now(), 0)) : 0};
    self->start_reported = self->started;
    tables_unlock();
    self->router.queued_nanoseconds -= act->queued_nanoseconds;
    change.saved_time +=
        savings_add(&self->savings, &thread.saver, nanoseconds(thread.behind - thread.counted));
    thread.counted = thread.behind;
    thread.act = act->outer;
    act->rehearsal = NULL;
    report_prediction(&change);
}

struct followed_call {
    struct act act;
    void (*real)(void *), *context;
};

static void run_followed(void *context)
{
    const struct followed_call *call = context;
    call->real(call->context);
}

static void abandon_followed(void *context)
{
    rehearsal_leave(&((struct followed_call *)context)->act);
}

void rehearse_following(double seconds, void (*real)(void *), void *context)
{
    struct followed_call call = {.real = real, .context = context};
    if (seconds == 0 || !settings_get()->predict || !rehearsal_enter(process_router(), &call.act)) {
        real(context);
        return;
    }
    call.act.offloaded = true;
    call_guarded(run_followed, abandon_followed, &call);
    move_clock_to(call.act.began + seconds);
    rehearsal_leave(&call.act);
}

void rehearsal_resume_in_child(struct rehearsal *rehearsal)
{
    if (!rehearsal)
        return;
    rehearsal->forked = rehearsal->started;
    rehearsal->router.callers = 0;
}
