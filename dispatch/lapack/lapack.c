#include "dispatch/lapack/lapack.h"

#include "dispatch/lapack/in_core/cost.h"
#include "dispatch/lapack/in_core/run.h"
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/lapack/steps/arrays.h"
#include "dispatch/lapack/steps/signs.h"
#include "perfdb/model/arithmetic.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The GPU must win by this much: a factorization's time is predicted less closely than a product's. */
static const double required_gain = 1.2;
/* A call that fits one card, and takes less than this, is not worth spreading over several. */
static const double shortest_spread_seconds = 0.1;

static struct setup solver_setup;

/* Makes the program's call, or the same as a workspace query. */
static void call_real_routine(const struct lapack_call *call, bool query)
{
    const struct signature *signature = signature_of(call->problem.routine, call->problem.element);
    void *arguments[MOST_ARGUMENTS];
    int64_t length = -1; /* in either width */
    memcpy(arguments, call->arguments, sizeof arguments);
    if (query)
        arguments[signature->lwork] = &length;
    fortran_call(call->real, arguments, signature->count);
}

static bool has_succeeded(const struct problem *problem)
{
    return !problem->info || problem_integer(problem, problem->info, 0) == 0;
}

/* These only read the factors in A. */
static void offer_factors(struct operation *operation, const struct problem *problem)
{
    enum routine routine = problem->routine;
    if (routine != ROUTINE_getrs && routine != ROUTINE_potrs && routine != ROUTINE_trtrs)
        return;
    struct block a = {problem->a,
                      problem->element,
                      {0, 0, problem->n, problem->n},
                      problem->uplo ? triangle_mask(problem) : MASK_FULL};
    struct block b = {problem->b, problem->element, {0, 0, problem->n, problem->k}, MASK_FULL};
    if (!blocks_overlap(&a, &b))
        operation->reuse.inputs[0].block = a;
}

static const char *screen(struct operation *operation)
{
    const struct lapack_call *call = (const struct lapack_call *)operation;
    const struct problem *problem = &call->problem;
    operation->multiplications = lapack_multiplications(problem);
    if (call->refusal)
        return call->refusal;
    operation->outcome.shape = shape_of_problem(problem);
    offer_factors(operation, problem);
    return lapack_solver_state() == SOLVER_MISSING ? "cuSOLVER is not available" : NULL;
}

static struct timing_key key(const struct operation *operation)
{
    const struct lapack_call *call = (const struct lapack_call *)operation;
    const struct problem *problem = &call->problem;
    struct timing_key key = {
        call->library, operation->outcome.routine, {problem->m, problem->n, problem->k}, 0};
    if (problem->range == 'I')
        key.sizes[2] =
            problem_integer(problem, problem->last, 0) - problem_integer(problem, problem->first, 0) + 1;
    memcpy(&key.options,
           (char[8]){problem->job, problem->right_job, problem->range, problem->uplo, problem->trans,
                     problem->side, (char)problem->type, (char)reuse_has_copies(&operation->reuse)},
           sizeof key.options);
    return key;
}

static struct prediction predict_on_one_card(struct lapack_call *call, const struct machine *machine,
                                             size_t memory, bool forced)
{
    struct in_core_prediction best = predict_in_core(&call->problem, false, machine);
    call->quick_way = call->careful_way = true;
    if (best.has_alternative && !forced) {
        struct in_core_prediction careful = predict_in_core(&call->problem, true, machine);
        call->careful_way = careful.call.gpu_seconds < careful.call.cpu_seconds;
        call->quick_way = best.call.gpu_seconds <= careful.call.gpu_seconds;
        best = call->quick_way ? best : careful;
    }
    if (!best.call.obstacle && best.device_bytes > memory)
        best.call.obstacle = too_large;
    best.call.margin = required_gain;
    best.call.setup = machine->gpus[0].properties.simulated ? NULL : &solver_setup;
    return best.call;
}

static void adopt_split(struct lapack_call *call, const struct split_plan *plan,
                        struct prediction *prediction)
{
    call->split = *plan;
    prediction->obstacle = NULL;
    prediction->gpu_seconds = plan->predicted.seconds;
    prediction->gpu_joules = plan->predicted.joules;
    if (!plan->panels)
        prediction->setup = NULL;
}

