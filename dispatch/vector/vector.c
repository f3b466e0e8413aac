#include "dispatch/vector/vector.h"

#include "devmem/process/loader_locks.h"
#include "devmem/process/threads.h"
#include "dispatch/report/log.h"
#include "dispatch/report/report.h"
#include "dispatch/route/caller_state.h"
#include "dispatch/route/gate.h"
#include "dispatch/vector/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *name_of(const struct vector_call *call)
{
    static const char *const names[VECTOR_OPERATION_COUNT][ELEMENT_COUNT] = {
        [VECTOR_GEMV] = {"sgemv", "dgemv", "cgemv", "zgemv"},
        [VECTOR_AXPY] = {"saxpy", "daxpy", "caxpy", "zaxpy"},
        [VECTOR_DOT] = {"sdot", "ddot", "cdotu", "zdotu"},
        [VECTOR_DOTC] = {"sdot", "ddot", "cdotc", "zdotc"},
        [VECTOR_SCAL] = {"sscal", "dscal", "cscal", "zscal"},
        [VECTOR_SCAL_REAL] = {"sscal", "dscal", "csscal", "zdscal"},
        [VECTOR_NRM2] = {"snrm2", "dnrm2", "scnrm2", "dznrm2"},
        [VECTOR_COPY] = {"scopy", "dcopy", "ccopy", "zcopy"},
    };
    return names[call->operation][call->element];
}

/* The calls that the reference BLAS returns from at once. */
static bool does_nothing(const struct vector_call *call)
{
    switch (call->operation) {
    case VECTOR_GEMV:
        return scalar_is_zero(call->alpha) && call->beta.real == 1 && call->beta.imag == 0;
    case VECTOR_AXPY:
        return scalar_is_zero(call->alpha);
    case VECTOR_SCAL:
    case VECTOR_SCAL_REAL:
        return call->y.step <= 0;
    default:
        return false;
    }
}

static void simplify_steps(struct vector_call *call)
{
    if (vector_x_length(call) == 1)
        call->x.step = 1;
    if (vector_y_length(call) == 1)
        call->y.step = 1;
    if (call->operation == VECTOR_NRM2)
        call->x.step = labs(call->x.step);
}

/* NULL if the job ran, else why not. */
static const char *submit(struct vector_job *job)
{
    const struct bid bid = {.must_offload = true};
    const char *reason = NULL;
    const struct machine *machine = gate_started_machine(&reason);
    if (!machine)
        return reason;
    job->host = &machine->host;
    return gate_run(&bid, vector_job_run, NULL, job) ? NULL : "the GPUs cannot be used now";
}

static void report(const struct vector_job *job, double seconds)
{
    const struct outcome outcome = {
        .routine = name_of(&job->call),
        .route = job->reason ? ROUTE_CPU : ROUTE_GPU,
        .reason = job->reason,
        .recovered = job->status == VECTOR_DONE && job->error[0],
        .gpus = job->reason ? 0 : 1U << job->gpu,
        .seconds = seconds,
        .bytes_up = job->moved.bytes_up,
        .bytes_down = job->moved.bytes_down,
    };
    char shape[64] = "";
    if (log_enabled(LOG_LEVEL_INFO) && job->call.operation == VECTOR_GEMV)
        snprintf(shape, sizeof shape, "m=%" PRId64 " n=%" PRId64, job->call.m, job->call.n);
    else if (log_enabled(LOG_LEVEL_INFO))
        snprintf(shape, sizeof shape, "n=%" PRId64, job->call.n);
    report_call(&outcome, shape);
}

/* Not inlined, so that none of its arithmetic can be moved outside the saved state. */
static __attribute__((noinline)) bool compute(struct vector_job *job, bool in_device_memory)
{
    double began = clock_seconds();
    if (does_nothing(&job->call)) {
        job->reason = "nothing to compute";
        job->status = VECTOR_DONE;
    } else if (in_device_memory || !(job->reason = gate_spares_managed(true))) {
        simplify_steps(&job->call);
        const char *refusal = submit(job);
        if (refusal && in_device_memory && loader_await_others())
            refusal = submit(job);
        if (job->error[0])
            gate_device_failed(name_of(&job->call), job->error);
        if (job->status == VECTOR_UNTOUCHED)
            job->reason = refusal ? refusal : "a device operation failed";
        if (job->status != VECTOR_DONE && (in_device_memory || job->status == VECTOR_LOST))
            gate_abandon(name_of(&job->call), job->error[0] ? job->error : job->reason);
    }
    report(job, clock_seconds() - began);
    return job->status != VECTOR_UNTOUCHED;
}

bool dispatch_vector(const struct vector_call *call, struct scalar *result)
{
    const void *const operands[VECTOR_OPERAND_COUNT] = {call->a.data, call->x.data, call->y.data};
    struct placement placements[VECTOR_OPERAND_COUNT] = {0};
    bool resident = false, in_device_memory = false;
    for (int i = 0; i < VECTOR_OPERAND_COUNT; i++) {
        if (operands[i])
            placements[i] = gate_locate(operands[i]);
        resident |= is_resident(placements[i]);
        in_device_memory |= placements[i].kind == MEMORY_DEVICE;
    }
    if (!resident)
        return false;
    struct caller_state state = caller_state_save();
    struct vector_job job = {.call = *call, .placements = {placements[0], placements[1], placements[2]}};
    bool done = compute(&job, in_device_memory);
    *result = job.result;
    caller_state_restore(&state);
    return done;
}
