/* The GPU starts with the call that brings the gains, missed or at hand, up to the price of a start. Beside
 * `always` the program then loses less than that price, and beside `never` no more than the start itself. */
#include "dispatch/route/admission.h"

#include "devmem/process/signals.h"
#include "perfdb/model/arithmetic.h"

/* The driver starts and ends a node's processes nearly one by one, and on cores that the ranks need. This is
 * what each further one adds, in starts. */
static const double further_rank_share = 0.8;
/* One call proves nothing about the next, so unless it pays for a start alone it counts for this much. */
static const double most_evidence = 0.5;
/* An alarm costs a thread, so it is set only if the CPU need not be slower than expected by more than this.
 */
static const double alarm_reach = 3;
/* Loading in the background still takes a core from the CPU's BLAS. */
static const double background_cost = 0.25;
static const double least_overdue_seconds = 0.05, shortest_surprise_seconds = 5e-3;
enum { WHOLE_START = 1 << 30 }; /* in the router's evidence */

const char start_unpaid[] = "the gain would not pay for starting the GPU";

static double now(const struct operation *operation)
{
    return operation->platform->clock_seconds();
}

static bool is_cold(const struct operation *operation)
{
    return operation->platform->engine_state() == ENGINE_COLD;
}

/* Callers who gain at the same time save the program that time only once. */
static double gain_of(const struct operation *operation, double cpu_seconds)
{
    return greater(cpu_seconds - operation->terms.gpu_seconds, 0) /
           greater(operation->routing->router->callers, 1);
}

bool start_pays(const struct machine *machine, double gain_seconds)
{
    return gain_seconds > machine->host.cold_start;
}

/* Ranks share products evenly, whereas a LAPACK call is often one rank's while the others wait. Even if not,
 * one rank for each card can do little harm. A gathered call is made once for its whole team. */
int ranks_alike(const struct operation *operation, const struct machine *machine, int ranks)
{
    if (ranks < 1 || (operation->lapack_matrix && machine->host.leads_card))
        return 1;
    return operation->ranks ? (int)divide_up(ranks, operation->ranks) : ranks;
}

static double start_seconds(const struct operation *operation, const struct machine *machine)
{
    int others = ranks_alike(operation, machine, machine->host.local_ranks) - 1;
    return machine->host.cold_start * (1 + further_rank_share * others);
}

static double price_of(const struct operation *operation, const struct machine *machine)
{
    return start_seconds(operation, machine) + operation->terms.setup_seconds;
}

/* The gain from which this call makes a start due. */
static double gain_lacking(const struct operation *operation, const struct machine *machine)
{
    double lacking = 1 - (double)operation->routing->router->evidence / WHOLE_START;
    return price_of(operation, machine) * (lacking <= most_evidence ? lacking : 1);
}

static bool start_is_due(const struct operation *operation, const struct machine *machine, double cpu_seconds)
{
    return is_cold(operation) && gain_of(operation, cpu_seconds) >= gain_lacking(operation, machine);
}

/* A first call is judged on a guess. With this much more, a CPU half as quick costs two starts at most. */
static double hedged_cpu_seconds(const struct operation *operation)
{
    return operation->terms.cpu_seconds +
           (operation->routing->router->evidence == 0 ? operation->terms.gpu_seconds / 2 : 0);
}

bool start_rests_on_a_guess(const struct operation *operation, const struct machine *machine)
{
    return operation->routing->router->evidence == 0 &&
           start_is_due(operation, machine, hedged_cpu_seconds(operation));
}

/* Has the call's set-up loaded in the background after a delay, and the GPU started first if need be. */
static void prepare(struct operation *operation, double delay, double starting_seconds)
{
    struct preparation preparation = {delay, .seconds = operation->terms.setup_seconds};
    if (operation->terms.setup_seconds > 0) {
        preparation.setup = operation->prediction.setup;
        operation->kind->describe_setup(operation, &preparation);
    }
    double started = now(operation) + delay + starting_seconds;
    if (starting_seconds > 0)
        operation->routing->router->started_at = nanoseconds(started);
    if (preparation.setup)
        preparation.setup->done_at = nanoseconds(started + preparation.seconds);
    operation->platform->prepare(&preparation);
}

void start_if_due(struct operation *operation, const struct machine *machine, double cpu_seconds)
{
    if (start_is_due(operation, machine, cpu_seconds))
        prepare(operation, 0, start_seconds(operation, machine));
}

/* A start and a threaded call on the CPU halve each other's speed. What is overdue may take as long again. */
static bool is_worth_waiting(const struct operation *operation, int64_t expected_at, double then_seconds)
{
    double left = 1e-9 * (double)expected_at - now(operation);
    double wait = (left >= 0 ? left : least_overdue_seconds - left) + then_seconds;
    return operation->terms.gpu_seconds + wait / 2 < operation->terms.cpu_seconds;
}

