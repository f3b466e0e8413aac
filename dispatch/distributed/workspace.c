#include "dispatch/distributed/workspace.h"

/* Each is followed by its length. */
static const enum argument_role workspaces[WORKSPACE_COUNT] = {ARG_work, ARG_rwork, ARG_iwork};

static void replace(const struct distributed_request *request, void **arguments, enum argument_role role,
                    void *value)
{
    if (request->signature->places[role].present)
        arguments[request->signature->places[role].index] = value;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The most rows or columns that a rank holds of so many. */
static int64_t most_held(const struct axis *axis, int64_t count)
{
    return axis_held(axis, axis->source, larger(larger(count, axis->block), 2));
}

/* Some routines answer a query with more than they need. This is the documented need, with room for all the
 * vectors that a range of values may hold; INT64_MAX for the other routines. */
static int64_t least_work(const struct distributed_request *request)
{
    const struct problem *problem = &request->problem;
    const struct part *a = &request->parts[ARG_A];
    int64_t n = problem->n, block = a->rows.block, padded = larger(larger(n, block), 2);
    int64_t rows = most_held(&a->rows, n), panel = block * larger(rows + 1, 3);
    if (!problem->range)
        return problem->routine == ROUTINE_sygst ? panel : INT64_MAX;
    bool vectors = problem->job == 'V';
    if (element_is_complex(problem->element))
        return n + (vectors ? (rows + most_held(&a->cols, n) + block) * block : panel);
    int64_t count = problem->range == 'I'
                        ? request_integer(request, ARG_last) - request_integer(request, ARG_first) + 1
                        : n;
    int64_t matrix = rows * most_held(&a->cols, count) + 2 * block * block;
    int64_t own = divide_up(count, a->rows.places * a->cols.places);
    if (problem->routine == ROUTINE_syevr)
        return 5 * n + 2 + (vectors ? larger(18 * n, matrix) + (own + 2) * n : 12 * n);
    return 5 * n + (vectors ? larger(5 * padded, matrix) + own * padded : larger(5 * padded, panel));
}

/* A length in single precision has been rounded, so the caller's is too. */
static bool is_long_enough(const struct distributed_request *request, enum argument_role role,
                           const void *head)
{
    enum element element = element_real(request->signature->element);
    int32_t length = request_integer(request, role + 1), integer;
    memcpy(&integer, head, sizeof integer);
    if (length < 1)
        return false;
    if (role == ARG_work && length >= least_work(request))
        return true;
    if (role == ARG_iwork)
        return length >= integer;
    return (element == ELEMENT_S ? (double)(float)length : length) >= scalar_load(head, element).real;
}

bool workspace_suffices(const struct distributed_request *request, struct workspace_lengths *lengths)
{
    if (!request_argument(request, ARG_work))
        return true;
    void *arguments[MOST_DISTRIBUTED_ARGUMENTS];
    int32_t query = -1, info = 0;
    memcpy((void *)arguments, (const void *)request->arguments, sizeof arguments);
    replace(request, arguments, ARG_info, &info);
    for (int i = 0; i < WORKSPACE_COUNT; i++) {
        replace(request, arguments, workspaces[i], lengths->heads[i]);
        replace(request, arguments, workspaces[i] + 1, &query);
    }
    request_call_real(request, arguments);
    bool suffices = info == 0;
    for (int i = 0; i < WORKSPACE_COUNT; i++)
        if (request_argument(request, workspaces[i]))
            suffices &= is_long_enough(request, workspaces[i], lengths->heads[i]);
    return suffices;
}

void workspace_report(const struct distributed_request *request, const struct workspace_lengths *lengths)
{
    enum element element = request->signature->element;
    const size_t sizes[WORKSPACE_COUNT] = {element_size(element), element_size(element_real(element)),
                                           sizeof(int32_t)};
    for (int i = 0; i < WORKSPACE_COUNT; i++) {
        void *workspace = request_argument(request, workspaces[i]);
        if (workspace)
            memcpy(workspace, lengths->heads[i], sizes[i]);
    }
}
