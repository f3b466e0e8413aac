/* A call's options and sizes. */
#include "dispatch/distributed/request.h"

#include "devmem/types/scalar.h"
#include "dispatch/distributed/digest.h"

#include <inttypes.h>
#include <stdio.h>

/* A blocked routine's panels are thinner than this, and the ranks must not be made to meet for each. */
enum { THINNEST_SIDE = 256 };
/* With fewer right-hand sides, the ranks solve in the time that gathering the factors takes. */
enum { FEWEST_SOLVES = 64 };
static const double smallest_product = 1 << 26, smallest_problem = 1 << 24;

/* In upper case; 0 if the routine has no such option. */
static char option(const struct distributed_request *request, enum argument_role role)
{
    const char *letter = request_argument(request, role);
    return (char)(letter ? in_upper_case(*letter) : 0);
}

static bool has_valid_terms(const struct distributed_request *request)
{
    const struct argument_place *places = request->signature->places;
    for (enum argument_role role = ARG_job; role <= ARG_diag; role++)
        if (places[role].present &&
            !(option(request, role) && strchr(places[role].letters, option(request, role))))
            return false;
    for (enum argument_role role = ARG_m; role <= ARG_type; role++)
        if (places[role].present && request_integer(request, role) < 1)
            return false;
    return request_integer(request, ARG_type) <= 3;
}

static bool is_query(const struct distributed_request *request)
{
    return request_integer(request, ARG_lwork) == -1 || request_integer(request, ARG_lrwork) == -1 ||
           request_integer(request, ARG_liwork) == -1;
}

static int64_t row_count(const struct distributed_request *request)
{
    return request_integer(request, request_argument(request, ARG_m) ? ARG_m : ARG_n);
}

static char transposition(const struct distributed_request *request, enum argument_role role)
{
    char letter = option(request, role);
    return (char)(letter == 'C' && !element_is_complex(request->signature->element) ? 'T' : letter);
}

static struct scalar scalar_of(const struct distributed_request *request, enum argument_role role, bool real)
{
    enum element element = request->signature->element;
    const void *value = request_argument(request, role);
    return value ? scalar_load(value, real ? element_real(element) : element) : (struct scalar){0};
}

static bool decode_product(struct distributed_request *request)
{
    enum family family = (enum family)request->signature->local;
    struct call *call = &request->product;
    *call =
        (struct call){family,
                      request->signature->element,
                      transposition(request, ARG_trans),
                      transposition(request, ARG_trans_b),
                      option(request, ARG_side),
                      option(request, ARG_uplo),
                      option(request, ARG_diag),
                      row_count(request),
                      request_integer(request, ARG_n),
                      request_integer(request, ARG_k),
                      scalar_of(request, ARG_alpha, family == FAMILY_HERK),
                      .beta = scalar_of(request, ARG_beta, family == FAMILY_HERK || family == FAMILY_HER2K)};
    if (call->side)
        call->k = call->side == 'L' ? call->m : call->n;
    return !scalar_is_zero(call->alpha);
}

static bool has_valid_range(const struct problem *problem)
{
    if (problem->range == 'V')
        return real_at(problem->lower, problem->element, 0) < real_at(problem->upper, problem->element, 0);
    if (problem->range != 'I')
        return true;
    int64_t first = problem_integer(problem, problem->first, 0),
            last = problem_integer(problem, problem->last, 0);
    return first >= 1 && first <= last && last <= problem->n;
}

static bool decode_problem(struct distributed_request *request)
{
    request->problem = (struct problem){(enum routine)request->signature->local,
                                        request->signature->element,
                                        .job = option(request, ARG_job),
                                        .range = option(request, ARG_range),
                                        .uplo = option(request, ARG_uplo),
                                        .trans = option(request, ARG_trans),
                                        .diag = option(request, ARG_diag),
                                        .m = row_count(request),
                                        .n = request_integer(request, ARG_n),
                                        .k = request_integer(request, ARG_k),
                                        .type = request_integer(request, ARG_type),
                                        .lower = request_argument(request, ARG_lower),
                                        .upper = request_argument(request, ARG_upper),
                                        .first = request_argument(request, ARG_first),
                                        .last = request_argument(request, ARG_last)};
    return has_valid_range(&request->problem);
}

