/* Fails each device operation of each routine in turn. Either the answer is the one that a sound device
 * gives, or every input is intact for the real routine. */
#include "dispatch/lapack/in_core/run.h"
#include "dispatch/route/gpus.h"
#include "tests/support/check.h"
#include "tests/support/element.h"
#include "tests/support/random.h"
#include "tests/support/simulator.h"

#include <stdlib.h>
#include <string.h>

enum { ORDER = 33, LD = ORDER + 2, SIDES = 2, SCALARS = 6, PIECE_BYTES = 2048 };

struct operands {
    double complex a[LD * ORDER], b[LD * ORDER], z[LD * ORDER], v[LD * ORDER], tau[ORDER], values[ORDER],
        spare[ORDER];
    int32_t pivots[ORDER];
    double scalars[SCALARS];
};

/* Short of memory, an SVD may go its careful way, which rounds otherwise. */
static struct operands original, expected, expected_with_care, actual;
static bool careful;

struct job {
    struct problem problem;
    struct sim_fault fault;
    const char *reason;
    struct sim_counters counters;
    struct move_result moved;
};

static void run_job(struct engine *engine, void *context)
{
    struct job *job = context;
    struct host_model host = known_machine(&job->reason)->host;
    host.piece_bytes = PIECE_BYTES; /* so that a download can fail half way */
    struct lapack_run run = {.problem = &job->problem,
                             .host = &host,
                             .budget = 1 << 24,
                             .quick_way = !careful,
                             .careful_way = true};
    simulator()->reset_counters();
    simulator()->set_fault(job->fault);
    job->reason = lapack_run(engine, &run);
    simulator()->set_fault((struct sim_fault){0});
    job->counters = simulator()->counters();
    job->moved = run.moved;
}

static struct job solve(const struct problem *problem, struct sim_fault fault)
{
    struct job job = {.problem = *problem, .fault = fault};
    actual = original;
    if (fault.operation == SIM_ALLOCATE)
        engine_release_memory();
    assert_true(engine_run(run_job, NULL, &job));
    assert_int_equal(job.counters.pending, 0);
    return job;
}

static double fraction(struct rng *rng)
{
    return (double)random_between(rng, -1000, 1000) / 1000;
}

/* A dominant diagonal makes the one matrix suit every routine. */
static void fill_operands(enum routine routine, enum element element)
{
    struct rng rng = {routine};
    memset(&original, 0, sizeof original);
    for (int j = 0; j < 2 * ORDER; j++) {
        struct matrix matrix = {j < ORDER ? original.a : original.b, LD};
        int col = j % ORDER;
        double length = 1;
        for (int i = 0; i < LD; i++) {
            element_set(matrix, element, i, col,
                        CMPLX(fraction(&rng) + (i == col ? 4 * ORDER : 0), fraction(&rng)));
            length += i > col && i <= ORDER ? pow(cabs(element_get(matrix, element, i, col)), 2) : 0;
        }
        if (j < ORDER)
            element_set((struct matrix){original.tau, ORDER}, element, j, 0, 2 / length);
        /* Every third column is marked for QR with pivoting. */
        original.pivots[col] =
            routine == ROUTINE_geqp3 || routine == ROUTINE_gelsy ? col % 3 == 0
            : element_is_complex(element) && (routine == ROUTINE_sytrs || routine == ROUTINE_sycon) ? col + 1
                                                                                                    : ORDER;
    }
}

static void pack_in_place(const struct problem *problem, void *data)
{
    struct matrix full = {data, LD};
    int next = 0;
    for (int j = 0; j < ORDER; j++)
        for (int i = problem->uplo == 'L' ? j : 0; i < (problem->uplo == 'L' ? ORDER : j + 1); i++)
            element_set(full, problem->element, next++, 0, element_get(full, problem->element, i, j));
}