const char *admit_start(struct operation *operation, const struct machine *machine)
{
    const struct job_terms *terms = &operation->terms;
    struct router *router = operation->routing->router;
    start_if_due(operation, machine, hedged_cpu_seconds(operation));
    if (is_cold(operation)) {
        double delay = terms->gpu_seconds + gain_lacking(operation, machine) * greater(router->callers, 1);
        operation->routing->awaits_start = true;
        /* There is one alarm, and a step leaves it to its routine. */
        operation->routing->alarm_is_set = operation->routing->learning &&
                                           !operation->routing->outer_lapack_matrix && delay > 0 &&
                                           delay < alarm_reach * terms->cpu_seconds;
        if (operation->routing->alarm_is_set)
            prepare(operation, delay, start_seconds(operation, machine));
        return start_unpaid;
    }
    /* ULMS_START=early begins a start without route(). */
    atomic_compare_exchange_strong(&router->started_at, &(int64_t){0},
                                   nanoseconds(now(operation) + start_seconds(operation, machine)));
    return is_worth_waiting(operation, router->started_at, terms->setup_seconds)
               ? NULL
               : "the GPU is still starting";
}

void note_missed_gain(struct operation *operation, const struct machine *machine, double cpu_seconds)
{
    struct router *router = operation->routing->router;
    call_off_alarm(operation);
    if (!operation->routing->awaits_start && cpu_seconds < shortest_surprise_seconds)
        return;
    /* A routine's gain includes what its steps have counted. */
    int64_t of_steps = operation->lapack_matrix && router->callers <= 1
                           ? router->evidence - operation->routing->evidence_before
                           : 0;
    router->evidence -= of_steps;
    /* One that was expected to be better off on the CPU may only have been disturbed. */
    if (operation->routing->awaits_start)
        start_if_due(operation, machine, cpu_seconds);
    double share = lesser(gain_of(operation, cpu_seconds) / price_of(operation, machine), most_evidence);
    router->evidence += (int64_t)greater(share * WHOLE_START, (double)of_steps);
}

void note_earlier_gains(struct operation *operation, const struct machine *machine, double seconds)
{
    operation->routing->router->evidence +=
        (int64_t)(lesser(seconds / price_of(operation, machine), 1) * WHOLE_START);
}

void call_off_alarm(struct operation *operation)
{
    if (operation->routing->alarm_is_set)
        operation->platform->call_off();
    operation->routing->alarm_is_set = false;
}

static const char *admit_setup(struct operation *operation)
{
    struct setup *setup = operation->prediction.setup;
    double gain = operation->terms.cpu_seconds - operation->terms.gpu_seconds,
           seconds = operation->terms.setup_seconds;
    if (seconds == 0 || setup->state == SETUP_DONE || gain >= seconds)
        return NULL;
    if (setup->state == SETUP_NEEDED) {
        setup->missed_nanoseconds += nanoseconds(greater(gain, 0));
        if (setup->missed_nanoseconds < nanoseconds(background_cost * seconds))
            return "the gain would not pay for loading the GPU's kernels";
        prepare(operation, 0, 0);
    }
    return is_worth_waiting(operation, setup->done_at, 0)
               ? NULL
               : "the GPU's kernels for this routine are not loaded yet";
}

const char *admit_to_gpus(struct operation *operation)
{
    struct router *router = operation->routing->router;
    bool awaits_own_setup =
        operation->terms.setup_seconds > 0 && operation->prediction.setup->state == SETUP_LOADING;
    int64_t ahead =
        router->queued_nanoseconds - (awaits_own_setup ? nanoseconds(operation->terms.setup_seconds) : 0);
    if (ahead > 0 &&
        ahead + operation->routing->queued_nanoseconds > nanoseconds(operation->terms.cpu_seconds))
        return "the GPU is busy with other threads' calls";
    return admit_setup(operation);
}

/* Further GPUs cost a start each, so they are opened once the first has been busy for that long. A call
 * waits for them if it gains a start from each. */
void open_further_gpus(const struct operation *operation, const struct machine *machine, unsigned holding,
                       struct best_gpus (*best)(const struct operation *, const struct machine *))
{
    static _Atomic int64_t busy_nanoseconds;
    unsigned open = operation->platform->open_gpus(), all = (1U << machine->gpu_count) - 1;
    if ((open & all) == all)
        return;
    busy_nanoseconds += nanoseconds(operation->terms.gpu_seconds);
    if (holding ? !(holding & ~open) : !start_pays(machine, (double)busy_nanoseconds * 1e-9))
        return;
    busy_nanoseconds = 0;
    sigset_t mask = signals_hold(0);
    struct best_gpus wanted = holding ? (struct best_gpus){.gpus = holding} : best(operation, machine);
    engine_open(wanted.gpus);
    signals_release(&mask);
    double gain = operation->terms.gpu_seconds - wanted.seconds;
    if (holding || (wanted.gpus && start_pays(machine, gain / __builtin_popcount(wanted.gpus))))
        engine_await_opening();
}
