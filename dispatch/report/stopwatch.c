#include "dispatch/report/stopwatch.h"

#include "devmem/process/exits.h"
#include "devmem/process/threads.h"

_Thread_local bool inside_timed_call __attribute__((tls_model("initial-exec")));

/* By all the calls that this thread has timed. */
static _Thread_local struct spending spent __attribute__((tls_model("initial-exec")));

struct stopwatch stopwatch_start(void)
{
    struct stopwatch watch = {true, inside_timed_call, clock_seconds(), spent};
    inside_timed_call = true;
    return watch;
}

void stopwatch_stop(struct stopwatch *watch, struct outcome *outcome)
{
    outcome->inner = watch->inner;
    outcome->nested = spending_plus(spent, -1, watch->before);
    outcome->seconds = clock_seconds() - watch->began - spending_seconds(outcome->nested);
    spent = spending_plus(spent, 1, own_spending(outcome));
    stopwatch_abandon(watch);
}

void stopwatch_abandon(struct stopwatch *watch)
{
    if (watch->running)
        inside_timed_call = watch->inner;
    watch->running = false;
}

struct real_call {
    void (*real)(void *), (*undo)(void *), *context;
    struct outcome *outcome;
    struct caller_state *state;
    struct stopwatch watch;
};

static void run(void *context)
{
    struct real_call *call = context;
    call->watch = stopwatch_start();
    caller_state_restore(call->state);
    call->real(call->context);
    *call->state = caller_state_save();
    stopwatch_stop(&call->watch, call->outcome);
}

static void abandon(void *context)
{
    struct real_call *call = context;
    stopwatch_abandon(&call->watch);
    if (call->undo)
        call->undo(call->context);
}

void time_real_routine(struct outcome *outcome, struct caller_state *state, void (*real)(void *),
                       void (*undo)(void *), void *context)
{
    call_guarded(run, abandon, &(struct real_call){real, undo, context, outcome, .state = state});
}
