#include "dispatch/route/route.h"

#include "devmem/process/loader_locks.h"
#include "devmem/process/threads.h"
#include "dispatch/report/log.h"
#include "dispatch/route/admission.h"
#include "dispatch/route/decision.h"
#include "perfdb/model/arithmetic.h"

enum { MOST_RETRIES = 2 };

_Thread_local bool inside_real_routine __attribute__((tls_model("initial-exec")));
_Thread_local const void *routed_lapack_matrix __attribute__((tls_model("initial-exec")));

static const struct platform *platform_of(const struct operation *operation)
{
    return operation->router->platform;
}

static double now(const struct operation *operation)
{
    return platform_of(operation)->clock_seconds();
}

/* While the engine holds the call, a trap must not take the caller out of it, so flags are raised later. */
void route_enter_real_routine(struct operation *operation)
{
    struct caller_state untrapped = caller_state_without_traps(operation->caller);
    caller_state_restore(operation->on_gpus ? &untrapped : &operation->caller);
}

void route_leave_real_routine(struct operation *operation)
{
    struct caller_state state = caller_state_save();
    if (operation->on_gpus)
        operation->raised |= caller_state_flags(&state);
    else
        operation->caller = state;
}

static bool may_stay_on_cpu(const struct operation *operation)
{
    return operation->residence == IN_HOST_MEMORY && !gate_waits_for_gpus(platform_of(operation)->settings());
}

/* Waits for the GPUs, and decides again if they are not those that the call was judged on. */
static const char *meet_gpus(struct operation *operation, const struct machine **machine)
{
    const struct platform *platform = platform_of(operation);
    const struct machine *judged = *machine;
    const char *reason = NULL;
    if (!(*machine = platform->started_machine(&reason)))
        return reason;
    if (*machine != judged && (reason = decision_take(operation, *machine)))
        return reason;
    unsigned open = platform->open_gpus();
    if (operation->kind->open_gpus)
        operation->kind->open_gpus(operation, *machine);
    return platform->open_gpus() != open ? decision_take(operation, *machine) : NULL;
}

static const char *run_on_gpus(struct operation *operation, const struct machine *machine)
{
    struct router *router = operation->router;
    const struct bid *bid = &operation->bid;
    /* Only the wait for the job can be left half done. */
    sigset_t mask = signals_hold(
        greater(bid->gpu_seconds + bid->setup_seconds + 1e-9 * (double)router->queued_nanoseconds, 1e-6));
    operation->untimed |= bid->setup_seconds > 0;
    operation->outcome.route = ROUTE_GPU;
    operation->outcome.reason = NULL;
    operation->on_gpus = true;
    operation->bid.signal_mask = &mask;
    router->queued_nanoseconds += operation->queued_nanoseconds;
    const char *refusal = operation->kind->run_on_gpus(operation, machine);
    router->queued_nanoseconds -= operation->queued_nanoseconds;
    operation->on_gpus = false;
    operation->bid.signal_mask = NULL;
    if (operation->forecast.setup)
        operation->forecast.setup->state = SETUP_DONE;
    if (refusal)
        operation->outcome.route = ROUTE_CPU;
    signals_release(&mask);
    return refusal;
}

/* One call's way through route(). */
struct passage {
    struct operation *operation;
    double offloaded_at; /* when the GPUs were given the call */
    double own_share;    /* of the time from then on, as opposed to waiting for others */
    bool offloaded, begun_on_cpu, computed;
    bool counted; /* among the router's callers */
    bool outer_inside_real_routine;
    const void *outer_lapack_matrix;
};

static bool wants_head_start(const struct operation *operation, const struct machine *machine)
{
    const struct bid *bid = &operation->bid;
    return operation->kind->head_start && (platform_of(operation)->engine_state() == ENGINE_STARTING
                                               ? bid->cpu_seconds > machine->host.cold_start / 2
                                               : start_pays(machine, bid->cpu_seconds - bid->gpu_seconds));
}

/* NULL if the call, or what is left of it, is better off on the GPUs as far as they are known. */
static const char *judge(struct operation *operation, const struct machine **machine)
{
    const struct platform *platform = platform_of(operation);
    const char *reason = NULL;
    *machine = operation->residence == IN_HOST_MEMORY ? platform->machine(&reason)
                                                      : platform->started_machine(&reason);
    return *machine ? decision_take(operation, *machine) : reason;
}

static bool finds_gpus_cold(const struct operation *operation)
{
    return may_stay_on_cpu(operation) && platform_of(operation)->engine_state() != ENGINE_READY;
}

static const char *give_head_start(struct passage *passage, const struct machine **machine)
{
    struct operation *operation = passage->operation;
    double start = now(operation);
    enum head_start done = operation->kind->head_start(operation, *machine);
    passage->begun_on_cpu = done != HEAD_START_NONE;
    if (done != HEAD_START_ALL)
        return judge(operation, machine);
    decision_learn(operation, (struct run_time){.seconds = now(operation) - start});
    passage->computed = true;
    return "the CPU finished before the GPU could start";
}

