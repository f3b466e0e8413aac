#include "dispatch/vector/vector.h"

#include "dispatch/route/route.h"
#include "dispatch/vector/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct routed_vector_call {
    struct operation operation;
    struct vector_job job;
};

const char *vector_name(const struct vector_call *call)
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
        [VECTOR_SYMV] = {"ssymv", "dsymv", "chemv", "zhemv"},
        [VECTOR_TRMV] = {"strmv", "dtrmv", "ctrmv", "ztrmv"},
        [VECTOR_TRSV] = {"strsv", "dtrsv", "ctrsv", "ztrsv"},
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

static const char *screen(struct operation *operation)
{
    struct vector_job *job = &((struct routed_vector_call *)operation)->job;
    if (does_nothing(&job->call)) {
        job->status = VECTOR_DONE;
        return "nothing to compute";
    }
    simplify_steps(&job->call);
    return NULL;
}

static const char *run_on_gpus(struct operation *operation, const struct machine *machine)
{
    struct vector_job *job = &((struct routed_vector_call *)operation)->job;
    struct outcome *outcome = &operation->outcome;
    job->host = &machine->host;
    if (!submit_job(&operation->terms, vector_job_run, NULL, job))
        return why_no_engine();
    if (job->error[0])
        note_device_failure(outcome->routine, job->error);
    const char *failure = "a device operation failed";
    if (job->status != VECTOR_DONE &&
        (operation->residence == IN_DEVICE_MEMORY || job->status == VECTOR_LOST))
        abort_uncomputed(outcome->routine, job->error[0] ? job->error : failure);
    outcome->bytes_up = job->moved.bytes_up;
    outcome->bytes_down = job->moved.bytes_down;
    if (job->status != VECTOR_DONE)
        return failure;
    outcome->reason = job->reason;
    outcome->route = job->reason ? ROUTE_CPU : ROUTE_GPU;
    outcome->gpus = job->reason ? 0 : 1U << job->gpu;
    outcome->recovered = job->error[0];
    return NULL;
}

/* The entry code jumps to the real routine afterwards, so that it returns its result in its own way. */
static void leave_to_real_routine(struct operation *operation)
{
    (void)operation;
}

void vector_describe(const struct vector_call *call, char *text, size_t size)
{
    if (call->operation == VECTOR_GEMV)
        snprintf(text, size, "m=%" PRId64 " n=%" PRId64, call->m, call->n);
    else
        snprintf(text, size, "n=%" PRId64, call->n);
}

static void describe(const struct operation *operation, char *text, size_t size)
{
    vector_describe(&((const struct routed_vector_call *)operation)->job.call, text, size);
}

bool dispatch_vector(const struct vector_call *call, struct scalar *result)
{
    static const struct operation_kind kind = {screen, .run_on_gpus = run_on_gpus,
                                               .run_on_cpu = leave_to_real_routine, .describe = describe};
    const void *const operands[VECTOR_OPERAND_COUNT] = {call->a.data, call->x.data, call->y.data};
    struct placement placements[VECTOR_OPERAND_COUNT] = {0};
    for (int i = 0; i < VECTOR_OPERAND_COUNT; i++)
        if (operands[i])
            placements[i] = locate_memory(operands[i]);
    enum residence residence = residence_of(placements, VECTOR_OPERAND_COUNT);
    if (residence == IN_HOST_MEMORY)
        return false;
    struct routed_vector_call self = {
        {&kind, .outcome.routine = vector_name(call), .residence = residence},
        {.call = *call, .placements = {placements[0], placements[1], placements[2]}}};
    route(&self.operation);
    *result = self.job.result;
    return self.job.status != VECTOR_UNTOUCHED;
}
