#include "dispatch/level3/level3.h"

#include "devmem/process/loader_locks.h"
#include "devmem/process/threads.h"
#include "dispatch/level3/choice.h"
#include "dispatch/level3/head_start.h"
#include "dispatch/level3/offload.h"
#include "dispatch/level3/operands.h"
#include "dispatch/level3/warm_up.h"
#include "dispatch/report/log.h"
#include "dispatch/route/caller_state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_RETRIES = 2 };

/* One call of the program's. Its BLAS runs in the caller's state, and everything else in ours. */
struct visit {
    struct cpu_blas cpu;
    struct cpu_blas *real;
    struct caller_state state;
    struct outcome outcome;
    struct placement placements[OPERAND_COUNT];
    int retries;
};

static void forward(struct cpu_blas *cpu)
{
    struct visit *visit = (struct visit *)cpu;
    caller_state_restore(&visit->state);
    visit->real->forward(visit->real);
    visit->state = caller_state_save();
}

static bool has_placement(const struct visit *visit, enum memory_kind kind)
{
    return visit->placements[OPERAND_A].kind == kind || visit->placements[OPERAND_B].kind == kind ||
           visit->placements[OPERAND_C].kind == kind;
}

static bool has_resident_operand(const struct visit *visit)
{
    return has_placement(visit, MEMORY_DEVICE) || has_placement(visit, MEMORY_MANAGED);
}

static _Noreturn void give_up(const struct visit *visit)
{
    gate_abandon(visit->outcome.routine, visit->outcome.reason);
}

static bool try_gpus(struct visit *visit, struct call call);

static void compute(struct cpu_blas *cpu, const struct call *part)
{
    struct visit *visit = (struct visit *)cpu;
    if (!has_placement(visit, MEMORY_DEVICE)) {
        caller_state_restore(&visit->state);
        visit->real->compute(visit->real, part);
        visit->state = caller_state_save();
        return;
    }
    struct visit again = *visit;
    locate_operands(part, again.placements);
    if (++again.retries > MOST_RETRIES || !loader_await_others() || !try_gpus(&again, *part))
        has_placement(&again, MEMORY_DEVICE) ? give_up(&again) : compute(&again.cpu, part);
}

/* Further GPUs cost a start each, so they are opened once the first has been busy for that long. */
static void widen(const struct call *call, const struct visit *visit, const struct machine *machine,
                  double seconds)
{
    static _Atomic int64_t busy_microseconds;
    unsigned all = (1U << machine->gpu_count) - 1;
    if ((gate_open_gpus() & all) == all)
        return;
    unsigned wanted = 0;
    for (int gpu = 0; gpu < machine->gpu_count; gpu++)
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            if (visit->placements[operand].kind >= MEMORY_MANAGED &&
                visit->placements[operand].card == machine->gpus[gpu].properties.card)
                wanted |= 1U << gpu;
    bool needed = wanted;
    int64_t busy = atomic_fetch_add(&busy_microseconds, (int64_t)(seconds * 1e6));
    if (!needed && gate_start_pays(machine, (double)busy * 1e-6 + seconds)) {
        busy_microseconds = 0;
        struct plan *plan = malloc(sizeof *plan);
        if (!plan)
            return;
        struct budget budget = budget_for(machine, all, visit->placements);
        plan_call(call, machine, &budget, plan);
        for (int i = 0; plan->route != ROUTE_CPU && i < plan->gpu.layout.gpu_count; i++)
            wanted |= 1U << plan->gpu.layout.gpus[i];
        needed =
            gate_start_pays(machine, (seconds - plan->gpu.estimate.seconds) / plan->gpu.layout.gpu_count);
        plan_free(plan);
        free(plan);
    }
    engine_open(wanted);
    if (needed)
        engine_await_opening();
}

static struct choice choose_now(struct visit *visit, const struct call *call, const struct machine **machine,
                                bool resident)
{
    *machine = resident ? gate_started_machine(&visit->outcome.reason) : gate_machine(&visit->outcome.reason);
    if (!*machine)
        return (struct choice){.reason = visit->outcome.reason};
    return choose(call, visit->real->identity, *machine, visit->placements);
}

static bool wants_head_start(const struct choice *choice, const struct machine *machine)
{
    const struct settings *settings = gate_settings();
    return choice->offload && engine_state() < ENGINE_READY && settings->offload == OFFLOAD_AUTO &&
           !settings->reproducible &&
           (engine_state() == ENGINE_STARTING
                ? choice->cpu_seconds > machine->host.cold_start / 2
                : gate_start_pays(machine, choice->cpu_seconds - choice->gpu_seconds));
}

/* Runs the choice if the gate lets it. The gate may start the engine, and then the plan is made again
 * for the GPUs that were found. */
static bool try_choice(struct visit *visit, const struct call *call, struct choice *choice,
                       const struct machine *machine, bool resident)
{
    struct bid bid = {choice->cpu_seconds, choice->gpu_seconds, .decided = true, .must_offload = resident};
    visit->outcome.reason = choice->offload ? gate_admit(&bid) : choice->reason;
    if (!choice->offload || visit->outcome.reason)
        return false;
    const struct machine *found = gate_started_machine(&visit->outcome.reason);
    if (!found)
        return false;
    unsigned open_before = gate_open_gpus();
    widen(call, visit, found, choice->gpu_seconds);
    if (found != machine || gate_open_gpus() != open_before) {
        choice_release(choice);
        *choice = choose(call, visit->real->identity, found, visit->placements);
        visit->outcome.reason = choice->offload ? NULL : choice->reason;
    }
    bool warm = kernels_are_loaded(call);
    if (choice->offload && !warm && !resident &&
        warm_up_first(call, &choice->shared->plan, bid.cpu_seconds - bid.gpu_seconds)) {
        visit->outcome.reason = "the GPU's kernels for this routine are not loaded yet";
        return false;
    }
    double start = clock_seconds();
    if (!choice->offload ||
        !offload(call, &choice->shared->plan, found, visit->placements, &bid, &visit->cpu, &visit->outcome))
        return false;
    note_kernels_loaded(call);
    visit->outcome.predicted_seconds = choice->gpu_seconds;
    if (warm && !visit->outcome.recovered && visit->outcome.route != ROUTE_CPU)
        choice_observe(choice, true, clock_seconds() - start);
    return true;
}

