#include "dispatch/lapack/run.h"

#include "devmem/process/threads.h"
#include "dispatch/execute/trace.h"
#include "dispatch/lapack/backup.h"
#include "dispatch/report/log.h"

#include <stdio.h>
#include <stdlib.h>

static const char device_failed[] = "a device failed", too_large[] = "does not fit in GPU memory",
                  no_host_memory[] = "not enough host memory";

static _Atomic enum solver_state state;
static const struct solver_table *table;
static struct solver *solvers[MAX_GPUS];

struct attempt {
    struct lapack_run *run;
    struct engine *engine;
    struct gpu *gpu;
    struct solver *solver;
    struct recipe recipe;
    struct findings *on_device, findings;
    void *work;
    size_t work_bytes;
};

enum solver_state lapack_solver_state(void)
{
    return state;
}

static bool load(const struct engine *engine)
{
    if (state == SOLVER_UNLOADED) {
        table = engine_extension(SOLVER_TABLE_SYMBOL);
        state = table && table->load() == DEVICE_OK ? SOLVER_LOADED : SOLVER_MISSING;
        if (state == SOLVER_MISSING)
            log_message(LOG_LEVEL_WARN, "LAPACK calls stay on the CPU: %s",
                        table ? engine->table->error_text() : "ULMS was built without cuSOLVER");
    }
    return state == SOLVER_LOADED;
}

/* Keeps the first failure's message. */
static bool succeeded(struct attempt *attempt, enum device_status status)
{
    struct move_result *moved = &attempt->run->moved;
    if (status != DEVICE_OK && !moved->error[0])
        snprintf(moved->error, sizeof moved->error, "%s", attempt->gpu->table->error_text());
    return status == DEVICE_OK;
}

/* Waits even after a failure: nothing may still be using the arena when the next job gets it. */
static bool finish(struct attempt *attempt, bool launched)
{
    return succeeded(attempt, queue_drain(&attempt->gpu->queues[QUEUE_COMPUTE])) && launched;
}

static bool launch(struct attempt *attempt, const struct step *step)
{
    struct gpu *gpu = attempt->gpu;
    struct stream *stream = gpu->queues[QUEUE_COMPUTE].stream;
    enum device_status status;
    if (step->kind == STEP_TRSM) {
        struct call call = step_as_trsm(step);
        status = gpu->table->kernel(gpu->device, stream, &call);
    } else {
        status = table->launch(attempt->solver, stream, step);
    }
    return succeeded(attempt, status) && (!attempt->run->sync || finish(attempt, true));
}

static bool launch_steps(struct attempt *attempt)
{
    for (int i = 0; i < attempt->recipe.step_count; i++) {
        struct step step = attempt->recipe.steps[i];
        step.info = &attempt->on_device->info[i];
        step.work = attempt->work;
        step.work_bytes = attempt->work_bytes;
        if (!launch(attempt, &step))
            return false;
    }
    return true;
}

static int64_t real_count(const struct operand_copy *operand)
{
    return operand->device.ld * operand->host.region.cols *
           (element_is_complex(operand->host.element) ? 2 : 1);
}

static bool launch_sums(struct attempt *attempt, const struct operand_copy *operands, int count)
{
    for (int i = 0; i < count; i++) {
        struct step sum = {.kind = STEP_SUM,
                           .element = element_real(operands[i].host.element),
                           .m = real_count(&operands[i]),
                           .a = operands[i].device,
                           .vector = &attempt->on_device->sums[i]};
        if (operands[i].screen != SCREEN_NONE && !launch(attempt, &sum))
            return false;
    }
    return true;
}

static bool passes_screens(const struct findings *findings, const struct operand_copy *operands, int count)
{
    for (int i = 0; i < count; i++) {
        double sum = real_at(&findings->sums[i], operands[i].host.element, 0);
        if (operands[i].screen != SCREEN_NONE && !__builtin_isfinite(sum))
            return false;
        /* About the square root of what can be represented with every digit. */
        double bound = element_real(operands[i].host.element) == ELEMENT_S ? 1e15 : 1e145;
        if (operands[i].screen == SCREEN_MODERATE &&
            (sum > 1000 * bound || sum * bound < (double)real_count(&operands[i])))
            return false;
    }
    return true;
}

static bool transfer(struct attempt *attempt, enum move_kind kind, const struct operand_copy *operands,
                     int count)
{
    struct move moves[MAX_INPUTS + MAX_OUTPUTS];
    for (int i = 0; i < count; i++)
        moves[i] = (struct move){kind, attempt->run->gpu, operands[i].host, operands[i].device};
    return move_all(attempt->engine, attempt->run->host, moves, count, &attempt->run->moved);
}

static bool fetch_findings(struct attempt *attempt)
{
    enum { WORDS = sizeof(struct findings) / sizeof(double) };
    const struct operand_copy findings = {
        .host = {{&attempt->findings, WORDS}, ELEMENT_D, {0, 0, WORDS, 1}, MASK_FULL},
        .device = {attempt->on_device, WORDS}};
    return transfer(attempt, MOVE_DOWN, &findings, 1);
}

