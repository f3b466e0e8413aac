/* Handing jobs to the engine, and what follows when they fail. */
#include "devmem/copy/loan.h"
#include "devmem/process/exits.h"
#include "devmem/process/loader_locks.h"
#include "dispatch/report/log.h"
#include "dispatch/route/gpus.h"
#include "perfdb/model/arithmetic.h"

#include <stdlib.h>
#include <unistd.h>

enum { MOST_FAILURES_IN_A_ROW = 8 };

static _Atomic int failures, failures_in_a_row;

struct borrowing_job {
    struct loan loan;
    void (*job)(struct engine *, void *);
    void *context;
    struct engine *engine;
    struct pace pace;
    bool ran;
};

static void run_hosted(void *context)
{
    struct borrowing_job *self = context;
    self->job(self->engine, self->context);
}

static void host(struct engine *engine, void *context)
{
    (void)engine;
    loan_host(context, run_hosted, context);
}

static void submit(void *context)
{
    struct borrowing_job *self = context;
    self->ran = engine_run_paced(host, NULL, self, self->pace);
}

static void end_loan(void *context)
{
    loan_end(context);
}

static bool run_borrowing(void (*job)(struct engine *, void *), void *context, struct pace pace)
{
    struct borrowing_job self = {.job = job, context, engine_await(), pace};
    if (!self.engine || self.engine->gpus[0].properties.uses_cpu_blas ||
        !loan_begin(&self.loan, self.engine->pool))
        return engine_run_paced(job, NULL, context, pace);
    self.pace.crowded = true;
    call_guarded(submit, end_loan, &self);
    end_loan(&self);
    return self.ran;
}

bool submit_job(const struct job_terms *terms, void (*job)(struct engine *, void *),
                void (*meanwhile)(void *), void *context)
{
    int failures_before = failures;
    struct pace pace = {terms->gpu_seconds, terms->must_offload, 0, .signal_mask = terms->signal_mask};
    if (!terms->must_offload && !calls_wait_for_gpus(settings_in_force()))
        pace.patience =
            lesser(greater(terms->cpu_seconds - terms->gpu_seconds, 1e-4) / 2, LOADER_PATIENCE_SECONDS);
    bool ran = terms->borrows && !meanwhile ? run_borrowing(job, context, pace)
                                            : engine_run_paced(job, meanwhile, context, pace);
    /* A failure is reported after its job, so it shows when the next one has run. */
    static _Atomic int failures_at_last_job;
    if (ran && atomic_exchange(&failures_at_last_job, failures_before) == failures_before &&
        failures == failures_before)
        failures_in_a_row = 0;
    return ran;
}

void note_device_failure(const char *routine, const char *cause)
{
    log_message(failures++ ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
                "%s: the GPU failed (%s); finishing on the CPU", routine, cause);
    if (++failures_in_a_row >= MOST_FAILURES_IN_A_ROW)
        engine_retire("the GPU kept failing");
}

void abort_uncomputed(const char *routine, const char *cause)
{
    /* The process is ending anyway, and should do so with the status that it chose. */
    const unsigned exit_patience_seconds = 10;
    if (engine_exits_elsewhere())
        sleep(exit_patience_seconds);
    log_message(LOG_LEVEL_ERROR, "%s: an operand is in GPU memory and cannot be computed: %s", routine,
                cause);
    abort();
}
