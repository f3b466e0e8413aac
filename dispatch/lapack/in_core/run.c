#include "dispatch/lapack/in_core/run.h"

#include "devmem/process/threads.h"
#include "dispatch/execute/resident.h"
#include "dispatch/execute/trace.h"
#include "dispatch/lapack/in_core/backup.h"
#include "dispatch/lapack/in_core/survey.h"
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/report/log.h"

#include <stdio.h>

static const char device_failed[] = "a device failed";

static _Atomic enum solver_state state;
static const struct solver_table *table;
static struct solver *solvers[MAX_GPUS];

struct attempt {
    struct lapack_job job;
    struct lapack_run *run;
    struct engine *engine;
    struct gpu *gpu;
    struct solver *solver;
    void *work;
    size_t work_bytes;
    struct backup backup;
    int inputs_expected, inputs_sent;
    double computing_since, check_seconds;
};

enum solver_state lapack_solver_state(void)
{
    return state;
}

enum device_status lapack_load(struct engine *engine, int gpu)
{
    if (state == SOLVER_UNLOADED) {
        table = engine_extension(SOLVER_TABLE_SYMBOL);
        state = table && table->load() == DEVICE_OK ? SOLVER_LOADED : SOLVER_MISSING;
        if (state == SOLVER_MISSING)
            log_message(LOG_LEVEL_WARN, "LAPACK calls stay on the CPU: %s",
                        table ? engine->table->error_text() : "ULMS was built without cuSOLVER");
    }
    if (state == SOLVER_MISSING || !table)
        return DEVICE_FAILED;
    return solvers[gpu] ? DEVICE_OK : table->create(engine->gpus[gpu].device, &solvers[gpu]);
}

/* Keeps the first failure's message. */
static bool succeeded(struct attempt *attempt, enum device_status status)
{
    struct move_result *moved = &attempt->run->moved;
    if (status == DEVICE_OK)
        return true;
    if (!moved->error[0])
        snprintf(moved->error, sizeof moved->error, "%s", attempt->gpu->table->error_text());
    attempt->job.refusal = device_failed;
    return false;
}

static struct stream *stream_of(const struct attempt *attempt)
{
    return attempt->gpu->queues[QUEUE_COMPUTE].stream;
}

static bool drain(struct attempt *attempt)
{
    return succeeded(attempt, queue_drain(&attempt->gpu->queues[QUEUE_COMPUTE])) && !attempt->job.refusal;
}

static bool launch(struct attempt *attempt, const struct step *step)
{
    return succeeded(attempt, table->launch(attempt->solver, stream_of(attempt), step));
}

static bool transfer(struct attempt *attempt, enum move_kind kind, const struct operand_copy *operands,
                     int count)
{
    struct move moves[MAX_OUTPUTS];
    int moving = 0;
    for (int i = 0; i < count; i++)
        if (!operands[i].from_host)
            moves[moving++] = (struct move){kind, attempt->run->gpu, operands[i].host, operands[i].other};
    if (!move_all(attempt->engine, attempt->run->host, moves, moving, &attempt->run->moved))
        attempt->job.refusal = device_failed;
    return !attempt->job.refusal;
}

/* Uploads the inputs that the recipe has named since the last step. Outside its triangle, each is zero. */
static bool send_inputs(struct attempt *attempt)
{
    const struct operand_copy *inputs = &attempt->job.inputs[attempt->inputs_sent];
    int count = attempt->job.input_count - attempt->inputs_sent;
    if (count == 0)
        return true;
    for (int i = 0; i < count; i++) {
        const struct block *host = &inputs[i].host;
        struct step clear = {STEP_CLEAR, host->element, .m = host->region.rows, .n = host->region.cols,
                             .a = inputs[i].other};
        if (host->mask != MASK_FULL && !launch(attempt, &clear))
            return false;
    }
    if (!drain(attempt) || !transfer(attempt, MOVE_UP, inputs, count))
        return false;
    attempt->inputs_sent += count;
    if (attempt->inputs_sent == attempt->inputs_expected)
        backup_start(&attempt->backup);
    attempt->computing_since = clock_seconds();
    return true;
}