/* Whether a split is worth planning, which takes far longer than one card's prediction does. */
static bool split_may_serve(const struct lapack_call *call, const struct machine *machine,
                            const struct budget *budget, const struct prediction *one_card)
{
    int gpus[MAX_GPUS];
    if (!split_knows(&call->problem) || call->problem.a_is_kept)
        return false;
    if (one_card->obstacle)
        return one_card->obstacle == too_large;
    return split_is_forced(&call->problem, budget) ||
           (one_card->gpu_seconds > shortest_spread_seconds &&
            rank_gpus(call->problem.element, machine, budget, gpus) > 1);
}

static bool split_wins(const struct split_plan *plan, const struct budget *budget, double seconds,
                       double joules)
{
    struct side_prediction other = {.seconds = seconds, .joules = joules};
    return required_gain * prediction_score(&plan->predicted, budget->objective) <
           prediction_score(&other, budget->objective);
}

/* A call without a library is only being asked about. */
struct prediction predict_within(struct lapack_call *call, const struct machine *machine,
                                 const struct budget *budget)
{
    const struct problem *problem = &call->problem;
    struct prediction prediction = predict_on_one_card(call, machine, budget->memory[0], budget->force_gpu);
    call->split = (struct split_plan){0};
    if (!split_may_serve(call, machine, budget, &prediction) ||
        (call->pieces.find && !split_can_run(problem, &call->pieces)))
        return prediction;
    struct split_plan plan = plan_split(problem, machine, budget);
    if (split_is_planned(&plan) && (prediction.obstacle || split_is_forced(problem, budget) ||
                                    split_wins(&plan, budget, prediction.gpu_seconds, prediction.gpu_joules)))
        adopt_split(call, &plan, &prediction);
    return prediction;
}

struct prediction predict_lapack(struct lapack_call *call, const struct machine *machine, size_t memory,
                                 bool forced)
{
    struct budget budget = {.memory = {memory}, .force_gpu = forced};
    double share = lesser((double)memory / (double)machine->gpus[0].properties.memory_bytes, 1);
    for (int gpu = 1; gpu < machine->gpu_count; gpu++)
        budget.memory[gpu] = (size_t)(share * (double)machine->gpus[gpu].properties.memory_bytes);
    return predict_within(call, machine, &budget);
}

static struct budget budget_on(const struct machine *machine, unsigned gpus)
{
    static const struct placement pageable[OPERAND_COUNT];
    return budget_for(machine, gpus | 1, pageable);
}

static void predict(struct operation *operation, const struct machine *machine, struct prediction *prediction)
{
    struct lapack_call *call = (struct lapack_call *)operation;
    struct budget budget = budget_on(machine, open_gpu_mask());
    call->problem.a_is_kept = reuse_has_copies(&operation->reuse);
    *prediction = predict_within(call, machine, &budget);
    /* The card may be a guess, and a forced call waits for the real one. */
    if (budget.force_gpu && prediction->obstacle == too_large)
        prediction->obstacle = NULL;
}

static struct best_gpus best_with_all_gpus(const struct operation *operation, const struct machine *machine)
{
    struct lapack_call call = *(const struct lapack_call *)operation;
    struct budget budget = budget_on(machine, ~0U);
    double seconds = predict_within(&call, machine, &budget).gpu_seconds;
    return (struct best_gpus){call.split.gpus, seconds};
}

static void open_gpus(struct operation *operation, const struct machine *machine)
{
    if (split_knows(&((struct lapack_call *)operation)->problem) &&
        operation->prediction.gpu_seconds > shortest_spread_seconds)
        open_further_gpus(operation, machine, 0, best_with_all_gpus);
}

/* The card has less free memory than was allowed for, or cuSOLVER wants more than is left. */
static bool split_instead(struct lapack_call *call, const struct machine *machine,
                          const struct budget *budget)
{
    const struct prediction *prediction = &call->operation.prediction;
    if (!split_knows(&call->problem) || !split_can_run(&call->problem, &call->pieces))
        return false;
    call->split = plan_split(&call->problem, machine, budget);
    return split_is_planned(&call->split) &&
           (budget->force_gpu ||
            split_wins(&call->split, budget, prediction->cpu_seconds, prediction->cpu_joules));
}

static void note_matrices(struct operation *operation, const struct problem *problem)
{
    const struct matrix matrices[OPERAND_COUNT] = {problem->a, problem->b, problem->z};
    for (int i = 0; i < OPERAND_COUNT; i++) {
        bool right_sides = i == OPERAND_B && problem->k > 0 && !problem->side;
        operation->operands[i] =
            dense_operand(matrices[i], problem->element,
                          (struct region){0, 0, problem->m, right_sides ? problem->k : problem->n});
    }
}

