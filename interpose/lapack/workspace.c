/* A GPU needs none of the caller's workspace, but a call with too little of it is still invalid. */
#include "interpose/lapack/signature.h"
#include "perfdb/model/arithmetic.h"

/* In floating point, where no legal dimension overflows. */
struct lengths {
    double work, real_work, integer_work; /* 0 where the routine is not told the length */
};

static double least_svd_work(const struct lapack_call *call, bool is_complex)
{
    const struct problem *problem = &call->problem;
    double order = (double)problem_order(problem), length = greater((double)problem->m, (double)problem->n);
    double square = order * order;
    if (problem->routine == LAPACK_GESVD)
        return is_complex ? 2 * order + length : greater(3 * order + length, 5 * order);
    switch (argument_letter(call->arguments, call->signature->job - 1)) {
    case 'N':
        return is_complex ? 2 * order + length : 3 * order + greater(length, 7 * order);
    case 'O':
        return is_complex ? 2 * square + 2 * order + length
                          : 3 * order + greater(length, 5 * square + 4 * order);
    case 'S':
        return is_complex ? square + 3 * order : 4 * square + 7 * order;
    default:
        return is_complex ? square + 2 * order + length : 4 * square + 6 * order + length;
    }
}

/* As LAPACK documents them. */
static struct lengths least_lengths(const struct lapack_call *call)
{
    const struct problem *problem = &call->problem;
    bool is_complex = element_is_complex(problem->element);
    double n = (double)problem->n;
    switch (problem->routine) {
    case LAPACK_SYEV:
        return (struct lengths){.work = (is_complex ? 2 : 3) * n - 1};
    case LAPACK_SYEVD:
        if (n <= 1)
            return (struct lengths){1, is_complex, 1};
        if (!problem->left.count)
            return is_complex ? (struct lengths){n + 1, n, 1} : (struct lengths){2 * n + 1, 0, 1};
        return is_complex ? (struct lengths){2 * n + n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n}
                          : (struct lengths){1 + 6 * n + 2 * n * n, 0, 3 + 5 * n};
    case LAPACK_SYEVR:
        n = greater(n, 1);
        return is_complex ? (struct lengths){2 * n, 24 * n, 10 * n} : (struct lengths){26 * n, 0, 10 * n};
    case LAPACK_GESVD:
    case LAPACK_GESDD:
        return (struct lengths){.work = least_svd_work(call, is_complex)};
    default:
        return (struct lengths){.work = n};
    }
}

void lapack_workspace_query(const struct lapack_call *call)
{
    const int64_t query = -1; /* in either width */
    struct outgoing outgoing = outgoing_copy(call->arguments, call->count);
    outgoing.words[call->signature->work] = (uintptr_t)&query;
    outgoing_call(call->binding->real, &outgoing);
}

bool lapack_workspace_suffices(const struct lapack_call *call)
{
    int work = call->signature->work;
    if (!work)
        return true;
    struct lengths least = least_lengths(call);
    double given = (double)number_at(call, work + 1);
    if (given < 1 || (least.real_work > 0 && (double)number_at(call, work + 3) < least.real_work) ||
        (least.integer_work > 0 && (double)number_at(call, call->count - 1) < least.integer_work))
        return false;
    if (given >= least.work)
        return true;
    if (!call->signature->right)
        return false;
    /* The documented lengths of the SVD routines are generous, and a query often asks for less. */
    lapack_workspace_query(call);
    return given >= real_at(pointer_at(call, work), call->problem.element, 0);
}
