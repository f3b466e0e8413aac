#include "dispatch/route/route.h"

#include "devmem/host/strided_copy.h"
#include "devmem/process/exits.h"
#include "devmem/process/forks.h"
#include "devmem/process/loader_locks.h"
#include "devmem/process/signals.h"
#include "devmem/process/threads.h"
#include "dispatch/report/log.h"
#include "dispatch/route/admission.h"
#include "dispatch/route/decision.h"
#include "perfdb/model/arithmetic.h"

enum { MOST_RETRIES = 2 };
/* A longer job outlasts the spinning, and would keep the threads from other calls for too long. */
static const double longest_loan_seconds = 0.15;
/* One thread copies less than this sooner than a busy host's threads all come together. */
static const double least_loan_bytes = 2e6;

_Thread_local bool inside_real_routine __attribute__((tls_model("initial-exec")));
_Thread_local const void *routed_lapack_matrix __attribute__((tls_model("initial-exec")));

static double now(const struct operation *operation)
{
    return operation->platform->clock_seconds();
}

static bool is_on_gpus(const struct operation *operation)
{
    return operation->terms.signal_mask;
}

/* While the engine holds the call, a trap must not take the caller out of it, so flags are raised later. */
void route_enter_real_routine(struct operation *operation)
{
    struct caller_state untrapped = caller_state_without_traps(operation->routing->caller);
    inside_real_routine |= is_on_gpus(operation);
    caller_state_restore(is_on_gpus(operation) ? &untrapped : &operation->routing->caller);
}

void route_leave_real_routine(struct operation *operation)
{
    struct caller_state state = caller_state_save();
    inside_real_routine = !operation->lapack_matrix;
    if (is_on_gpus(operation))
        operation->raised |= caller_state_flags(&state);
    else
        operation->routing->caller = state;
}

static bool may_stay_on_cpu(const struct operation *operation)
{
    return operation->residence == IN_HOST_MEMORY && !calls_wait_for_gpus(operation->platform->settings());
}

