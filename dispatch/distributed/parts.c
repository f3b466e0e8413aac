/* A call's operands: their extents, their descriptors, and the rules that these must keep. */
#include "dispatch/distributed/request.h"

#include <string.h>

enum { PART_ALIGNMENT = 4096 };

/* PBLAS also takes a second type of descriptor, in which the first block has a size of its own. */
enum { EVEN_BLOCKS = 1, OWN_FIRST_BLOCK = 2 };

struct descriptor {
    int32_t type, context, m, n, first_mb, first_nb, mb, nb, row_source, col_source, ld;
};

static bool is_given(const struct part *part)
{
    return part->rows.extent > 0;
}

static struct region extent_of(const struct distributed_request *request, enum argument_role role)
{
    const struct problem *problem = &request->problem;
    if (request->signature->is_product)
        return call_extent(&request->product, (enum operand)role);
    if (role > ARG_C)
        return (struct region){0, 0, problem_order(problem), 1};
    return (struct region){0, 0, problem->m, role == ARG_B && problem->k ? problem->k : problem->n};
}

static size_t element_bytes_of(enum element element, enum argument_role role)
{
    return role == ARG_pivots ? sizeof(int32_t)
                              : element_size(role == ARG_values ? element_real(element) : element);
}

static unsigned triangle_of(const struct distributed_request *request)
{
    return request->signature->is_product ? mask_of_triangle(request->product.uplo, request->product.diag)
                                          : mask_of_triangle(request->problem.uplo, request->problem.diag);
}

static struct part shape_part(const struct distributed_request *request, enum argument_role role)
{
    const struct distributed_signature *signature = request->signature;
    const char *letters = signature->places[role].letters;
    bool unwanted = role == ARG_C && request->problem.job == 'N';
    /* A generalised problem checks the descriptor of its vectors regardless. */
    if (!signature->places[role].present || (unwanted && !request->problem.type))
        return (struct part){0};
    struct region extent = extent_of(request, role);
    bool replaced = signature->is_product && role == ARG_C && !call_reads_output(&request->product);
    return (struct part){{0, extent.rows, 1, 1, 0, 1},
                         {0, extent.cols, 1, 1, 0, 1},
                         {request_argument(request, role), extent.rows},
                         element_bytes_of(signature->element, role),
                         .mask = strchr(letters, 't') ? triangle_of(request) : MASK_FULL,
                         .read = strchr(letters, 'i') && !replaced,
                         .written = (strchr(letters, 'o') && !unwanted) || role == ARG_values};
}

void request_shape_parts(struct distributed_request *request)
{
    /* LAPACK's routines without a range put their vectors over A. */
    bool vectors_replace_a = request->problem.job && !request->problem.range;
    request->stage_bytes = 0;
    for (enum argument_role role = 0; role < (int)PART_COUNT; role++) {
        struct part *part = &request->parts[role];
        *part = shape_part(request, role);
        if (role == ARG_C && (vectors_replace_a || !part->written))
            continue;
        part->offset = request->stage_bytes;
        request->stage_bytes += (part_bytes(part) + PART_ALIGNMENT - 1) / PART_ALIGNMENT * PART_ALIGNMENT;
    }
}

/* The local array, its first row, its first column and its descriptor. */
static void *const *matrix_arguments(const struct distributed_request *request, enum argument_role role)
{
    return request->arguments + request->signature->places[role].index;
}

static struct descriptor descriptor_of(const struct distributed_request *request, enum argument_role role)
{
    const int32_t *d = matrix_arguments(request, role)[3];
    if (d[0] == OWN_FIRST_BLOCK && request->signature->is_product)
        return (struct descriptor){d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7], d[8], d[9], d[10]};
    if (d[0] == EVEN_BLOCKS)
        return (struct descriptor){d[0], d[1], d[2], d[3], d[4], d[5], d[4], d[5], d[6], d[7], d[8]};
    return (struct descriptor){.context = -1};
}

int32_t request_context(const struct distributed_request *request)
{
    return descriptor_of(request, ARG_A).context;
}

static bool axis_is_valid(const struct axis *axis, int64_t whole)
{
    return axis->start >= 0 && axis->start + axis->extent <= whole && axis->first_block > 0 &&
           axis->block > 0 && axis->source >= 0 && axis->source < axis->places;
}