static const char *run_on_gpus(struct operation *operation, const struct machine *machine)
{
    struct lapack_call *call = (struct lapack_call *)operation;
    note_matrices(operation, &call->problem);
    struct budget budget = budget_on(machine, open_gpu_mask());
    if (!split_is_planned(&call->split)) {
        struct lapack_run run = {&call->problem,
                                 &machine->host,
                                 .sync = settings_in_force()->sync,
                                 .quick_way = call->quick_way,
                                 .careful_way = call->careful_way,
                                 .reuse = call->problem.a_is_kept ? &operation->reuse : NULL};
        /* A query leaves the best lengths in the workspaces. It comes first, since MKL's clears some results.
         */
        if (call->problem.lwork) {
            route_enter_real_routine(operation);
            call_real_routine(call, true);
            route_leave_real_routine(operation);
        }
        const char *refusal = run_in_core(&run, &operation->terms, &operation->outcome);
        if (lapack_solver_state() == SOLVER_LOADED)
            solver_setup.state = SETUP_DONE;
        if (!refusal && call->problem.info)
            problem_store(&call->problem, call->problem.info, 0, 0);
        budget.memory[0] = run.budget;
        call->problem.a_is_kept = false;
        if ((refusal != too_large && refusal != no_host_memory) || !split_instead(call, machine, &budget))
            return refusal;
    }
    split_run(operation, &call->problem, &call->pieces, machine, &budget, &call->split);
    return NULL;
}

static void run_on_cpu(struct operation *operation)
{
    const struct lapack_call *call = (const struct lapack_call *)operation;
    call_real_routine(call, false);
    operation->failed = !has_succeeded(&call->problem);
}

static void describe(const struct operation *operation, char *text, size_t size)
{
    const struct problem *problem = &((const struct lapack_call *)operation)->problem;
    int length = snprintf(text, size, "m=%" PRId64 " n=%" PRId64, problem->m, problem->n);
    if (problem->k)
        snprintf(text + length, size - (size_t)length, " k=%" PRId64, problem->k);
}

static void load_solver(struct engine *engine, void *sample)
{
    (void)sample;
    lapack_load(engine, 0);
}

static void describe_setup(const struct operation *operation, struct preparation *preparation)
{
    (void)operation;
    preparation->load = load_solver;
}

const struct operation_kind lapack_kind = {.screen = screen,
                                           key,
                                           predict,
                                           run_on_gpus,
                                           run_on_cpu,
                                           describe,
                                           .open_gpus = open_gpus,
                                           .describe_setup = describe_setup};

/* A GPU needs none of the caller's workspace, but a call with too little of it is still invalid. */
static bool workspace_suffices(const struct lapack_call *call, const struct lapack_job *job)
{
    const struct problem *problem = &call->problem;
    if ((double)problem->lrwork < job->least_lrwork || (double)problem->liwork < job->least_liwork)
        return false;
    if ((double)problem->lwork >= job->least_lwork)
        return true;
    /* A declined call has not been judged in full, and a query would complain of it once too often. */
    if (job->refusal)
        return true;
    call_real_routine(call, true);
    return (double)problem->lwork >= real_at(problem->work, problem->element, 0);
}

/* The job follows the recipe dry. Not inlined, so that its arithmetic stays within the saved state. */
__attribute__((noinline)) static bool inspect(struct lapack_call *call, struct lapack_job *job)
{
    static const struct job_actions none;
    struct problem *problem = &call->problem;
    if (!problem_decode(problem, call->arguments) || problem->a.data == routed_lapack_matrix)
        return false;
    *job = (struct lapack_job){problem, &none, .inspects = true};
    if (problem_is_empty(problem))
        refuse(job, "there is nothing to compute");
    else
        job_follow(job);
    call->refusal = job->refusal;
    return !job->invalid && workspace_suffices(call, job);
}

bool dispatch_lapack(struct lapack_call *call)
{
    const struct problem *problem = &call->problem;
    struct lapack_job job;
    struct caller_state state = caller_state_save();
    bool valid = inspect(call, &job);
    caller_state_restore(&state);
    if (!valid)
        return false;
    call->operation = (struct operation){&lapack_kind,
                                         {.routine = lapack_name(problem->routine, problem->element)},
                                         .lapack_matrix = problem->a.data,
                                         .threads = call->operation.threads};
    bool offloaded = route(&call->operation);
    if (job.standardise && !call->operation.skipped && (!offloaded || job.standardises_both_sides) &&
        has_succeeded(problem)) {
        state = caller_state_save();
        if (has_standard_signs(problem) && may_ever_offload())
            job.standardise(problem);
        caller_state_restore(&state);
    }
    return true;
}