/* Waits for the GPUs, and decides again if they are not those that the call was judged on. */
static const char *meet_gpus(struct operation *operation, const struct machine **machine)
{
    const struct platform *platform = operation->platform;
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

/* Other callers may need the library's threads. */
static bool may_borrow(const struct operation *operation)
{
    return operation->threads.find && operation->residence == IN_HOST_MEMORY &&
           operation->routing->router->callers <= 1 && operation->platform->settings()->host_tuning;
}

static bool loan_pays(const struct operation *operation)
{
    const struct card_work *card = &operation->prediction.card;
    const struct reusable *inputs = operation->reuse.inputs;
    bool copies_much =
        card->bytes_up + card->bytes_down >= least_loan_bytes || inputs[0].due || inputs[1].due;
    /* Borrowed threads spin anew afterwards, which would slow the copies with which the program follows up.
     */
    return copies_much && operation->terms.gpu_seconds < longest_loan_seconds && !strided_copies_are_recent();
}

static void meet_threads(const struct operation *operation)
{
    if (!may_borrow(operation))
        return;
    sigset_t mask = signals_hold(0);
    struct blas_threads threads = operation->threads.find(operation->threads.library);
    loan_meet(&threads);
    signals_release(&mask);
}

static void leave_queue(struct operation *operation)
{
    if (is_on_gpus(operation))
        operation->routing->router->queued_nanoseconds -= operation->routing->queued_nanoseconds;
    operation->terms.signal_mask = NULL;
}

/* A refusal that is no fault of the GPUs'. */
static const char lost_copy[] = "an input's copy on the GPU was lost";

static const char *run_on_gpus(struct operation *operation, const struct machine *machine)
{
    struct job_terms *terms = &operation->terms;
    double start = now(operation), ahead = 1e-9 * (double)operation->routing->router->queued_nanoseconds;
    /* Only the wait for the job can be left half done. */
    sigset_t mask = signals_hold(greater(terms->gpu_seconds + terms->setup_seconds + ahead, 1e-6));
    operation->outcome.route = ROUTE_GPU;
    operation->outcome.reason = NULL;
    terms->signal_mask = &mask;
    terms->borrows = may_borrow(operation) && loan_pays(operation);
    operation->routing->router->queued_nanoseconds += operation->routing->queued_nanoseconds;
    const char *refusal = operation->kind->run_on_gpus(operation, machine);
    leave_queue(operation);
    struct setup *setup = operation->prediction.setup;
    if (setup && operation->outcome.gpus)
        setup->state = SETUP_DONE;
    operation->routing->untimed = setup && terms->setup_seconds > 0 && setup->state == SETUP_DONE;
    double seconds = now(operation) - start;
    if (reuse_conclude(operation, machine, !refusal))
        refusal = lost_copy;
    if (!refusal)
        tune_host(operation->operands);
    signals_release(&mask);
    operation->routing->computed = !refusal;
    if (refusal) {
        operation->outcome.route = ROUTE_CPU;
        operation->routing->refused_seconds = refusal == lost_copy ? 0 : seconds;
    } else if (operation->routing->learning) {
        /* Admission adds the wait for others, so it must not be learned too. */
        double own_share =
            ahead > 0 ? terms->gpu_seconds / (ahead + 1e-9 * (double)operation->routing->queued_nanoseconds)
                      : 1;
        decision_learn(operation, (struct run_time){true, .seconds = seconds * own_share});
    }
    return refusal;
}

/* NULL if the call, or what is left of it, is better off on the GPUs as far as they are known. */
static const char *judge(struct operation *operation, const struct machine **machine)
{
    const struct platform *platform = operation->platform;
    const char *reason = NULL;
    *machine = operation->residence == IN_HOST_MEMORY ? platform->machine(&reason)
                                                      : platform->started_machine(&reason);
    if (!*machine || (reason = reuse_consider(operation, *machine)))
        return reason;
    return decision_take(operation, *machine);
}

static bool finds_gpus_cold(const struct operation *operation)
{
    return may_stay_on_cpu(operation) && operation->platform->engine_state() != ENGINE_READY;
}

/* NULL if the GPUs have computed the call; else why not. */
static const char *try_gpus(struct operation *operation)
{
    const struct operation_kind *kind = operation->kind;
    const struct machine *machine = NULL;
    const char *reason = judge(operation, &machine);
    operation->outcome.predicted_cpu_seconds = operation->terms.cpu_seconds;
    if (machine && !operation->prediction.obstacle && finds_gpus_cold(operation) &&
        (!reason || operation->routing->learning))
        operation->routing->cold_machine = machine;
    enum head_start begun = HEAD_START_NONE;
    if (!reason && finds_gpus_cold(operation) && kind->head_start && !reuse_has_copies(&operation->reuse) &&
        start_rests_on_a_guess(operation, machine)) {
        double start = now(operation);
        if ((begun = kind->head_start(operation, machine)) == HEAD_START_ALL) {
            decision_learn(operation, (struct run_time){.seconds = now(operation) - start});
            operation->routing->awaits_start = true;
            note_missed_gain(operation, machine, now(operation) - start);
            operation->routing->computed = true;
            return start_unpaid;
        }
        if (begun == HEAD_START_PART)
            reason = judge(operation, &machine);
    }
    if (!reason && finds_gpus_cold(operation))
        reason = admit_start(operation, machine);
    if (!reason || operation->platform->engine_state() == ENGINE_STARTING)
        meet_threads(operation);
    if (reason || (reason = meet_gpus(operation, &machine)))
        return reason;
    operation->routing->queued_nanoseconds = nanoseconds(
        kind->queue_seconds ? kind->queue_seconds(operation, machine) : operation->terms.gpu_seconds);
    if (may_stay_on_cpu(operation))
        reason = admit_to_gpus(operation);
    if (!reason)
        reason = run_on_gpus(operation, machine);
    if (!reason && begun == HEAD_START_PART)
        operation->outcome.route = ROUTE_HYBRID;
    return reason;
}

void route_again(struct operation *rest)
{
    const char *reason = rest->outcome.reason ? rest->outcome.reason : "the GPU failed";
    struct routing *whole = rest->routing, routing = *whole;
    rest->routing = &routing;
    bool computed = false;
    while (!computed && ++routing.retries <= MOST_RETRIES && loader_await_others())
        computed = !(reason = try_gpus(rest));
    rest->routing = whole;
    if (!computed)
        abort_uncomputed(rest->outcome.routine, reason);
}

static void run_on_cpu(struct operation *operation)
{
    double start = operation->routing->learning ? now(operation) : 0,
           refused = operation->routing->refused_seconds;
    operation->routing->evidence_before = operation->routing->router->evidence;
    route_enter_real_routine(operation);
    operation->kind->run_on_cpu(operation);
    route_leave_real_routine(operation);
    double seconds = operation->routing->learning ? now(operation) - start : 0;
    /* What a refused call took in all is what asking the GPUs costs. */
    decision_learn(operation, (struct run_time){refused > 0, .seconds = refused + seconds,
                                                .fallback_seconds = refused > 0 ? seconds : 0});
    if (operation->routing->cold_machine && !operation->failed)
        note_missed_gain(operation, operation->routing->cold_machine,
                         operation->routing->learning ? seconds : operation->terms.cpu_seconds);
}

static void compute(struct operation *operation)
{
    const char *screened = decision_screen(operation);
    if (operation->lapack_matrix)
        routed_lapack_matrix = operation->lapack_matrix;
    inside_real_routine |= operation->skipped;
    operation->routing->counted = !screened && !operation->routing->outer_lapack_matrix;
    if (operation->routing->counted)
        operation->routing->router->callers++;
    const char *reason = screened ? screened : try_gpus(operation);
    if (reason == lost_copy) {
        operation->routing->learning = false;
        reason = try_gpus(operation);
    }
    reuse_note_missed_gain(operation);
    if (reason)
        operation->outcome.reason = reason;
    if (!operation->routing->computed && !screened && operation->residence == IN_DEVICE_MEMORY)
        route_again(operation);
    else if (!operation->routing->computed)
        run_on_cpu(operation);
}

static void report(struct operation *operation, double seconds, double nested_seconds)
{
    struct outcome *outcome = &operation->outcome;
    outcome->seconds = seconds - nested_seconds;
    outcome->nested_seconds = nested_seconds;
    outcome->predicted_seconds =
        outcome->route == ROUTE_CPU ? outcome->predicted_cpu_seconds : operation->terms.gpu_seconds;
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

static void finish(struct operation *operation)
{
    leave_queue(operation);
    call_off_alarm(operation);
    if (operation->routing->counted)
        operation->routing->router->callers--;
    operation->routing->counted = false;
    if (operation->kind->release)
        operation->kind->release(operation);
    inside_real_routine = operation->routing->outer_inside_real_routine;
    routed_lapack_matrix = operation->routing->outer_lapack_matrix;
    caller_state_restore(&operation->routing->caller);
}

static void compute_and_report(void *context)
{
    struct operation *operation = context;
    inside_real_routine = !operation->lapack_matrix;
    settings_in_force();
    bool reported = calls_are_reported();
    double start = reported ? now(operation) : 0, nested_before = reported_seconds;
    compute(operation);
    if (reported)
        report(operation, now(operation) - start, reported_seconds - nested_before);
    finish(operation);
}

static void abandon(void *context)
{
    struct operation *operation = context;
    operation->routing->caller.error_number = errno;
    finish(operation);
}

bool route_with(struct router *router, struct operation *operation)
{
    struct routing routing = {router, caller_state_save(), .outer_inside_real_routine = inside_real_routine,
                              .outer_lapack_matrix = routed_lapack_matrix};
    operation->routing = &routing;
    operation->platform = router->platform;
    call_guarded(compute_and_report, abandon, operation);
    operation->routing = NULL;
    if (operation->raised)
        raise_exceptions(operation->raised);
    return routing.computed;
}

struct router *process_router(void)
{
    static const struct platform platform = {clock_seconds,         settings_in_force, known_machine,
                                             started_machine,       engine_state,      prepare_in_background,
                                             call_off_preparations, open_gpu_mask};
    static struct router router = {.platform = &platform};
    return &router;
}

static void forget_callers(void)
{
    process_router()->callers = 0;
}

AROUND_FORK(FORK_ROUTER, .in_child = forget_callers)

bool route(struct operation *operation)
{
    return route_with(process_router(), operation);
}