/* Makes the recipe, in device memory that is there. */
static const char *lay_out(struct attempt *attempt, const struct problem *problem, bool careful)
{
    struct recipe *recipe = &attempt->recipe;
    recipe_make(recipe, problem, careful, NULL);
    if (recipe_has_overlap(recipe))
        return "an output overlaps another operand";
    if (recipe->bytes > attempt->run->budget)
        return too_large;
    attempt->work_bytes = 0;
    for (int i = 0; i < recipe->step_count; i++) {
        size_t bytes = 0;
        enum device_status status = recipe->steps[i].kind == STEP_TRSM
                                        ? DEVICE_OK
                                        : table->reserve(attempt->solver, &recipe->steps[i], &bytes);
        if (status == DEVICE_NO_MEMORY || bytes > attempt->run->budget - recipe->bytes)
            return too_large;
        if (!succeeded(attempt, status))
            return device_failed;
        if (bytes > attempt->work_bytes)
            attempt->work_bytes = bytes;
    }
    char *arena = gpu_arena(attempt->gpu, recipe->bytes + attempt->work_bytes);
    if (!arena)
        return too_large;
    recipe_make(recipe, problem, careful, arena);
    attempt->on_device = (struct findings *)arena;
    attempt->work = arena + recipe->bytes;
    return NULL;
}

/* Inputs are screened before any solver sees them, since an iteration on NaN need not end. */
static const char *upload(struct attempt *attempt)
{
    const struct recipe *recipe = &attempt->recipe;
    /* Sums run over padding and unused triangles too. */
    const struct step clear = {.kind = STEP_CLEAR, .m = (int64_t)recipe->bytes, .a.data = attempt->on_device};
    if (!finish(attempt, launch(attempt, &clear)) ||
        !transfer(attempt, MOVE_UP, recipe->inputs, recipe->input_count) ||
        !finish(attempt, launch_sums(attempt, recipe->inputs, recipe->input_count)) ||
        !fetch_findings(attempt))
        return device_failed;
    return passes_screens(&attempt->findings, recipe->inputs, recipe->input_count)
               ? NULL
               : "input that is not finite, or is badly scaled";
}

static const char *compute(struct attempt *attempt, struct backup *backup)
{
    const struct recipe *recipe = &attempt->recipe;
    backup_start(backup);
    double start = clock_seconds();
    bool done =
        finish(attempt, launch_steps(attempt) && launch_sums(attempt, recipe->outputs, recipe->output_count));
    attempt->run->step_seconds = clock_seconds() - start;
    const struct problem *problem = attempt->run->problem;
    trace_kernels(lapack_name(problem->routine, problem->element), attempt->run->gpu, start);
    backup_wait();
    if (!done || !fetch_findings(attempt))
        return device_failed;
    /* What LAPACK leaves behind with a non-zero info is best had from LAPACK. */
    for (int i = 0; i < recipe->step_count; i++)
        if (attempt->findings.info[i] != 0)
            return recipe->refusal;
    return passes_screens(&attempt->findings, recipe->outputs, recipe->output_count)
               ? NULL
               : "a result that is not finite";
}

/* `retry` tells whether the careful recipe may succeed where this one did not. */
static const char *try_recipe(struct attempt *attempt, const struct problem *problem, bool careful,
                              bool *retry)
{
    const struct recipe *recipe = &attempt->recipe;
    const char *reason = lay_out(attempt, problem, careful);
    *retry = reason == too_large && recipe->has_alternative;
    if (reason)
        return reason;
    struct backup backup;
    if (!backup_open(&backup, attempt->engine, attempt->run->host, recipe))
        return no_host_memory;
    reason = upload(attempt);
    if (!reason) {
        reason = compute(attempt, &backup);
        *retry = reason && reason != device_failed && recipe->has_alternative;
    }
    if (!reason && !transfer(attempt, MOVE_DOWN, recipe->outputs, recipe->output_count)) {
        backup_restore(&backup);
        reason = device_failed;
    }
    backup_close();
    return reason;
}

static const char *solve(struct attempt *attempt, const struct problem *problem)
{
    bool retry = false;
    const char *reason = try_recipe(attempt, problem, false, &retry);
    return retry ? try_recipe(attempt, problem, true, &retry) : reason;
}

static const char *solve_with_wide_pivots(struct attempt *attempt, const struct problem *problem)
{
    int64_t count = problem_order(problem);
    int64_t *pivots = calloc((size_t)count, sizeof *pivots);
    if (!pivots)
        return no_host_memory;
    bool given = problem->routine == LAPACK_GETRS;
    for (int64_t i = 0; given && i < count; i++)
        pivots[i] = problem_pivot(problem, i);
    struct problem wide = *problem;
    wide.vector = pivots;
    wide.wide_pivots = true;
    const char *reason = solve(attempt, &wide);
    for (int64_t i = 0; !reason && !given && i < count; i++)
        ((int32_t *)problem->vector)[i] = (int32_t)pivots[i];
    free(pivots);
    return reason;
}

const char *lapack_run(struct engine *engine, struct lapack_run *run)
{
    struct attempt attempt = {.run = run, .engine = engine, .gpu = &engine->gpus[run->gpu]};
    if (!load(engine))
        return "cuSOLVER is not available";
    if (!solvers[run->gpu]) {
        enum device_status status = table->create(attempt.gpu->device, &solvers[run->gpu]);
        if (status == DEVICE_NO_MEMORY)
            return too_large;
        if (!succeeded(&attempt, status))
            return device_failed;
    }
    attempt.solver = solvers[run->gpu];
    const struct problem *problem = run->problem;
    return lapack_has_pivots(problem->routine) && !problem->wide_pivots
               ? solve_with_wide_pivots(&attempt, problem)
               : solve(&attempt, problem);
}
