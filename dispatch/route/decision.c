#include "dispatch/route/decision.h"

#include "devmem/process/tables.h"
#include "dispatch/graph/cost.h"
#include "dispatch/route/admission.h"
#include "perfdb/model/arithmetic.h"

static const double builtin_doubt = 2.5, calibrated_doubt = 1.6;
static const double least_margin = 1 / 0.95;

const char *decision_screen(struct operation *operation)
{
    const char *reason = operation->kind->screen(operation);
    if (operation->residence == IN_DEVICE_MEMORY)
        return reason;
    const struct settings *settings = operation->platform->settings();
    operation->skipped = settings->skip && settings_skips(settings, operation->outcome.routine);
    if (reason || operation->skipped)
        return reason ? reason : "ULMS_SKIP names the routine";
    bool small = call_is_small(operation->multiplications);
    if (operation->residence == IN_MANAGED_MEMORY)
        return small && routed_lapack_matrix ? "it is a step of a routine that runs on the CPU"
                                             : why_gpus_are_ruled_out();
    if (small)
        return "the call is small";
    if (!caller_rounds_to_nearest(&operation->routing->caller) &&
        (settings->offload == OFFLOAD_AUTO || settings->predict))
        return "the program has chosen a rounding mode";
    return NULL;
}

static struct timing_query query_of(const struct operation *operation)
{
    const struct prediction *prediction = &operation->prediction;
    return (struct timing_query){&operation->key, prediction->cpu_seconds, prediction->gpu_seconds,
                                 .margin = prediction->margin, .irregular = operation->kind->irregular};
}

void decision_learn(const struct operation *operation, struct run_time run)
{
    if (!operation->routing->learning || (operation->routing->untimed && !operation->failed) ||
        operation->outcome.recovered)
        return;
    struct timing_query query = query_of(operation);
    run.trial = operation->routing->trial == (run.offloaded ? TRIAL_OF_GPUS : TRIAL_OF_CPU);
    run.failed = operation->failed;
    tables_lock();
    timings_add(&operation->routing->router->timings, &query, run);
    tables_unlock();
}

const char *decision_by_model(const struct prediction *prediction, enum objective objective)
{
    double cpu = objective == OBJECTIVE_ENERGY ? 1 : prediction->cpu_seconds;
    double gpu = objective == OBJECTIVE_ENERGY ? 1 : prediction->gpu_seconds;
    gpu *= greater(prediction->margin, least_margin);
    if (objective == OBJECTIVE_TIME)
        return gpu < cpu ? NULL : "the CPU is predicted to win";
    return gpu * prediction->gpu_joules < cpu * prediction->cpu_joules
               ? NULL
               : "the CPU is predicted to use less energy";
}

static const char *judge_by_timings(struct operation *operation, const struct machine *machine)
{
    struct timing_query query = query_of(operation);
    query.gpus = operation->platform->open_gpus();
    query.cold = operation->platform->engine_state() != ENGINE_READY;
    query.doubt = machine->calibrated ? calibrated_doubt : builtin_doubt;
    tables_lock();
    struct verdict verdict = timings_judge(&operation->routing->router->timings, &query);
    tables_unlock();
    operation->terms.cpu_seconds = verdict.cpu_seconds;
    operation->terms.gpu_seconds = verdict.gpu_seconds;
    operation->routing->trial = !verdict.trial ? NO_TRIAL : verdict.offload ? TRIAL_OF_GPUS : TRIAL_OF_CPU;
    if (verdict.offload)
        return NULL;
    if (verdict.trial)
        return "timing the CPU on this shape";
    const char *reason = decision_by_model(&operation->prediction, OBJECTIVE_TIME);
    return reason ? reason : "the CPU wins by the times seen so far";
}

const char *decision_take(struct operation *operation, const struct machine *machine)
{
    const struct settings *settings = operation->platform->settings();
    struct prediction *prediction = &operation->prediction;
    bool must_offload = operation->residence != IN_HOST_MEMORY;
    /* A simulated GPU's times say nothing of the one that it stands for. */
    operation->routing->learning = !must_offload && !calls_wait_for_gpus(settings) &&
                                   settings->objective == OBJECTIVE_TIME &&
                                   (!settings->devices.simulated || settings->predict);
    operation->load = (struct cpu_load){1, greater(operation->routing->router->callers, 1)};
    if (operation->kind->key)
        operation->key = operation->kind->key(operation);
    if (operation->routing->learning) {
        tables_lock();
        operation->load =
            timings_cpu_load(&operation->routing->router->timings, &operation->key, operation->load.callers);
        tables_unlock();
    }
    *prediction = (struct prediction){0};
    if (operation->kind->predict)
        operation->kind->predict(operation, machine, prediction);
    double sharing = ranks_alike(operation, machine, machine->host.card_sharers);
    if (sharing > 1)
        prediction->gpu_seconds =
            greater(prediction->gpu_seconds,
                    sharing * card_seconds(machine, prediction->card.kernel_seconds,
                                           prediction->card.bytes_up, prediction->card.bytes_down));
    operation->routing->learning &= prediction->cpu_seconds > 0;
    operation->routing->trial = NO_TRIAL;
    bool set_up = !prediction->setup || prediction->setup->state == SETUP_DONE;
    operation->terms =
        (struct job_terms){operation->load.factor * prediction->cpu_seconds, prediction->gpu_seconds,
                           set_up ? 0 : prediction->setup_seconds, .must_offload = must_offload};
    if (prediction->obstacle || must_offload || settings->offload == OFFLOAD_ALWAYS)
        return prediction->obstacle;
    return operation->routing->learning ? judge_by_timings(operation, machine)
                                        : decision_by_model(prediction, settings->objective);
}
