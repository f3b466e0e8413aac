#include "dispatch/lapack/lapack.h"

#include "devmem/process/threads.h"
#include "dispatch/lapack/cost.h"
#include "dispatch/lapack/run.h"
#include "dispatch/lapack/slowness.h"
#include "dispatch/report/log.h"
#include "dispatch/report/report.h"
#include "dispatch/route/caller_state.h"
#include "dispatch/route/gate.h"

#include <inttypes.h>
#include <stdio.h>

/* The GPU must win by this much: a factorization's time is predicted less closely than a product's. */
static const double required_gain = 1.2;

struct job {
    struct lapack_run run;
    const char *reason;
};

static void run_job(struct engine *engine, void *context)
{
    struct job *job = context;
    job->run.budget = gate_budget(engine, job->run.gpu);
    job->reason = lapack_run(engine, &job->run);
}

static const char *judge(const struct lapack_estimate *estimate, enum objective objective)
{
    double cpu = objective == OBJECTIVE_ENERGY ? 1 : estimate->cpu_seconds;
    double gpu = objective == OBJECTIVE_ENERGY ? 1 : estimate->gpu_seconds;
    if (objective == OBJECTIVE_TIME)
        return cpu > required_gain * gpu ? NULL : "the CPU is predicted to win";
    return cpu * estimate->cpu_joules > required_gain * gpu * estimate->gpu_joules
               ? NULL
               : "the CPU is predicted to use less energy";
}

/* NULL if the GPU is worth asking for; else why not. */
static const char *make_bid(const struct problem *problem, const struct machine *machine,
                            const struct settings *settings, struct bid *bid, double *modelled_cpu)
{
    /* Too large for any card, and for the recipe's byte counts. */
    double side = (double)(problem->m > problem->n ? problem->m : problem->n);
    double columns = (double)problem_order(problem) + (double)problem->k + (double)problem->left.count +
                     (double)problem->right.count;
    if (side * columns > 0x1p50)
        return "does not fit in GPU memory";

    struct recipe recipe;
    recipe_make(&recipe, problem, false, NULL);
    struct lapack_estimate estimate = lapack_estimate(problem, &recipe, machine);
    *modelled_cpu = estimate.cpu_seconds;
    if (!settings->reproducible) {
        estimate.cpu_seconds = slowness_expect(problem, *modelled_cpu);
        estimate.cpu_joules *= estimate.cpu_seconds / *modelled_cpu;
    }
    bool set_up = lapack_solver_state() == SOLVER_LOADED || machine->gpus[0].properties.simulated;
    *bid = (struct bid){
        .cpu_seconds = estimate.cpu_seconds,
        .gpu_seconds = estimate.gpu_seconds,
        .decided = true,
        .setup_seconds = set_up ? 0 : estimate.setup_seconds,
    };
    if (settings->offload == OFFLOAD_ALWAYS)
        return NULL;
    if (recipe.bytes > gate_allowance(machine, 0))
        return "does not fit in GPU memory";
    return judge(&estimate, settings->objective);
}

/* Why a problem stays on the CPU without being timed, or NULL. */
static const char *plain_reason(const struct problem *problem, const struct caller_state *state)
{
    const struct settings *settings = gate_settings();
    bool needs_k = lapack_has_right_sides(problem->routine) || problem->routine == LAPACK_ORGQR;
    if (problem_order(problem) == 0 || (needs_k && problem->k == 0))
        return "there is nothing to compute";
    if (gate_is_small((double)problem->m * (double)problem->n *
                      ((double)problem_order(problem) + (double)problem->k)))
        return "the call is small";
    if (!caller_rounds_to_nearest(state) && settings->offload == OFFLOAD_AUTO)
        return "the program has chosen a rounding mode";
    return lapack_solver_state() == SOLVER_MISSING ? "cuSOLVER is not available" : NULL;
}

/* NULL if a GPU solved the problem; else why none did. */
static const char *offload(const struct problem *problem, struct outcome *outcome, double *modelled_cpu)
{
    const struct settings *settings = gate_settings();
    const char *reason = NULL;
    const struct machine *machine = gate_machine(&reason);
    if (!machine)
        return reason;

    struct bid bid = {0};
    reason = make_bid(problem, machine, settings, &bid, modelled_cpu);
    outcome->predicted_seconds = outcome->predicted_cpu_seconds = bid.cpu_seconds;
    if (!reason)
        reason = problem_flaw(problem);
    if (!reason)
        reason = gate_admit(&bid);
    /* The engine has started by now, and the machine is no longer a guess. */
    if (reason || !(machine = gate_started_machine(&reason)))
        return reason;

    struct job job = {.run = {.problem = problem, .host = &machine->host, .sync = settings->sync}};
    if (!gate_run(&bid, run_job, NULL, &job))
        return "the GPUs are not available";
    outcome->bytes_up = job.run.moved.bytes_up;
    outcome->bytes_down = job.run.moved.bytes_down;
    outcome->recovered = job.run.moved.error[0] != '\0';
    if (outcome->recovered)
        gate_device_failed(outcome->routine, job.run.moved.error);
    if (!job.reason) {
        outcome->route = ROUTE_GPU;
        outcome->gpus = 1U << job.run.gpu;
        outcome->predicted_seconds = bid.gpu_seconds;
    }
    return job.reason;
}

static void report(struct outcome *outcome, const struct problem *problem)
{
    char shape[80] = "";
    if (log_enabled(LOG_LEVEL_INFO)) {
        int length = snprintf(shape, sizeof shape, "m=%" PRId64 " n=%" PRId64, problem->m, problem->n);
        if (problem->k)
            snprintf(shape + length, sizeof shape - length, " k=%" PRId64, problem->k);
    }
    report_call(outcome, shape);
}

/* Not inlined, so that none of its arithmetic can be moved outside the saved state. */
__attribute__((noinline)) static bool route_and_report(const struct problem *problem,
                                                       struct caller_state *state,
                                                       void (*forward)(void *context), void *context)
{
    struct outcome outcome = {.routine = lapack_name(problem->routine, problem->element), .route = ROUTE_CPU};
    double start = clock_seconds(), reported_before = reported_seconds, modelled_cpu = 0;
    outcome.reason = plain_reason(problem, state);
    if (!outcome.reason)
        outcome.reason = offload(problem, &outcome, &modelled_cpu);
    if (outcome.route == ROUTE_CPU) {
        double forwarded = clock_seconds();
        caller_state_restore(state);
        bool outer = inside_cpu_lapack;
        inside_cpu_lapack = true;
        forward(context);
        inside_cpu_lapack = outer;
        *state = caller_state_save();
        slowness_observe(problem, modelled_cpu, clock_seconds() - forwarded);
    }
    outcome.seconds = clock_seconds() - start - (reported_seconds - reported_before);
    report(&outcome, problem);
    return outcome.route == ROUTE_GPU;
}

bool dispatch_lapack(const struct problem *problem, void (*forward)(void *context), void *context)
{
    struct caller_state state = caller_state_save();
    bool offloaded = route_and_report(problem, &state, forward, context);
    caller_state_restore(&state);
    return offloaded;
}
