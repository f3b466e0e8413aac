/* Measures SpMM, SDDMM and one step of sparse attention on resident data. */
#include "devmem/process/threads.h"
#include "dispatch/sparse/cost.h"
#include "microbench/sparse/problem.h"

#include <stdio.h>

#define ATTENTION "sparse_attention"

enum { ATTENTION_SEQUENCE = 512, ATTENTION_HEAD = 64, ATTENTION_PER_ROW = ATTENTION_SEQUENCE / 10 };

static const double TRIAL_SECONDS = 0.01;

struct session {
    struct bench *bench;
    const struct sparse_table *table;
    struct sparse_problem problem;
    struct sparse_kernel kernels[2];
    int kernel_count;
    double setup_began; /* 0 once the first kernel has run */
};

static double trial(void *context)
{
    struct session *session = context;
    struct sparse_problem *problem = &session->problem;
    const struct queue *queue = &problem->engine->gpus[problem->gpu].queues[QUEUE_COMPUTE];
    double seconds;
    if (session->table->time(queue->device, queue->stream, session->kernels, session->kernel_count,
                             &seconds) != DEVICE_OK) {
        snprintf(problem->error, sizeof problem->error, "%s", queue->table->error_text());
        return -1;
    }
    if (session->setup_began > 0)
        bench_record_setup(session->bench, problem->gpu, SPARSE_SETUP_SAMPLE, session->setup_began);
    session->setup_began = 0;
    return seconds;
}

/* Scores are Q K' at the mask's entries, and the output is scores times V. */
static void set_attention(struct session *session)
{
    const struct sparse_problem *problem = &session->problem;
    struct sparse_kernel *spmm = &session->kernels[1];
    *spmm = problem->placed;
    spmm->operation = SPARSE_SPMM;
    spmm->b.data = problem->placed_v;
    spmm->c.data = problem->placed_output;
    session->kernel_count = 2;
}

static void measure(struct session *session, const struct sparse_kernel *shape, bool attention)
{
    struct sparse_problem *problem = &session->problem;
    struct sample sample = sparse_sample(shape);
    const char *name = attention ? ATTENTION : sample.name;
    /* Attention is brief and comes first, so it runs even if loading the library took all the time. */
    if (!bench_wants(session->bench, name) || (!attention && bench_seconds_left(session->bench) <= 0))
        return;
    problem->host = *shape;
    problem->error[0] = 0;
    struct timing timing = {0};
    if (sparse_problem_create(problem, attention)) {
        session->kernels[0] = problem->placed;
        session->kernel_count = 1;
        if (attention)
            set_attention(session);
        /* The first launch of a kernel loads it, which may take longer than all the trials. */
        if (trial(session) >= 0)
            timing = bench_sample(trial, session, TRIAL_SECONDS);
    }
    const struct sparse_kernel *last = &session->kernels[attention];
    if (timing.seconds > 0 && last->operation == SPARSE_SPMM && last->row_major && last->trans == 'N')
        sparse_problem_check(problem, last->c);
    if (problem->error[0])
        bench_fail(session->bench, problem->gpu, name, problem->error);
    else
        bench_record(session->bench, problem->gpu, name, sample.size, sample.work * session->kernel_count,
                     timing);
    sparse_problem_free(problem);
}

static struct sparse_kernel shape_of(enum sparse_operation operation, enum element element, int64_t rows,
                                     int64_t per_row, int64_t width)
{
    return (struct sparse_kernel){.operation = operation,
                                  .element = element,
                                  .trans = 'N',
                                  .row_major = true,
                                  .width = width,
                                  .alpha = {1, 0},
                                  .s = {.rows = rows, .cols = rows, .entries = rows * per_row}};
}

/* Both real precisions; with `variants`, also the other layout, the transposes and SDDMM. */
static void measure_size(struct session *session, int64_t rows, int64_t per_row, int64_t width, bool variants)
{
    for (enum element element = ELEMENT_S; element <= ELEMENT_D; element++) {
        struct sparse_kernel shape = shape_of(SPARSE_SPMM, element, rows, per_row, width);
        for (int variant = 0; variant < (variants ? 4 : 1); variant++) {
            shape.row_major = !(variant & 1);
            shape.trans = variant & 2 ? 'T' : 'N';
            measure(session, &shape, false);
        }
        shape = shape_of(SPARSE_SDDMM, element, rows, per_row, width);
        if (variants)
            measure(session, &shape, false);
    }
}

static void measure_gpu(struct bench *bench, struct engine *engine, int gpu)
{
    struct session session = {
        .bench = bench,
        .table = engine_extension(SPARSE_TABLE_SYMBOL),
        .problem = {.engine = engine, .host_model = &bench_machine(bench)->host, .gpu = gpu},
        .setup_began = clock_seconds(),
    };
    if (!session.table || session.table->prepare(engine->gpus[gpu].device) != DEVICE_OK) {
        bench_fail(bench, gpu, "sspmm",
                   session.table ? engine->table->error_text() : "this build has no cuSPARSE support");
        return;
    }
    struct sparse_kernel attention =
        shape_of(SPARSE_SDDMM, ELEMENT_S, ATTENTION_SEQUENCE, ATTENTION_PER_ROW, ATTENTION_HEAD);
    measure(&session, &attention, true);

    /* A simulated device computes on the CPU, so its sizes are small. */
    int64_t rows = engine->gpus[gpu].properties.simulated ? 128 : 8192;
    measure_size(&session, rows, 64, 128, true);
    for (int64_t scale = 1; scale <= 8; scale *= 8)
        for (int64_t per_row = 8; per_row <= 64; per_row *= 8)
            for (int64_t width = 16; width * scale <= 1024; width *= 8)
                if (scale != 1 || per_row != 64 || width != 128)
                    measure_size(&session, rows * scale, per_row, width, false);
}

const struct suite sparse_suite = {
    .title = "sparse products",
    .routines =
        ATTENTION " " SPARSE_SETUP_SAMPLE " sspmm dspmm ssddmm dsddmm sspmm_col dspmm_col sspmm_trans "
                  "dspmm_trans sspmm_col_trans dspmm_col_trans",
    .gpu_seconds = 1.5,
    .measure_gpu = measure_gpu,
};