static void size_step(struct lapack_job *job, const struct step *step)
{
    struct attempt *attempt = (struct attempt *)job;
    if (step->kind >= SOLVER_STEP_COUNT)
        return;
    if (!table->offers(step->kind)) {
        refuse(job, "this version of cuSOLVER lacks the routine");
        return;
    }
    size_t bytes = 0;
    enum device_status status = table->reserve(attempt->solver, step, &bytes);
    if (status == DEVICE_NO_MEMORY)
        refuse(job, too_large);
    else if (succeeded(attempt, status) && bytes > attempt->work_bytes)
        attempt->work_bytes = bytes;
}

/* What LAPACK leaves behind with a non-zero info is best had from LAPACK. */
static void run_solver(struct attempt *attempt, struct step step)
{
    size_t reserved = attempt->work_bytes;
    if (attempt->job.shapes_vary)
        size_step(&attempt->job, &step);
    if (attempt->work_bytes > reserved)
        refuse(&attempt->job, too_large);
    if (attempt->job.refusal)
        return;
    int32_t info = 0;
    struct step on_info = {STEP_CLEAR,     ELEMENT_S, .m = 1, .n = 1, .a = {attempt->gpu->arena, 1},
                           .vector = &info};
    step.info = attempt->gpu->arena;
    step.work = attempt->work;
    step.work_bytes = attempt->work_bytes;
    double start = clock_seconds();
    bool launched = launch(attempt, &on_info) && launch(attempt, &step);
    on_info.kind = STEP_GET;
    if (launched)
        launch(attempt, &on_info);
    if (drain(attempt) && info != 0)
        refuse(&attempt->job, step_rows[step.kind].failure);
    attempt->run->solver_seconds += clock_seconds() - start;
}

static void run_step(struct lapack_job *job, const struct step *step)
{
    struct attempt *attempt = (struct attempt *)job;
    if (!send_inputs(attempt))
        return;
    if (step->kind < SOLVER_STEP_COUNT)
        run_solver(attempt, *step);
    else if (!launch(attempt, step) || step->kind == STEP_GET || step->kind == STEP_LARGEST ||
             attempt->run->sync)
        drain(attempt);
}

static void run_level3(struct lapack_job *job, const struct call *call)
{
    struct attempt *attempt = (struct attempt *)job;
    struct gpu *gpu = attempt->gpu;
    if (send_inputs(attempt) &&
        succeeded(attempt, gpu->table->kernel(gpu->device, stream_of(attempt), call)) && attempt->run->sync)
        drain(attempt);
}

static void run_survey(struct lapack_job *job, const struct block *block, struct line_sizes *sizes)
{
    struct attempt *attempt = (struct attempt *)job;
    backup_wait(); /* it has the thread pool */
    survey_block(job, attempt->engine->pool, attempt->run->host->copy_threads, block, sizes);
}

static void time_check(struct lapack_job *job, bool begins)
{
    struct attempt *attempt = (struct attempt *)job;
    if (log_enabled(LOG_LEVEL_DEBUG) && !job->refusal && send_inputs(attempt) && drain(attempt))
        attempt->check_seconds += begins ? -clock_seconds() : clock_seconds();
}

/* Follows the recipe dry, and finds the device and host memory that it needs. */
static void make_room(struct attempt *attempt)
{
    struct lapack_job *job = &attempt->job;
    job_follow(job);
    if (job_has_overlap(job)) {
        refuse(job, "an output overlaps another operand");
        job->has_alternative = false;
    }
    if (job->refusal)
        return;
    /* cuSOLVER does not promise that a smaller matrix needs less. */
    attempt->work_bytes *= job->shapes_vary ? 2 : 1;
    size_t bytes = job->peak_bytes + attempt->work_bytes;
    if (bytes > attempt->run->budget || !gpu_arena(attempt->gpu, bytes))
        refuse(job, too_large);
    else if (!backup_open(&attempt->backup, attempt->engine, attempt->run->host, job))
        refuse(job, no_host_memory);
}

