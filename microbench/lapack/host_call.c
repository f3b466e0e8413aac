#include "microbench/lapack/host_call.h"

#include <stdio.h>
#include <stdlib.h>

enum { SPARES = 2 };

struct host_symbol host_symbol_of(const struct problem *problem)
{
    struct host_symbol symbol;
    snprintf(symbol.text, sizeof symbol.text, "%s_", lapack_name(problem->routine, problem->element));
    return symbol;
}

static void call_with(struct problem *problem, void *routine, void *const *spares)
{
    void *arguments[MOST_ARGUMENTS];
    int32_t integers[MOST_ARGUMENTS];
    problem_encode(problem, arguments, integers, spares);
    fortran_call(routine, arguments, signature_of(problem->routine, problem->element)->count);
}

bool host_call(struct problem problem, void *routine)
{
    /* No routine wants more reals or integers than the SVD of a complex matrix. */
    int64_t order = problem_order(&problem);
    problem.lrwork = problem.liwork = (5 * order + 2 * (problem.m + problem.n) + 16) * order;
    void *spares[SPARES] = {calloc((size_t)problem.lrwork, sizeof(double)),
                            calloc((size_t)problem.lrwork, sizeof(double))};
    bool ready = spares[0] && spares[1];
    problem.work = NULL;
    if (ready && signature_of(problem.routine, problem.element)->lwork != NO_PLACE) {
        double answer[2] = {0};
        problem.work = answer;
        problem.lwork = -1;
        call_with(&problem, routine, spares);
        /* Single precision may have rounded the answer down. */
        problem.lwork = (int64_t)(real_at(answer, problem.element, 0) * 1.001) + 1;
        /* Under sytrf, some OpenBLAS kernels read a column too far. */
        problem.work = calloc((size_t)(problem.lwork + problem.m), element_size(problem.element));
        ready = problem.work != NULL;
    }
    if (ready)
        call_with(&problem, routine, spares);
    free(problem.work);
    free(spares[0]);
    free(spares[1]);
    return ready;
}
