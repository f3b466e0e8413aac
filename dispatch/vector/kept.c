#include "dispatch/vector/kept.h"

#include "devmem/types/scalar.h"
#include "dispatch/route/route.h"
#include "dispatch/vector/job.h"
#include "dispatch/vector/vector.h"
#include "perfdb/model/arithmetic.h"

#include <fenv.h>

/* The steps of a triangular solve follow each other. */
static const double solve_row_seconds = 0.08e-6;
/* Fetching the sample, and the part of the proof that no kernel hides. */
static const double proof_seconds = 40e-6;
/* Most libraries solve with one thread. */
static const double one_core_bandwidth = 12e9;

struct kept_call {
    struct operation operation;
    const struct vector_call *call;
    const struct real_vector_routine *real;
};

static const struct vector_call *call_of(const struct operation *operation)
{
    return ((const struct kept_call *)operation)->call;
}

static struct block matrix_of(const struct vector_call *call)
{
    unsigned mask = call->uplo ? mask_of_triangle(call->uplo, call->diag) : MASK_FULL;
    return (struct block){call->a, call->element, {0, 0, call->m, call->n}, mask};
}

static const char *screen(struct operation *operation)
{
    const struct vector_call *call = call_of(operation);
    struct block a = matrix_of(call), x = vector_block(call->x, call->element, vector_x_length(call)),
                 y = vector_block(call->y, call->element, vector_y_length(call));
    /* Memory sets the pace, at which gemm does about this many for each byte. */
    operation->multiplications = block_bytes(&a);
    operation->outcome.shape = shape_of_vector_call(call);
    if (scalar_is_zero(call->alpha))
        return "alpha is zero";
    if (blocks_overlap(&a, &y) || (vector_x_length(call) && blocks_overlap(&x, &y)))
        return "the output overlaps an input";
    operation->reuse.inputs[0].block = a;
    return NULL;
}

static struct timing_key key(const struct operation *operation)
{
    const struct vector_call *call = call_of(operation);
    return (struct timing_key){((const struct kept_call *)operation)->real->library,
                               operation->outcome.routine,
                               {call->m, call->n},
                               (uint64_t)call->trans << 8 | (uint64_t)call->uplo};
}

static void predict(struct operation *operation, const struct machine *machine, struct prediction *prediction)
{
    const struct vector_call *call = call_of(operation);
    const struct reusable *a = &operation->reuse.inputs[0];
    const struct processor *cpu = &machine->host.processor, *gpu = &machine->gpus[0].processor;
    bool solves = call->operation == VECTOR_TRSV;
    double bytes = block_bytes(&a->block) / (call->uplo ? 2 : 1), size = (double)element_size(call->element);
    double down = size * (double)vector_y_length(call);
    double up = size * (double)vector_x_length(call) + (vector_call_reads_output(call) ? down : 0);
    double kernel =
        gpu->latency + bytes / gpu->bandwidth + (solves ? (double)call->n * solve_row_seconds : 0);
    double moving = move_seconds(machine, 0, up, down) + proof_seconds;
    double cpu_seconds = bytes / (solves ? lesser(cpu->bandwidth, one_core_bandwidth) : cpu->bandwidth);
    *prediction = (struct prediction){.obstacle = a->on_card ? NULL : a->why_not,
                                      .cpu_seconds = cpu_seconds,
                                      .gpu_seconds = kernel + moving,
                                      .card = {kernel, up, down},
                                      .cpu_joules = cpu_seconds * cpu->watts,
                                      .gpu_joules = kernel * gpu->watts + moving * cpu->watts};
}

/* That makes infinities without any overflow. */
static bool divides_by_zero(const struct vector_call *call)
{
    for (int64_t i = 0; call->operation == VECTOR_TRSV && call->diag == 'N' && i < call->n; i++)
        if (scalar_is_zero(scalar_load(matrix_at(call->a, call->element, i, i), call->element)))
            return true;
    return false;
}

static const char *run_on_gpus(struct operation *operation, const struct machine *machine)
{
    struct vector_job job = {*call_of(operation), .host = &machine->host, .reuse = &operation->reuse};
    struct outcome *outcome = &operation->outcome;
    if (!submit_job(&operation->terms, vector_job_run, NULL, &job))
        return why_no_engine();
    outcome->bytes_up += job.moved.bytes_up;
    outcome->bytes_down += job.moved.bytes_down;
    outcome->recovered |= job.error[0] != '\0';
    if (job.error[0])
        note_device_failure(outcome->routine, job.error);
    if (job.status != VECTOR_DONE)
        return job.reason ? job.reason : "the GPU failed";
    outcome->gpus = 1;
    operation->raised |= job.moved.raised;
    if ((operation->raised & FE_OVERFLOW) && divides_by_zero(&job.call))
        operation->raised &= ~(unsigned)FE_OVERFLOW;
    return NULL;
}

static void run_on_cpu(struct operation *operation)
{
    const struct real_vector_routine *real = ((struct kept_call *)operation)->real;
    real->forward(real);
}

static void describe(const struct operation *operation, char *text, size_t size)
{
    vector_describe(call_of(operation), text, size);
}

bool vector_call_is_in_host_memory(const struct vector_call *call)
{
    struct placement placements[] = {locate_memory(call->a.data), locate_memory(call->y.data),
                                     locate_memory(call->x.data ? call->x.data : call->y.data)};
    return residence_of(placements, VECTOR_OPERAND_COUNT) == IN_HOST_MEMORY;
}

/* This may be the first reading of the settings. */
static bool is_wanted(void)
{
    struct caller_state state = caller_state_save();
    bool on = reuse_is_on();
    caller_state_restore(&state);
    return on;
}

bool dispatch_kept_vector(const struct vector_call *call, const struct real_vector_routine *real)
{
    static const struct operation_kind kind = {screen,     key,      predict,           run_on_gpus,
                                               run_on_cpu, describe, .needs_copy = true};
    uint64_t elements = 0;
    if (__builtin_mul_overflow(call->m, call->n, &elements) ||
        elements < SMALLEST_KEPT_BYTES / element_size(call->element) || small_call_limit == UINT64_MAX ||
        routed_lapack_matrix || !is_wanted() || !vector_call_is_in_host_memory(call))
        return false;
    struct kept_call self = {
        {&kind, .outcome.routine = vector_name(call), .threads = real->threads}, call, real};
    route(&self.operation);
    return true;
}
