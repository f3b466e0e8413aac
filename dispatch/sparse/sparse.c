#include "dispatch/sparse/sparse.h"

#include "devmem/process/threads.h"
#include "dispatch/report/log.h"
#include "dispatch/route/caller_state.h"
#include "dispatch/route/gate.h"
#include "dispatch/sparse/cost.h"
#include "dispatch/sparse/history.h"
#include "dispatch/sparse/offload.h"
#include "dispatch/sparse/rows.h"

#include <inttypes.h>
#include <stdio.h>

/* Narrower panels would spend their time reading the sparse matrix again. */
enum { NARROWEST_PANEL = 32 };

static _Atomic bool library_loaded, library_missing;

struct attempt {
    struct spmm_call *call;
    struct caller_state state;
    struct spmm_job job;
    struct bid bid;
    double gpu_seconds; /* predicted, without the margin */
    struct outcome outcome;
};

static uintptr_t end_of(const struct sparse_kernel *product, struct matrix matrix, int64_t rows)
{
    return (uintptr_t)matrix.data + matrix_span_bytes(matrix, product->element, sparse_stored(product, rows));
}

/* What keeps the call on the CPU whatever its size. */
static const char *obstacle(const struct sparse_kernel *product, const struct settings *settings)
{
    if (product->s.entries == 0 || scalar_is_zero(product->alpha))
        return "nothing to multiply";
    if (gate_is_small((double)product->s.entries * (double)product->width * SPARSE_WEIGHT))
        return "the call is small";
    if ((uintptr_t)product->b.data < end_of(product, product->c, sparse_c_rows(product)) &&
        (uintptr_t)product->c.data < end_of(product, product->b, sparse_b_rows(product)))
        return "the output overlaps an input";
    if (settings->reproducible && product->trans != 'N')
        return "cuSPARSE's transposed product is not reproducible";
    return library_missing ? "cuSPARSE is unavailable" : NULL;
}

/* NULL if the call should go to the GPU now, else why not. */
static const char *place_bid(struct attempt *attempt, const struct settings *settings)
{
    const struct sparse_kernel *product = &attempt->job.product;
    const char *reason = obstacle(product, settings);
    const struct machine *machine = reason ? NULL : gate_machine(&reason);
    if (!machine)
        return reason;
    struct spmm_cost cost = spmm_cost(product, machine, SPARSE_GPU);
    attempt->bid = (struct bid){
        .cpu_seconds = history_seconds(product, ROUTE_CPU, cost.cpu_seconds),
        .gpu_seconds = history_seconds(product, ROUTE_GPU, SPMM_UNTRIED_MARGIN * cost.gpu_seconds),
        .setup_seconds = library_loaded ? 0 : cost.setup_seconds,
    };
    attempt->gpu_seconds = history_seconds(product, ROUTE_GPU, cost.gpu_seconds);
    return gate_admit(&attempt->bid);
}

static const char *run_job(struct attempt *attempt)
{
    struct spmm_job *job = &attempt->job;
    const char *reason = NULL;
    const struct machine *machine = gate_machine(&reason);
    if (!machine)
        return reason;
    job->host = &machine->host;
    if (!gate_run(&attempt->bid, spmm_offload, NULL, job))
        return "the GPUs cannot be used now";
    if (job->library_missing && !atomic_exchange(&library_missing, true))
        log_message(LOG_LEVEL_WARN, "sparse products stay on the CPU: %s", job->moved.error);
    library_loaded = true;
    if (job->refusal)
        return job->refusal;
    attempt->outcome.recovered = job->finished_columns < job->product.width;
    if (attempt->outcome.recovered)
        gate_device_failed(attempt->call->routine, job->moved.error);
    return NULL;
}

/* NULL if the GPU was given the call, even if it failed; else why not. */
static const char *try_gpu(struct attempt *attempt, const struct settings *settings)
{
    struct sparse_kernel *product = &attempt->job.product;
    if (!caller_rounds_to_nearest(&attempt->state) && settings->offload == OFFLOAD_AUTO)
        return "the program has chosen a rounding mode";
    const char *reason = place_bid(attempt, settings);
    if (reason)
        return reason;
    struct packed_rows packed;
    reason = rows_pack(attempt->call, &packed);
    bool had_gaps = !reason && packed.csr.entries != product->s.entries;
    if (!reason)
        product->s = packed.csr;
    if (had_gaps)
        reason = place_bid(attempt, settings);
    if (!reason)
        reason = run_job(attempt);
    rows_free(&packed);
    return reason;
}

static void report(struct attempt *attempt)
{
    const struct sparse_kernel *product = &attempt->job.product;
    struct outcome *outcome = &attempt->outcome;
    bool offloaded = outcome->route == ROUTE_GPU;
    outcome->gpus = offloaded ? 1U << SPARSE_GPU : 0;
    outcome->predicted_seconds = offloaded ? attempt->gpu_seconds : attempt->bid.cpu_seconds;
    outcome->predicted_cpu_seconds = attempt->bid.cpu_seconds;
    outcome->bytes_up = attempt->job.moved.bytes_up;
    outcome->bytes_down = attempt->job.moved.bytes_down;
    char shape[128] = "";
    if (log_enabled(LOG_LEVEL_INFO))
        snprintf(shape, sizeof shape, "rows=%" PRId64 " cols=%" PRId64 " entries=%" PRId64 " width=%" PRId64,
                 product->s.rows, product->s.cols, product->s.entries, product->width);
    report_call(outcome, shape);
}

/* Not inlined, so that none of its arithmetic can be moved outside the saved state. */
static __attribute__((noinline)) void route_and_report(struct attempt *attempt)
{
    const struct settings *settings = gate_settings();
    struct sparse_kernel *product = &attempt->job.product;
    struct outcome *outcome = &attempt->outcome;
    product->s.entries = rows_estimate_entries(attempt->call);
    product->reproducible = settings->reproducible;
    attempt->job.narrowest_panel = settings->offload == OFFLOAD_ALWAYS ? 1 : NARROWEST_PANEL;

    double began = clock_seconds();
    outcome->reason = try_gpu(attempt, settings);
    outcome->route = outcome->reason ? ROUTE_CPU : ROUTE_GPU;
    if (outcome->route == ROUTE_CPU)
        began = clock_seconds();
    if (attempt->job.finished_columns < product->width) {
        caller_state_restore(&attempt->state);
        attempt->call->compute(attempt->call, attempt->job.finished_columns);
        attempt->state = caller_state_save();
    }
    outcome->seconds = clock_seconds() - began;

    if (!settings->reproducible && !outcome->recovered && attempt->bid.cpu_seconds > 0)
        history_add(product, outcome->route, outcome->seconds);
    report(attempt);
}

void dispatch_spmm(struct spmm_call *call)
{
    struct attempt attempt = {call, caller_state_save(), .job.product = call->product,
                              .outcome.routine = call->routine};
    route_and_report(&attempt);
    caller_state_restore(&attempt.state);
}