static struct problem make_problem(enum routine routine, enum element element)
{
    fill_operands(routine, element);
    struct problem problem = problem_of_shape(routine, element, ORDER + 1, ORDER, SIDES);
    problem_set_option(&problem, "uplo", element_is_complex(element) ? 'U' : 'L');
    problem.a = (struct matrix){actual.a, LD};
    problem.b = (struct matrix){actual.b, LD};
    if (problem_is_packed(&problem)) {
        pack_in_place(&problem, original.a);
        pack_in_place(&problem, original.b);
        problem.a.ld = problem.b.ld = ORDER;
    }
    problem.z = (struct matrix){actual.z, LD};
    problem.v = (struct matrix){actual.v, LD};
    problem.pivots = actual.pivots;
    problem.tau = actual.tau;
    problem.values = actual.values;
    problem.imaginary = actual.v;
    problem.scale = actual.spare;
    void **scalars[SCALARS] = {&problem.found, &problem.rank, &problem.rcond,
                               &problem.ilo,   &problem.ihi,  &problem.abnrm};
    for (int i = 0; i < SCALARS; i++)
        *scalars[i] = &actual.scalars[i];
    return problem;
}

static void assert_inputs_intact(const struct problem *problem)
{
    struct matrix before = {original.a, LD}, after = {actual.a, LD};
    enum routine routine = problem->routine;
    bool vectors_over_a = problem->job && !problem->range && !problem_is_packed(problem);
    for (int j = 0; j < ORDER; j++) {
        for (int i = 0; i < LD; i++) {
            bool output_only = i < problem->m && routine == ROUTINE_orgqr && (i <= j || j >= problem->k);
            bool other_triangle = i < ORDER && problem->uplo && (problem->uplo == 'L' ? i < j : i > j);
            if (!output_only && !(other_triangle && vectors_over_a))
                assert_true(element_get(after, problem->element, i, j) ==
                            element_get(before, problem->element, i, j));
        }
    }
    assert_memory_equal(actual.b, original.b, sizeof actual.b);
    assert_memory_equal(actual.pivots, original.pivots, sizeof actual.pivots);
    if (routine != ROUTINE_geqrf && routine != ROUTINE_geqp3)
        assert_memory_equal(actual.tau, original.tau, sizeof actual.tau);
}

/* How many faults made the GPU give the problem up. */
static int sweep(const struct problem *problem, struct sim_fault fault)
{
    int refusals = 0;
    const char *divisor = getenv("ULMSTEST_DIVISOR");
    uint64_t stride = divisor ? strtoull(divisor, NULL, 10) : 1;
    for (fault.nth = 1;; fault.nth += fault.nth < 8 ? 1 : stride) {
        struct job job = solve(problem, fault);
        if (job.reason) {
            assert_true(job.counters.faults > 0);
            assert_true(job.moved.error[0] || fault.operation == SIM_ALLOCATE);
            assert_inputs_intact(problem);
            refusals++;
        } else if (memcmp((const char *)&actual, (const char *)&expected_with_care, sizeof actual) != 0) {
            assert_memory_equal(&actual, &expected, sizeof actual);
        }
        if (job.counters.faults == 0)
            return refusals;
    }
}

TEST(every_fault_leaves_an_answer_or_the_input)
{
    static const enum sim_operation operations[] = {SIM_ALLOCATE, SIM_EVENT,  SIM_RECORD,
                                                    SIM_WAIT,     SIM_QUERY,  SIM_DRAIN,
                                                    SIM_COPY,     SIM_KERNEL, SIM_EXTENSION};
    assert_non_null(started_engine());
    for (enum routine routine = 0; routine < ROUTINE_COUNT; routine++) {
        struct problem problem =
            make_problem(routine, routine == ROUTINE_qrdc2 ? ELEMENT_D : routine % ELEMENT_COUNT);
        for (int way = 0; way < 2; way++) {
            careful = way == 0;
            assert_null(solve(&problem, (struct sim_fault){0}).reason);
            *(careful ? &expected_with_care : &expected) = actual;
        }
        assert_memory_not_equal(&expected, &original, sizeof expected);
        int refusals = sweep(&problem, (struct sim_fault){.operation = SIM_ANY, .deferred = true});
        assert_true(refusals >= 6);
        for (size_t i = 0; i < 2 * sizeof operations / sizeof *operations; i++) {
            struct sim_fault fault = {.operation = operations[i / 2], .lasting = i % 2};
            refusals = sweep(&problem, fault);
            assert_true(refusals >= 3 || (fault.operation != SIM_COPY && fault.operation != SIM_EXTENSION));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_fault_leaves_an_answer_or_the_input)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
