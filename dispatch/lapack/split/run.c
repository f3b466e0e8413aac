#include "dispatch/lapack/split/run.h"

#include "devmem/process/exits.h"
#include "devmem/process/threads.h"
#include "dispatch/lapack/in_core/cost.h"
#include "dispatch/lapack/in_core/run.h"
#include "dispatch/level3/offload.h"
#include "dispatch/report/log.h"

#include <inttypes.h>

struct running {
    struct split split;
    struct operation *operation;
    const struct cpu_library *library;
    struct cpu_blas blas;
    struct plan update_plan;
    const char *reason; /* why the CPU had the first piece that it had */
    int64_t panels, panels_on_cpu, updates, updates_on_cpu;
    double panel_seconds, update_seconds, interchange_seconds;
};

static void *find(const struct cpu_library *library, const char *routine)
{
    return library->find(library->handle, routine);
}

/* The GPUs may have been given up since the last piece. */
static const char *gpus_lost(void)
{
    return engine_state() == ENGINE_READY ? NULL : why_no_engine();
}

static void note_reason(struct running *running, const char *reason)
{
    if (!running->reason)
        running->reason = reason;
}

/* Returns info. The integers also serve as 32-bit ones, being little-endian. */
static int64_t factor_on_cpu(struct running *running, struct problem panel)
{
    int64_t info = 0;
    void *routine = find(running->library, lapack_name(panel.routine, panel.element));
    route_enter_real_routine(running->operation);
    if (panel.routine == ROUTINE_getrf)
        fortran_call(routine, (void *[]){&panel.m, &panel.n, panel.a.data, &panel.a.ld, panel.pivots, &info},
                     6);
    else
        fortran_call(routine, (void *[]){&panel.uplo, &panel.n, panel.a.data, &panel.a.ld, &info}, 5);
    route_leave_real_routine(running->operation);
    return problem_integer(&panel, &info, 0);
}

static const char *factor_on_gpu(struct running *running, const struct problem *panel)
{
    const struct machine *machine = running->split.machine;
    struct lapack_run run = {panel, &machine->host, .sync = settings_in_force()->sync, .quick_way = true};
    struct prediction predicted = predict_in_core(panel, false, machine).call;
    struct job_terms terms = {predicted.cpu_seconds, predicted.gpu_seconds,
                              .signal_mask = running->operation->terms.signal_mask};
    const char *lost = gpus_lost();
    return lost ? lost : run_in_core(&run, &terms, &running->operation->outcome);
}

static bool factor(struct split *split, const struct problem *shape, int64_t first, bool divisible)
{
    struct running *running = (struct running *)split;
    struct problem panel = *shape;
    bool pivoted = panel.routine == ROUTINE_getrf;
    if (pivoted)
        panel.pivots = (char *)split->problem->pivots + first * (panel.wide_integers ? 8 : 4);
    double start = clock_seconds();
    const char *refusal = factor_on_gpu(running, &panel);
    if (refusal == too_large && divisible)
        return false;
    if (refusal) {
        log_message(LOG_LEVEL_DEBUG, "%s: the CPU factors the panel at column %" PRId64 ": %s",
                    running->operation->outcome.routine, first + 1, refusal);
        note_reason(running, refusal);
        running->panels_on_cpu++;
        int64_t info = factor_on_cpu(running, panel);
        if (info > 0 && !split->info)
            split->info = first + info;
    }
    for (int64_t i = 0; pivoted && i < panel.n; i++)
        problem_store(&panel, panel.pivots, i, first + problem_integer(&panel, panel.pivots, i));
    running->panels++;
    running->panel_seconds += clock_seconds() - start;
    return true;
}

static void update_on_cpu(struct cpu_blas *blas, const struct call *call)
{
    struct running *running = (void *)((char *)blas - offsetof(struct running, blas));
    const struct cpu_library *library = running->library;
    void *routine = find(library, routine_name(call->family, call->element));
    route_enter_real_routine(running->operation);
    library->compute(library->handle, routine, call);
    route_leave_real_routine(running->operation);
}