static bool locate_matrix(struct distributed_request *request, enum argument_role role,
                          struct coordinates shape, struct coordinates rank)
{
    struct part *part = &request->parts[role];
    void *const *arguments = matrix_arguments(request, role);
    struct descriptor d = descriptor_of(request, role);
    int64_t row = *(const int32_t *)arguments[1], col = *(const int32_t *)arguments[2];
    part->rows = (struct axis){row - 1, part->rows.extent, d.first_mb, d.mb, d.row_source, shape.row};
    part->cols = (struct axis){col - 1, part->cols.extent, d.first_nb, d.nb, d.col_source, shape.col};
    part->local.ld = d.ld;
    if (d.context != request_context(request) || !axis_is_valid(&part->rows, d.m) ||
        !axis_is_valid(&part->cols, d.n) || part->rows.extent * part->cols.extent > MOST_ELEMENTS)
        return false;
    request->fits_local_arrays &= d.ld >= 1 && (d.ld >= axis_held(&part->rows, rank.row, d.m) ||
                                                axis_held(&part->cols, rank.col, d.n) == 0);
    return true;
}

static bool begins_a_block(const struct axis *axis)
{
    return axis->start % axis->block == 0;
}

static bool is_laid_out_like_a(const struct distributed_request *request, enum argument_role role)
{
    const struct part *a = &request->parts[ARG_A], *part = &request->parts[role];
    struct descriptor first = descriptor_of(request, ARG_A), second = descriptor_of(request, role);
    return memcmp(&first, &second, offsetof(struct descriptor, ld)) == 0 &&
           part->rows.start == a->rows.start && part->cols.start == a->cols.start;
}

static bool right_sides_suit_a(const struct distributed_request *request)
{
    const struct axis *a = &request->parts[ARG_A].rows, *b = &request->parts[ARG_B].rows;
    return b->block == a->block && begins_a_block(b) && axis_first_place(b) == axis_first_place(a) &&
           (!is_given(&request->parts[ARG_pivots]) || b->start == a->start);
}

/* Pivots count the whole matrix's rows, and ScaLAPACK takes them for its columns' numbers too. It answers
 * for a matrix of one row without looking at it. */
static bool pivots_are_plain(const struct distributed_request *request)
{
    const struct part *a = &request->parts[ARG_A];
    return descriptor_of(request, ARG_A).m > 1 &&
           (request->problem.routine != ROUTINE_getri || a->rows.start == a->cols.start);
}

/* At least as strict as each of ScaLAPACK's solvers, so that the real routine makes every complaint. */
static bool is_aligned(const struct distributed_request *request)
{
    const struct part *a = &request->parts[ARG_A];
    if (a->rows.block != a->cols.block || !begins_a_block(&a->rows) || !begins_a_block(&a->cols))
        return false;
    if (is_given(&request->parts[ARG_pivots]) && !pivots_are_plain(request))
        return false;
    if (request->problem.k)
        return right_sides_suit_a(request);
    return (!is_given(&request->parts[ARG_B]) || is_laid_out_like_a(request, ARG_B)) &&
           (!is_given(&request->parts[ARG_C]) || is_laid_out_like_a(request, ARG_C));
}

bool request_locate_parts(struct distributed_request *request, struct coordinates shape,
                          struct coordinates rank)
{
    request->fits_local_arrays = true;
    for (enum argument_role role = ARG_A; role <= ARG_C; role++)
        if (is_given(&request->parts[role]) && !locate_matrix(request, role, shape, rank))
            return false;
    /* Pivots lie beside A's rows, in each column of the grid. */
    struct axis *pivots = &request->parts[ARG_pivots].rows;
    int64_t count = pivots->extent;
    *pivots = request->parts[ARG_A].rows;
    pivots->extent = count;
    return request->signature->is_product || is_aligned(request);
}

static bool lies_at(const struct axis *axis, int64_t place)
{
    return axis_held(axis, place, axis->start + axis->extent) - axis_held(axis, place, axis->start) ==
           axis->extent;
}

bool request_is_confined(const struct distributed_request *request)
{
    const struct part *a = &request->parts[ARG_A];
    bool one_row = a->rows.places > 1, one_column = a->cols.places > 1;
    for (const struct part *part = a; part <= &request->parts[ARG_C]; part++) {
        one_row &= !is_given(part) || lies_at(&part->rows, axis_first_place(&a->rows));
        one_column &= !is_given(part) || lies_at(&part->cols, axis_first_place(&a->cols));
    }
    return request->signature->is_product && (one_row || one_column);
}
