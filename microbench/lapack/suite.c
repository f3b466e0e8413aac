/* Times each factorization on square matrices: the CPU's LAPACK, and the GPU's steps on resident data. */
#include "devmem/process/threads.h"
#include "devmem/types/scalar.h"
#include "dispatch/lapack/in_core/cost.h"
#include "dispatch/lapack/in_core/run.h"
#include "microbench/lapack/host_call.h"
#include "microbench/timing/bench.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_ORDER = 256, LAST_ORDER = 4096 };

/* The samples' names, for --kernels. */
static char names[(1 + ELEMENT_COUNT * SOLVER_STEP_COUNT) * SAMPLE_NAME_BYTES] = LAPACK_SETUP_SAMPLE;

struct trial {
    struct bench *bench;
    struct engine *engine; /* NULL on the CPU */
    int gpu;
    struct problem problem;
    void *original, *routine;
    size_t bytes; /* of one matrix */
    const char *trouble;
};

static double cpu_trial(struct trial *trial)
{
    int32_t info = 0;
    trial->problem.info = &info;
    double start = clock_seconds();
    trial->trouble = !host_call(trial->problem, trial->routine) ? "out of memory"
                     : info                                     ? "a non-zero info"
                                                                : NULL;
    trial->problem.info = NULL;
    return clock_seconds() - start;
}

static double gpu_trial(struct trial *trial)
{
    struct lapack_run run = {.problem = &trial->problem,
                             .host = &bench_machine(trial->bench)->host,
                             .gpu = trial->gpu,
                             .budget = gpu_budget(&trial->engine->gpus[trial->gpu], 0.9),
                             .quick_way = true,
                             .careful_way = true};
    bool first = lapack_solver_state() == SOLVER_UNLOADED;
    double start = clock_seconds();
    trial->trouble = lapack_run(trial->engine, &run);
    if (first && !trial->trouble)
        bench_record_setup(trial->bench, trial->gpu, LAPACK_SETUP_SAMPLE, start);
    return run.solver_seconds;
}

static double run_trial(void *context)
{
    struct trial *trial = context;
    memcpy(trial->problem.a.data, trial->original, trial->bytes);
    double seconds = trial->engine ? gpu_trial(trial) : cpu_trial(trial);
    return trial->trouble ? -1 : seconds;
}

static void set_real(struct matrix matrix, enum element element, int64_t row, int64_t col, double number)
{
    scalar_store(matrix_at(matrix, element, row, col), element, (struct scalar){number, 0});
}

/* What makes a unitary reflector of the column below the diagonal. */
static double reflector_scale(struct matrix matrix, enum element element, int64_t n, int64_t col)
{
    double squares = 1;
    for (int64_t row = col + 1; row < n; row++) {
        struct scalar value = scalar_load(matrix_at(matrix, element, row, col), element);
        squares += value.real * value.real + value.imag * value.imag;
    }
    return 2 / squares;
}

/* `memory` is zeroed, and holds the original, A, U, V and a vector. */
static void fill(struct trial *trial, const struct step_row *row, char *memory)
{
    struct problem *problem = &trial->problem;
    enum element element = problem->element;
    int64_t n = problem->n;
    struct matrix original = {trial->original = memory, n};
    problem->a.data = memory + trial->bytes;
    problem->z = (struct matrix){memory + 2 * trial->bytes, n};
    problem->v = (struct matrix){memory + 3 * trial->bytes, n};
    problem->pivots = problem->tau = problem->values = memory + 4 * trial->bytes;
    if (!element_is_complex(element))
        problem->imaginary = matrix_at((struct matrix){problem->values, n}, element, 0, 1);
    bench_fill_random(memory, (size_t)(n * n), element);
    for (int64_t i = 0; i < n; i++) {
        /* Real, as in a Hermitian matrix and in a Cholesky factor. */
        set_real(original, element, i, i,
                 row->calibration == ON_DEFINITE_MATRIX
                     ? 2 * (double)n
                     : real_at(matrix_at(original, element, i, i), element, 0));
        if (row->calibration == ON_REFLECTORS)
            set_real((struct matrix){problem->tau, n}, element, i, 0,
                     reflector_scale(original, element, n, i));
    }
}

