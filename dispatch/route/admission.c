#include "dispatch/route/admission.h"

#include "perfdb/model/arithmetic.h"

/* A start must gain more than it costs: tearing the context down at exit takes time as well. */
static const double start_margin = 1.3;
static const double most_credit_seconds = 4;
/* Loading in the background still takes a core from the CPU's BLAS. */
static const double background_cost = 0.25;
static const char setup_unpaid[] = "the gain would not pay for loading the GPU's kernels";

static double gain_of(const struct operation *operation)
{
    return greater(operation->bid.cpu_seconds - operation->bid.gpu_seconds, 0);
}

/* Callers who gain at the same time save the program that time only once. */
static void earn(struct router *router, double seconds)
{
    if (router->credit_nanoseconds < nanoseconds(most_credit_seconds))
        router->credit_nanoseconds += nanoseconds(seconds / greater(router->callers, 1));
}

static bool spend(struct router *router, double seconds)
{
    int64_t credit = router->credit_nanoseconds, cost = nanoseconds(seconds);
    while (credit >= cost)
        if (atomic_compare_exchange_weak(&router->credit_nanoseconds, &credit, credit - cost))
            return true;
    return false;
}

bool start_pays(const struct machine *machine, double gain_seconds)
{
    return gain_seconds > start_margin * machine->host.cold_start;
}

void note_missed_gain(struct router *router, const struct machine *machine, double gain_seconds)
{
    earn(router, gain_seconds);
    /* One call proves nothing about the next, and a start that is never used only delays the exit. So a call
     * counts for half of the price at most, however large it is. */
    double price = start_margin * machine->host.cold_start;
    router->missed_nanoseconds += nanoseconds(lesser(gain_seconds, price / 2));
    if (router->missed_nanoseconds >= 2 * nanoseconds(price / 2) &&
        router->platform->engine_state() == ENGINE_COLD && spend(router, price))
        router->platform->start();
}

const char *admit_start(struct operation *operation, const struct machine *machine)
{
    if (start_pays(machine, gain_of(operation) - operation->bid.setup_seconds))
        return NULL;
    note_missed_gain(operation->router, machine, gain_of(operation));
    return operation->router->platform->engine_state() == ENGINE_COLD
               ? "the gain would not pay for starting the GPU"
               : "the GPU is still starting";
}

static const char *await_background_setup(struct operation *operation)
{
    struct setup *setup = operation->forecast.setup;
    setup->missed_nanoseconds += nanoseconds(gain_of(operation));
    if (setup->missed_nanoseconds < nanoseconds(background_cost * operation->bid.setup_seconds))
        return setup_unpaid;
    sigset_t mask = signals_hold(0);
    int needed = SETUP_NEEDED;
    if (atomic_compare_exchange_strong(&setup->state, &needed, SETUP_LOADING) &&
        !operation->kind->set_up_in_background(operation))
        setup->state = SETUP_NEEDED;
    signals_release(&mask);
    return setup->state == SETUP_LOADING ? "the GPU's kernels for this routine are not loaded yet" : NULL;
}

const char *admit_to_gpus(struct operation *operation)
{
    struct router *router = operation->router;
    double gain = gain_of(operation), setup = operation->bid.setup_seconds;
    if (router->queued_nanoseconds > 0 &&
        router->queued_nanoseconds + operation->queued_nanoseconds > nanoseconds(operation->bid.cpu_seconds))
        return "the GPU is busy with other threads' calls";
    earn(router, gain);
    if (operation->kind->set_up_in_background)
        return gain >= setup ? NULL : await_background_setup(operation);
    return spend(router, setup) || gain >= setup ? NULL : setup_unpaid;
}