/* NULL if the call is computed. */
static const char *update_on_gpus(struct running *running, const struct call *call)
{
    const struct plan *plan = &running->update_plan;
    struct operation *operation = running->operation;
    const char *reason = plan->route == ROUTE_CPU ? plan->reason : gpus_lost();
    if (reason)
        return reason;
    struct job_terms terms = {plan->cpu.seconds, plan->gpu.predicted.seconds,
                              .signal_mask = operation->terms.signal_mask};
    /* The pieces are planned without copies. */
    struct reuse none = {0};
    struct planned_call piece = {call,   plan,  running->split.machine, running->split.budget->placements,
                                 &terms, &none, &running->blas};
    return offload(&piece, operation) ? NULL : operation->outcome.reason;
}

static void update(struct split *split, const struct call *call)
{
    struct running *running = (struct running *)split;
    double start = clock_seconds();
    split_plan_update(split, call, &running->update_plan);
    const char *refusal = update_on_gpus(running, call);
    plan_free(&running->update_plan);
    if (refusal) {
        note_reason(running, refusal);
        running->updates_on_cpu++;
        update_on_cpu(&running->blas, call);
    }
    running->updates++;
    running->update_seconds += clock_seconds() - start;
}

static void interchange(struct split *split, const struct interchanges *interchanges)
{
    struct running *running = (struct running *)split;
    double start = clock_seconds();
    interchange_rows(interchanges, split->machine->host.copy_threads, running->operation->terms.signal_mask);
    running->interchange_seconds += clock_seconds() - start;
}

static bool has_overlap(const struct problem *problem)
{
    return problem->k > 0 &&
           blocks_overlap(&(struct block){problem->a, problem->element, {0, 0, problem->n, problem->n}, 0},
                          &(struct block){problem->b, problem->element, {0, 0, problem->n, problem->k}, 0});
}

bool split_can_run(const struct problem *problem, const struct cpu_library *library)
{
    enum element element = problem->element;
    const char *needed[] = {routine_name(FAMILY_GEMM, element), routine_name(FAMILY_TRSM, element),
                            routine_name(element_is_complex(element) ? FAMILY_HERK : FAMILY_SYRK, element),
                            lapack_name(ROUTINE_getrf, element), lapack_name(ROUTINE_potrf, element)};
    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++)
        if (!find(library, needed[i]))
            return false;
    return !has_overlap(problem) && (problem->routine != ROUTINE_getrs || pivots_are_valid(problem));
}

static void follow(void *context)
{
    split_follow(context);
}

static void abandon(void *context)
{
    plan_free(&((struct running *)context)->update_plan);
}

static void conclude(const struct running *running)
{
    struct outcome *outcome = &running->operation->outcome;
    outcome->route = !outcome->gpus ? ROUTE_CPU : running->reason ? ROUTE_HYBRID : ROUTE_GPU;
    if (outcome->gpus)
        outcome->reason = NULL;
    else if (running->reason)
        outcome->reason = running->reason;
    running->operation->failed = running->split.info != 0;
    log_message(LOG_LEVEL_DEBUG,
                "%s: split into %" PRId64 " panels (%" PRId64 " on the CPU) in %.1f ms, %" PRId64
                " updates (%" PRId64 " on the CPU) in %.1f ms, and interchanges in %.1f ms",
                outcome->routine, running->panels, running->panels_on_cpu, 1e3 * running->panel_seconds,
                running->updates, running->updates_on_cpu, 1e3 * running->update_seconds,
                1e3 * running->interchange_seconds);
}

void split_run(struct operation *operation, const struct problem *problem, const struct cpu_library *library,
               const struct machine *machine, const struct budget *budget, const struct split_plan *plan)
{
    static const struct split_actions actions = {factor, update, interchange};
    struct running running = {{problem, &actions, machine, budget, .panel_elements = plan->panel_elements},
                              operation,
                              library,
                              .blas.compute = update_on_cpu};
    call_guarded(follow, abandon, &running);
    problem_store(problem, problem->info, 0, running.split.info);
    conclude(&running);
}