/* The CPU's call that a sample is named after. */
static struct problem problem_named(struct sample sample, int64_t n)
{
    char *suffix = strchr(sample.name, '_');
    if (suffix)
        *suffix = '\0';
    enum routine routine = 0;
    enum element element = 0;
    lapack_by_name(sample.name, &routine, &element);
    struct problem problem = problem_of_shape(routine, element, n, n, n);
    if (suffix)
        problem_set_option(&problem, "job", 'N');
    return problem;
}

/* The seconds of one trial; 0 if larger orders are not worth trying. */
static double measure(struct trial trial, enum step_kind kind, enum element element, int64_t n)
{
    const struct step_row *row = &step_rows[kind];
    struct sample sample = factoring_sample(&(struct factoring){kind, element, n, n, n}, trial.engine);
    if (!bench_wants(trial.bench, sample.name) || !row->calibration || (trial.engine && !row->failure))
        return 0;
    trial.bytes = (size_t)(n * n) * element_size(element);
    trial.problem = problem_named(sample, n);

    struct timing timing = {0};
    char *memory = calloc(4 * trial.bytes + (size_t)n * 16, 1);
    if (!trial.engine)
        trial.routine = bench_cpu_symbol(trial.bench, host_symbol_of(&trial.problem).text);
    if (memory && (trial.engine || trial.routine)) {
        fill(&trial, row, memory);
        /* A GPU's first use of a routine loads its kernels. */
        if (!trial.engine || n > FIRST_ORDER || run_trial(&trial) >= 0)
            timing =
                bench_sample(run_trial, &trial, bench_seconds_left(trial.bench) / (5 * SOLVER_STEP_COUNT));
    } else {
        trial.trouble = memory ? "the CPU's library lacks it" : "out of memory";
    }
    free(memory);
    if (trial.trouble)
        bench_fail(trial.bench, trial.gpu, sample.name, trial.trouble);
    bench_record(trial.bench, trial.gpu, sample.name, sample.size, sample.work, timing);
    return timing.seconds;
}

/* Double precision comes first up to the orders where routes change, since it stands in for the others. */
static void measure_all(struct trial trial)
{
    static const struct {
        enum element element;
        int64_t first, last;
    } rounds[] = {{ELEMENT_D, FIRST_ORDER, LAST_ORDER / 2},
                  {ELEMENT_S, FIRST_ORDER, LAST_ORDER / 2},
                  {ELEMENT_Z, FIRST_ORDER, LAST_ORDER / 2},
                  {ELEMENT_C, FIRST_ORDER, LAST_ORDER / 2},
                  {ELEMENT_D, LAST_ORDER, LAST_ORDER}};
    double latest[ELEMENT_COUNT][SOLVER_STEP_COUNT] = {0};
    for (size_t r = 0; r < sizeof rounds / sizeof *rounds; r++) {
        enum element element = rounds[r].element;
        for (int64_t n = rounds[r].first; n <= rounds[r].last; n *= 2) {
            for (int s = 0; s < SOLVER_STEP_COUNT; s++) {
                /* Doubling the order takes up to 8 times as long, and a sample is at least two trials. */
                double *seconds = &latest[element][s], left = bench_seconds_left(trial.bench);
                bool fits = n == FIRST_ORDER ? left > (element == ELEMENT_D ? 0 : 1)
                                             : *seconds > 0 && 16 * *seconds < left;
                *seconds = fits ? measure(trial, s, element, n) : 0;
            }
        }
    }
}

static void measure_cpu(struct bench *bench)
{
    measure_all((struct trial){.bench = bench, .gpu = BENCH_CPU});
}

static void measure_gpu(struct bench *bench, struct engine *engine, int gpu)
{
    measure_all((struct trial){.bench = bench, .engine = engine, .gpu = gpu});
}

__attribute__((constructor)) static void list_names(void)
{
    char *end = strchr(names, '\0');
    for (struct factoring sample = {0}; sample.element < ELEMENT_COUNT; sample.element++)
        for (sample.kind = 0; sample.kind < SOLVER_STEP_COUNT; sample.kind++)
            if (step_rows[sample.kind].calibration)
                end = stpcpy(stpcpy(end, " "), factoring_sample(&sample, false).name);
}

const struct suite lapack_suite = {
    .title = "LAPACK",
    .routines = names,
    .cpu_seconds = 1.5,
    .gpu_seconds = 3,
    .measure_cpu = measure_cpu,
    .measure_gpu = measure_gpu,
};