/* NULL if the GPUs have computed the call; else why not. */
static const char *try_gpus(struct passage *passage)
{
    struct operation *operation = passage->operation;
    const struct machine *machine = NULL;
    const char *reason = judge(operation, &machine);
    operation->outcome.predicted_cpu_seconds = operation->bid.cpu_seconds;
    if (!reason && finds_gpus_cold(operation) && wants_head_start(operation, machine))
        reason = give_head_start(passage, &machine);
    if (!reason && finds_gpus_cold(operation))
        reason = admit_start(operation, machine);
    if (!reason)
        reason = meet_gpus(operation, &machine);
    if (reason)
        return reason;
    double alone = operation->bid.gpu_seconds, ahead = 1e-9 * (double)operation->router->queued_nanoseconds;
    double added =
        operation->kind->queue_seconds ? operation->kind->queue_seconds(operation, machine) : alone;
    operation->queued_nanoseconds = nanoseconds(added);
    passage->own_share = ahead > 0 ? alone / (ahead + added) : 1;
    if (may_stay_on_cpu(operation) && (reason = admit_to_gpus(operation)))
        return reason;
    passage->offloaded = true;
    passage->offloaded_at = now(operation);
    reason = run_on_gpus(operation, machine);
    passage->computed = !reason;
    return reason;
}

void route_again(struct operation *rest)
{
    const char *reason = rest->outcome.reason ? rest->outcome.reason : "the GPU failed";
    while (++rest->retries <= MOST_RETRIES && loader_await_others())
        if (!(reason = try_gpus(&(struct passage){.operation = rest})))
            return;
    gate_abandon(rest->outcome.routine, reason);
}

static void run_on_cpu(struct passage *passage)
{
    struct operation *operation = passage->operation;
    double start = operation->learning ? now(operation) : 0;
    route_enter_real_routine(operation);
    operation->kind->run_on_cpu(operation);
    route_leave_real_routine(operation);
    double end = operation->learning ? now(operation) : 0;
    /* What a refused call took in all is what asking the GPUs costs. */
    if (passage->offloaded)
        decision_learn(operation, (struct run_time){true, operation->trial == TRIAL_OF_GPUS,
                                                    end - passage->offloaded_at, end - start});
    else
        decision_learn(operation,
                       (struct run_time){.trial = operation->trial == TRIAL_OF_CPU, .seconds = end - start});
}

static void compute(struct passage *passage)
{
    struct operation *operation = passage->operation;
    struct outcome *outcome = &operation->outcome;
    const char *screened = decision_screen(operation);
    if (operation->lapack_matrix)
        routed_lapack_matrix = operation->lapack_matrix;
    passage->counted = !screened && !passage->outer_lapack_matrix;
    if (passage->counted)
        operation->router->callers++;
    const char *reason = screened ? screened : try_gpus(passage);
    if (reason)
        outcome->reason = reason;
    if (passage->computed) {
        if (outcome->route != ROUTE_CPU && operation->learning)
            decision_learn(operation, (struct run_time){true, operation->trial == TRIAL_OF_GPUS,
                                                        .seconds = (now(operation) - passage->offloaded_at) *
                                                                   passage->own_share});
        if (outcome->route != ROUTE_CPU && passage->begun_on_cpu)
            outcome->route = ROUTE_HYBRID;
    } else if (!screened && operation->residence == IN_DEVICE_MEMORY) {
        route_again(operation);
        passage->computed = true;
    } else {
        run_on_cpu(passage);
    }
}

static void report(struct operation *operation, double seconds, double nested_seconds)
{
    struct outcome *outcome = &operation->outcome;
    outcome->seconds = seconds - nested_seconds;
    outcome->nested_seconds = nested_seconds;
    outcome->predicted_seconds =
        outcome->route == ROUTE_CPU ? outcome->predicted_cpu_seconds : operation->bid.gpu_seconds;
    if (!log_enabled(LOG_LEVEL_INFO)) {
        report_call(outcome, NULL);
        return;
    }
    char shape[128];
    sigset_t mask = signals_hold(0);
    operation->kind->describe(operation, shape, sizeof shape);
    report_call(outcome, shape);
    signals_release(&mask);
}

static void finish(void *context)
{
    struct passage *passage = context;
    struct operation *operation = passage->operation;
    if (passage->counted)
        operation->router->callers--;
    passage->counted = false;
    if (operation->kind->release)
        operation->kind->release(operation);
    inside_real_routine = passage->outer_inside_real_routine;
    routed_lapack_matrix = passage->outer_lapack_matrix;
    caller_state_restore(&operation->caller);
}

static void compute_and_report(void *context)
{
    struct passage *passage = context;
    struct operation *operation = passage->operation;
    inside_real_routine = !operation->lapack_matrix;
    gate_settings();
    bool reported = report_wanted() || log_enabled(LOG_LEVEL_INFO);
    double start = reported ? now(operation) : 0, nested_before = reported_seconds;
    compute(passage);
    if (reported)
        report(operation, now(operation) - start, reported_seconds - nested_before);
    finish(passage);
}

static void abandon_passage(void *context)
{
    const struct passage *passage = context;
    struct operation *operation = passage->operation;
    if (operation->on_gpus)
        operation->router->queued_nanoseconds -= operation->queued_nanoseconds;
    operation->caller.error_number = errno;
    finish(context);
}

bool route_with(struct router *router, struct operation *operation)
{
    struct passage passage = {operation, .outer_inside_real_routine = inside_real_routine,
                              .outer_lapack_matrix = routed_lapack_matrix};
    operation->router = router;
    operation->caller = caller_state_save();
    call_guarded(compute_and_report, abandon_passage, &passage);
    if (operation->raised)
        raise_exceptions(operation->raised);
    return passage.computed;
}

struct router *process_router(void)
{
    static const struct platform platform = {clock_seconds,        gate_settings, gate_machine,
                                             gate_started_machine, engine_state,  gate_start,
                                             gate_open_gpus};
    static struct router router = {.platform = &platform};
    return &router;
}

static void forget_callers(void)
{
    process_router()->callers = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_callers);
}

bool route(struct operation *operation)
{
    return route_with(process_router(), operation);
}