static bool try_gpus(struct visit *visit, struct call call)
{
    bool resident = has_resident_operand(visit);
    const struct machine *machine = NULL;
    struct choice choice = choose_now(visit, &call, &machine, resident);
    bool computed = try_choice(visit, &call, &choice, machine, resident);
    if (!visit->outcome.predicted_cpu_seconds)
        visit->outcome.predicted_cpu_seconds = choice.cpu_seconds;
    choice_release(&choice);
    return computed;
}

static void route_resident(struct visit *visit, const struct call *call)
{
    if (try_gpus(visit, *call))
        return;
    if (visit->outcome.recovered)
        give_up(visit);
    /* Nothing was written, and the trouble may pass. */
    if (has_placement(visit, MEMORY_DEVICE))
        compute(&visit->cpu, call);
    else
        forward(&visit->cpu);
}

static void route_from_host(struct visit *visit, struct call call)
{
    struct outcome *outcome = &visit->outcome;
    const struct machine *machine = NULL;
    struct choice choice = choose_now(visit, &call, &machine, false);
    outcome->predicted_seconds = outcome->predicted_cpu_seconds = choice.cpu_seconds;
    double flops = call_flops(&call);
    if (wants_head_start(&choice, machine) && !head_start(&call, &choice, machine, &visit->cpu)) {
        outcome->reason = "the CPU finished before the GPU could start";
    } else if (call_flops(&call) < flops) {
        if (try_gpus(visit, call))
            outcome->route = outcome->route == ROUTE_CPU ? ROUTE_CPU : ROUTE_HYBRID;
        else
            compute(&visit->cpu, &call);
    } else if (!try_choice(visit, &call, &choice, machine, false)) {
        double start = clock_seconds();
        forward(&visit->cpu);
        choice_observe(&choice, false, clock_seconds() - start);
    }
    choice_release(&choice);
}

static bool is_small(const struct call *call)
{
    return gate_is_small((double)call->m * (double)call->n * (double)call->k);
}

/* Why a call on host memory stays on the CPU without being planned, or NULL. */
static const char *plain_reason(const struct visit *visit, const struct call *call)
{
    if (is_small(call))
        return "the call is small";
    if (output_overlaps_input(call))
        return "the output overlaps an input";
    if (!caller_rounds_to_nearest(&visit->state) && gate_settings()->offload == OFFLOAD_AUTO)
        return "the program has chosen a rounding mode";
    return NULL;
}

/* The same for a call with resident operands. Managed ones are the CPU's to read too. */
static const char *resident_reason(const struct visit *visit, const struct call *call)
{
    bool misaligned = false;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        misaligned |= visit->placements[operand].kind >= MEMORY_MANAGED &&
                      !suits_kernels(call->operands[operand].data, call->element);
    const char *const misalignment = "a complex operand is not aligned to its size";
    if (has_placement(visit, MEMORY_DEVICE)) {
        if (misaligned)
            gate_abandon(visit->outcome.routine, misalignment);
        return NULL;
    }
    if (misaligned)
        return misalignment;
    if (output_overlaps_input(call))
        return "the output overlaps an input";
    return gate_spares_managed(is_small(call));
}

static void route(struct visit *visit, const struct call *original)
{
    struct call call = without_void_product(original);
    bool empty = call.m == 0 || call.n == 0 || (call.k == 0 && call.beta.real == 1 && call.beta.imag == 0);
    locate_operands(&call, visit->placements);
    bool resident = has_resident_operand(visit);
    visit->outcome.reason = empty      ? "there is nothing to compute"
                            : resident ? resident_reason(visit, &call)
                                       : plain_reason(visit, &call);
    if (visit->outcome.reason) {
        if (!resident || !empty)
            forward(&visit->cpu);
    } else if (resident) {
        route_resident(visit, &call);
    } else {
        if (!gate_settings()->reproducible && output_is_untouched(&call))
            visit->placements[OPERAND_C].kind = MEMORY_UNTOUCHED;
        route_from_host(visit, call);
    }
}

__attribute__((noinline)) static void route_and_report(struct visit *visit, const struct call *call)
{
    gate_settings();
    bool reported = report_wanted() || log_enabled(LOG_LEVEL_INFO);
    double start = reported ? clock_seconds() : 0;
    route(visit, call);
    if (!reported)
        return;
    visit->outcome.seconds = clock_seconds() - start;
    char shape[80] = "";
    if (log_enabled(LOG_LEVEL_INFO))
        snprintf(shape, sizeof shape, "m=%" PRId64 " n=%" PRId64 " k=%" PRId64, call->m, call->n, call->k);
    report_call(&visit->outcome, shape);
}

void dispatch_level3(const struct call *call, struct cpu_blas *cpu)
{
    struct visit visit = {.cpu = {cpu->identity, forward, compute},
                          .real = cpu,
                          .state = caller_state_save(),
                          .outcome = {.routine = routine_name(call->family, call->element)}};
    /* Not inlined, so that none of its arithmetic can be moved outside the saved state. */
    route_and_report(&visit, call);
    caller_state_restore(&visit.state);
}
