/* Fails each device operation of each routine in turn. Either the answer is the one that a sound device
 * gives, or every input is intact for the real routine. */
#include "dispatch/lapack/run.h"
#include "dispatch/route/gate.h"
#include "tests/support/element.h"
#include "tests/support/random.h"
#include "tests/support/simulator.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { ORDER = 33, LD = ORDER + 2, SIDES = 2, PIECE_BYTES = 8192 };

struct operands {
    double complex a[LD * ORDER], b[LD * SIDES], left[LD * ORDER], right[LD * ORDER], vector[ORDER];
};

static struct operands original, expected, actual;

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
    struct host_model host = gate_machine(&job->reason)->host;
    host.piece_bytes = PIECE_BYTES; /* so that a download can fail half way */
    struct lapack_run run = {.problem = &job->problem, .host = &host, .budget = 1 << 24};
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
static struct problem make_problem(enum lapack_routine routine, enum element element)
{
    struct rng rng = {routine};
    memset(&original, 0, sizeof original);
    for (int j = 0; j < ORDER + SIDES; j++) {
        struct matrix matrix = {j < ORDER ? original.a : original.b, LD};
        for (int i = 0; i < LD; i++)
            element_set(matrix, element, i, j % ORDER,
                        CMPLX(fraction(&rng) + (i == j ? 4 * ORDER : 0), fraction(&rng)));
    }
    for (int i = 0; i < ORDER; i++) {
        if (routine == LAPACK_GETRS)
            memcpy((int32_t *)original.vector + i, &(int32_t){ORDER}, sizeof(int32_t));
        else
            element_set((struct matrix){original.vector, ORDER}, element, i, 0, 0.125);
    }
    bool is_svd = routine >= LAPACK_GESVD, separate = routine == LAPACK_SYEVR || routine == LAPACK_GESDD;
    return (struct problem){
        .routine = routine,
        .element = element,
        .uplo = element_is_complex(element) ? 'U' : 'L',
        .trans = 'N',
        .diag = 'N',
        .m = ORDER,
        .n = ORDER,
        .k = lapack_has_right_sides(routine) || routine == LAPACK_ORGQR ? SIDES : 0,
        .a = {actual.a, LD},
        .b = {actual.b, LD},
        .left = {routine >= LAPACK_SYEV ? ORDER : 0, {separate ? actual.left : actual.a, LD}},
        .right = {is_svd ? ORDER : 0, {actual.right, LD}},
        .vector = actual.vector,
    };
}

static void assert_inputs_intact(const struct problem *problem)
{
    struct matrix before = {original.a, LD};
    enum lapack_routine routine = problem->routine;
    for (int j = 0; j < ORDER; j++) {
        for (int i = 0; i < LD; i++) {
            bool output_only = i < ORDER && routine == LAPACK_ORGQR && (i <= j || j >= problem->k);
            bool other_triangle = i < ORDER && (problem->uplo == 'L' ? i < j : i > j);
            if (!output_only && !(other_triangle && (routine == LAPACK_SYEV || routine == LAPACK_SYEVD)))
                assert_true(element_get(problem->a, problem->element, i, j) ==
                            element_get(before, problem->element, i, j));
        }
    }
    assert_memory_equal(actual.b, original.b, sizeof actual.b);
    if (routine == LAPACK_GETRS || routine == LAPACK_ORGQR)
        assert_memory_equal(actual.vector, original.vector, sizeof actual.vector);
}

/* How many faults made the GPU give the problem up. */
static int sweep(const struct problem *problem, struct sim_fault fault)
{
    int refusals = 0;
    for (fault.nth = 1;; fault.nth++) {
        struct job job = solve(problem, fault);
        if (job.reason) {
            assert_true(job.counters.faults > 0);
            assert_true(job.moved.error[0] || fault.operation == SIM_ALLOCATE);
            assert_inputs_intact(problem);
            refusals++;
        } else {
            assert_memory_equal(&actual, &expected, sizeof actual);
        }
        if (job.counters.faults == 0)
            return refusals;
    }
}

static void every_fault_leaves_an_answer_or_the_input(void **state)
{
    static const enum sim_operation operations[] = {SIM_ALLOCATE, SIM_EVENT,  SIM_RECORD,
                                                    SIM_WAIT,     SIM_QUERY,  SIM_DRAIN,
                                                    SIM_COPY,     SIM_KERNEL, SIM_EXTENSION};
    (void)state;
    assert_non_null(gate_engine());
    for (enum lapack_routine routine = 0; routine < LAPACK_ROUTINE_COUNT; routine++) {
        struct problem problem = make_problem(routine, routine % ELEMENT_COUNT);
        assert_null(solve(&problem, (struct sim_fault){0}).reason);
        expected = actual;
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