bool request_decode(struct distributed_request *request)
{
    return !is_query(request) && has_valid_terms(request) &&
           (request->signature->is_product ? decode_product(request) : decode_problem(request));
}

double request_multiplications(const struct distributed_request *request)
{
    const struct call *call = &request->product;
    return request->signature->is_product ? (double)call->m * (double)call->n * (double)call->k
                                          : lapack_multiplications(&request->problem);
}

bool request_is_small(const struct distributed_request *request)
{
    const struct call *call = &request->product;
    if (request->signature->is_product)
        return smaller(smaller(call->m, call->n), call->k) < THINNEST_SIDE ||
               request_multiplications(request) < smallest_product;
    const struct problem *problem = &request->problem;
    bool only_solves = problem->routine == ROUTINE_getrs || problem->routine == ROUTINE_potrs;
    return problem_order(problem) < THINNEST_SIDE || (only_solves && problem->k < FEWEST_SOLVES) ||
           request_multiplications(request) < smallest_problem;
}

static uint64_t add_range(uint64_t digest, const struct problem *problem)
{
    if (problem->range == 'I')
        return digest_add(digest_add(digest, problem->first, sizeof(int32_t)), problem->last,
                          sizeof(int32_t));
    size_t size = problem->range == 'V' ? element_size(element_real(problem->element)) : 0;
    return digest_add(digest_add(digest, problem->lower, size), problem->upper, size);
}

uint64_t request_fingerprint(const struct distributed_request *request)
{
    const char *name = request->signature->name;
    uint64_t digest = digest_add(EMPTY_DIGEST, name, strlen(name));
    for (enum argument_role role = ARG_job; role <= ARG_type; role++) {
        int32_t term = role <= ARG_diag ? option(request, role) : request_integer(request, role);
        digest = digest_add(digest, &term, sizeof term);
    }
    for (const struct part *part = request->parts; part < request->parts + PART_COUNT; part++)
        digest = digest_add(digest, (struct axis[]){part->rows, part->cols}, 2 * sizeof part->rows);
    struct scalar scalars[] = {request->product.alpha, request->product.beta,
                               scalar_of(request, ARG_tolerance, true)};
    digest = digest_add(digest, scalars, sizeof scalars);
    return add_range(digest, &request->problem);
}

struct call_shape request_shape(const struct distributed_request *request)
{
    struct call_shape shape = request->signature->is_product ? shape_of_product(&request->product)
                                                             : shape_of_problem(&request->problem);
    shape.side = 0; /* which `ulms explain` does not take on a grid */
    return shape;
}

void request_describe(const struct distributed_request *request, char *text, size_t size)
{
    int64_t k = request->signature->is_product ? request->product.k : request->problem.k;
    int length =
        snprintf(text, size, "m=%" PRId64 " n=%d", row_count(request), request_integer(request, ARG_n));
    if (k)
        snprintf(text + length, size - (size_t)length, " k=%" PRId64, k);
}

/* As fortran_call, for more arguments. */
void request_call_real(const struct distributed_request *request, void *const *arguments)
{
    enum { MOST_OPTIONS = 4 };
    uintptr_t w[MOST_DISTRIBUTED_ARGUMENTS + MOST_OPTIONS];
    for (int i = 0; i < MOST_DISTRIBUTED_ARGUMENTS + MOST_OPTIONS; i++)
        w[i] = i < request->signature->count ? (uintptr_t)arguments[i] : 1;
#define EIGHT(i) w[i], w[(i) + 1], w[(i) + 2], w[(i) + 3], w[(i) + 4], w[(i) + 5], w[(i) + 6], w[(i) + 7]
    void (*real)(uintptr_t, ...) = request->real;
    real(EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), EIGHT(32));
}