static void write_outputs(struct attempt *attempt)
{
    const struct lapack_job *job = &attempt->job;
    if (!transfer(attempt, MOVE_DOWN, job->outputs, job->output_count)) {
        backup_restore(&attempt->backup);
        return;
    }
    for (int i = 0; i < job->output_count; i++)
        if (job->outputs[i].from_host)
            block_unpack(&job->outputs[i].host, job->outputs[i].other);
}

static void follow_live(struct attempt *attempt)
{
    static const struct job_actions actions = {run_step, run_level3, run_survey, .checking = time_check};
    struct lapack_job *job = &attempt->job;
    const char *name = lapack_name(job->problem->routine, job->problem->element);
    attempt->inputs_expected = job->input_count;
    attempt->work = (char *)attempt->gpu->arena + job->peak_bytes;
    *job = (struct lapack_job){job->problem,
                               &actions,
                               .live = true,
                               .careful = job->careful,
                               .arena = (uintptr_t)attempt->gpu->arena,
                               .peak_bytes = job->peak_bytes};
    job_follow(job);
    /* Even after a failure: nothing may still be using the arena when the next job gets it. */
    drain(attempt);
    if (attempt->inputs_sent > 0)
        trace_kernels(name, attempt->run->gpu, attempt->computing_since);
    backup_wait();
    if (!job->refusal) {
        log_message(LOG_LEVEL_DEBUG, "%s: checked in %.0f us; passed, with %.1f%% of the allowance used",
                    name, 1e6 * attempt->check_seconds, 100 * job->worst_error);
        write_outputs(attempt);
    }
    backup_close();
    job_free(job);
}

static void try_way(struct attempt *attempt, bool careful)
{
    static const struct job_actions sizing = {.step = size_step};
    *attempt = (struct attempt){{attempt->run->problem, &sizing, .careful = careful},
                                attempt->run,
                                attempt->engine,
                                attempt->gpu,
                                .solver = attempt->solver};
    make_room(attempt);
    if (!attempt->job.refusal)
        follow_live(attempt);
}

const char *lapack_run(struct engine *engine, struct lapack_run *run)
{
    struct attempt attempt = {.run = run, .engine = engine, .gpu = &engine->gpus[run->gpu]};
    enum device_status status = lapack_load(engine, run->gpu);
    if (state == SOLVER_MISSING)
        return "cuSOLVER is not available";
    if (status == DEVICE_NO_MEMORY)
        return too_large;
    if (!succeeded(&attempt, status))
        return device_failed;
    attempt.solver = solvers[run->gpu];
    const struct lapack_job *job = &attempt.job;
    try_way(&attempt, !run->quick_way);
    if (job->refusal && job->refusal != device_failed && job->has_alternative && run->careful_way)
        try_way(&attempt, true);
    return job->refusal;
}

static void run_job(struct engine *engine, void *context)
{
    struct lapack_run *run = context;
    const struct problem *given = run->problem;
    struct problem problem = *given;
    if (run->reuse && !copies_fetch_and_prove(engine, run->host, run->reuse)) {
        run->refusal = run->reuse->inputs[0].mishap;
        return;
    }
    problem.kept_a = run->reuse ? run->reuse->inputs[0].device : problem.kept_a;
    run->problem = &problem;
    run->budget = memory_budget(engine, run->gpu);
    run->refusal = lapack_run(engine, run);
    run->problem = given;
}

const char *run_in_core(struct lapack_run *run, const struct job_terms *terms, struct outcome *outcome)
{
    if (!submit_job(terms, run_job, NULL, run))
        return why_no_engine();
    outcome->bytes_up += run->moved.bytes_up;
    outcome->bytes_down += run->moved.bytes_down;
    if (run->moved.error[0]) {
        outcome->recovered = true;
        note_device_failure(outcome->routine, run->moved.error);
    }
    if (!run->refusal)
        outcome->gpus |= 1U << run->gpu;
    return run->refusal;
}
