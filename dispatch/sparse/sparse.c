#include "dispatch/sparse/sparse.h"

#include "dispatch/report/log.h"
#include "dispatch/sparse/cost.h"
#include "dispatch/sparse/offload.h"
#include "dispatch/sparse/rows.h"

#include <inttypes.h>
#include <stdio.h>

/* Narrower panels would spend their time reading the sparse matrix again. */
enum { NARROWEST_PANEL = 32 };

static struct setup library_setup;
static _Atomic bool library_missing;

static uintptr_t end_of(const struct sparse_kernel *product, struct matrix matrix, int64_t rows)
{
    return (uintptr_t)matrix.data + matrix_span_bytes(matrix, product->element, sparse_stored(product, rows));
}

static const char *screen(struct operation *operation)
{
    struct spmm_call *call = (struct spmm_call *)operation;
    struct sparse_kernel *product = &call->product;
    product->s.entries = rows_estimate_entries(call);
    product->reproducible = settings_in_force()->reproducible;
    operation->multiplications = (double)product->s.entries * (double)product->width * SPARSE_WEIGHT;
    if (product->s.entries == 0 || scalar_is_zero(product->alpha))
        return "nothing to multiply";
    operation->outcome.shape =
        (struct call_shape){.sizes = {product->s.rows, product->s.cols, product->s.entries, product->width}};
    if ((uintptr_t)product->b.data < end_of(product, product->c, sparse_c_rows(product)) &&
        (uintptr_t)product->c.data < end_of(product, product->b, sparse_b_rows(product)))
        return "the output overlaps an input";
    if (product->reproducible && product->trans != 'N')
        return "cuSPARSE's transposed product is not reproducible";
    return library_missing ? "cuSPARSE is unavailable" : NULL;
}

static struct timing_key key(const struct operation *operation)
{
    const struct spmm_call *call = (const struct spmm_call *)operation;
    const struct sparse_kernel *product = &call->product;
    return (struct timing_key){call->library,
                               operation->outcome.routine,
                               {product->s.rows, product->s.cols, product->s.entries, product->width},
                               product->trans << 2 | product->row_major << 1 | scalar_is_zero(product->beta)};
}

static void predict(struct operation *operation, const struct machine *machine, struct prediction *prediction)
{
    *prediction = spmm_cost(&((struct spmm_call *)operation)->product, machine, SPARSE_GPU);
    prediction->setup = &library_setup;
}

static const char *run_job(struct operation *operation, struct spmm_job *job)
{
    struct outcome *outcome = &operation->outcome;
    if (!submit_job(&operation->terms, spmm_offload, NULL, job))
        return why_no_engine();
    if (job->library_missing && !atomic_exchange(&library_missing, true))
        log_message(LOG_LEVEL_WARN, "sparse products stay on the CPU: %s", job->moved.error);
    if (job->refusal)
        return job->refusal;
    operation->raised |= job->moved.raised;
    outcome->gpus = 1U << SPARSE_GPU;
    outcome->bytes_up = job->moved.bytes_up;
    outcome->bytes_down = job->moved.bytes_down;
    outcome->recovered = job->finished_columns < job->product.width;
    if (outcome->recovered)
        note_device_failure(outcome->routine, job->moved.error);
    return NULL;
}

static const char *run_on_gpus(struct operation *operation, const struct machine *machine)
{
    struct spmm_call *call = (struct spmm_call *)operation;
    struct spmm_job job = {call->product, &machine->host,
                           .narrowest_panel =
                               settings_in_force()->offload == OFFLOAD_ALWAYS ? 1 : NARROWEST_PANEL};
    const struct sparse_kernel *product = &call->product;
    operation->operands[OPERAND_B] =
        dense_operand(product->b, product->element, sparse_stored(product, sparse_b_rows(product)));
    operation->operands[OPERAND_C] =
        dense_operand(product->c, product->element, sparse_stored(product, sparse_c_rows(product)));
    struct packed_rows packed;
    const char *refusal = rows_pack(call, &packed);
    if (!refusal) {
        job.product.s = packed.csr;
        refusal = run_job(operation, &job);
    }
    rows_free(&packed);
    if (operation->outcome.recovered) {
        route_enter_real_routine(operation);
        call->compute(call, job.finished_columns);
        route_leave_real_routine(operation);
    }
    return refusal;
}

static void run_on_cpu(struct operation *operation)
{
    struct spmm_call *call = (struct spmm_call *)operation;
    call->compute(call, 0);
}

static void describe(const struct operation *operation, char *text, size_t size)
{
    const struct sparse_kernel *product = &((const struct spmm_call *)operation)->product;
    snprintf(text, size, "rows=%" PRId64 " cols=%" PRId64 " entries=%" PRId64 " width=%" PRId64,
             product->s.rows, product->s.cols, product->s.entries, product->width);
}

static void describe_setup(const struct operation *operation, struct preparation *preparation)
{
    (void)operation;
    preparation->load = spmm_load;
}

const struct operation_kind spmm_kind = {
    screen,           key, predict, run_on_gpus, run_on_cpu, describe, .describe_setup = describe_setup,
    .irregular = true};
