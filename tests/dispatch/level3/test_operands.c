/* Where operands lie, and what in and around them is not the call's. */
#include "tests/dispatch/level3/rig.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

/* Even variants let the planner choose; odd ones cut small ragged tiles for three devices. */
static struct rng set_up(int variant)
{
    return rig_set_up(
        (struct rig){.devices = variant % 2 ? 3 : 1, .tile = variant % 2 ? 7 : 0, .seed = (uint64_t)variant});
}

static void solve_elsewhere(const struct problem *problem, const struct call *moved, enum route route)
{
    copy_inputs(moved, &problem->call);
    REQUIRE_THAT(run_call(moved), ==, route);
    copy_output(&problem->call, moved);
    REQUIRE(problem_solved(problem));
}

enum fence { FENCE_BELOW, FENCE_ABOVE, FENCE_DIAGONAL };

/* Gives each column one usable page with forbidden pages on both sides, and puts the border at the
 * column's end, at its start, or along the diagonal of a triangle. */
static struct matrix fence_in(const struct call *call, enum operand operand, enum fence fence, char *pages)
{
    int64_t page = sysconf(_SC_PAGESIZE), size = (int64_t)element_size(call->element);
    struct region extent = call_extent(call, operand);
    bool triangle =
        call->uplo && operand == (family_has_triangular_output(call->family) ? OPERAND_C : OPERAND_A);
    int64_t ld = 2 * page / size, first = fence == FENCE_BELOW ? page / size - extent.rows : 0;
    if (fence == FENCE_DIAGONAL && triangle) {
        int64_t unit = call->diag == 'U';
        ld--;
        first = call->uplo == 'L' ? -unit : page / size - 1 + unit;
    }
    for (int64_t col = 0; col < extent.cols; col++)
        REQUIRE(mprotect(pages + (2 * col + 1) * page, (size_t)page, PROT_READ | PROT_WRITE) == 0);
    return (struct matrix){pages + page + first * size, ld};
}

static void nothing_beyond_a_submatrix_or_triangle_is_touched(int variant)
{
    enum { LARGEST = 40 };
    struct rng rng = set_up(variant);
    size_t bytes = (2 * LARGEST + 1) * (size_t)sysconf(_SC_PAGESIZE);
    for (int index = 0; index < 3 * ROUTINE_COUNT; index++) {
        struct problem problem = problem_create(&rng, random_call_up_to(&rng, routine_at(index), LARGEST));
        struct call fenced = problem.call;
        char *pages = map_pages(OPERAND_COUNT * bytes);
        REQUIRE(mprotect(pages, OPERAND_COUNT * bytes, PROT_NONE) == 0);
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
            fenced.operands[operand] =
                fence_in(&fenced, operand, index / ROUTINE_COUNT, pages + operand * bytes);
        solve_elsewhere(&problem, &fenced, ROUTE_GPU);
        munmap(pages, OPERAND_COUNT * bytes);
        problem_free(&problem);
    }
}

static void without_a_product_the_inputs_are_not_read(int variant)
{
    struct rng rng = set_up(variant);
    for (int index = 0; index < 4 * ROUTINE_COUNT; index++) {
        struct routine routine = routine_at(index);
        bool free_k = routine.family == FAMILY_GEMM || family_has_triangular_output(routine.family);
        bool zero_k = free_k && index / ROUTINE_COUNT % 2;
        struct call shape = random_call(&rng, routine, 17, 11, zero_k ? 0 : 9);
        if (!zero_k)
            shape.alpha = (struct scalar){0};
        struct problem problem = problem_create(&rng, shape);
        struct call call = problem.call;
        call.operands[OPERAND_A].data = call.operands[OPERAND_B].data = NULL;
        bool changes_nothing = call.beta.real == 1 && call.beta.imag == 0;
        REQUIRE(run_call(&call) == (changes_nothing ? ROUTE_CPU : ROUTE_GPU));
        REQUIRE(problem_solved(&problem));
        problem_free(&problem);
    }
}

static void empty_calls_touch_nothing(int variant)
{
    struct rng rng = set_up(variant);
    for (int index = 0; index < ROUTINE_COUNT; index++) {
        struct call call = random_call(&rng, routine_at(index), 0, 0, 5);
        REQUIRE(run_call(&call) == ROUTE_CPU);
    }
}

static void offsets_pass_two_to_the_31(int variant)
{
    struct rng rng = set_up(variant);
    for (int index = 0; index < ROUTINE_COUNT; index++) {
        struct problem problem = problem_create(&rng, random_call(&rng, routine_at(index), 9, 10, 11));
        struct call spread = problem.call;
        /* The operands are three bands of rows in one matrix. */
        int64_t ld = (INT64_C(1) << 29) + 3;
        size_t size = element_size(spread.element), bytes = 11 * (size_t)ld * size;
        char *pages = map_pages(bytes);
        madvise(pages, bytes, MADV_NOHUGEPAGE);
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
            spread.operands[operand] = (struct matrix){pages + size * 11 * operand, ld};
        solve_elsewhere(&problem, &spread, ROUTE_GPU);
        munmap(pages, bytes);
        problem_free(&problem);
    }
}

static void both_inputs_may_be_one_matrix(int variant)
{
    struct rng rng = set_up(variant);
    for (int index = 0; index < ROUTINE_COUNT; index++) {
        struct call shape = random_call(&rng, routine_at(index), 20, 20, 20);
        if (call_extent(&shape, OPERAND_B).rows == 0)
            continue;
        shape.operands[OPERAND_A].ld = shape.operands[OPERAND_B].ld;
        struct problem problem = problem_create(&rng, shape);
        struct call aliased = problem.call;
        memcpy(aliased.operands[OPERAND_A].data, aliased.operands[OPERAND_B].data, problem.bytes[OPERAND_B]);
        problem_expect(&problem);
        aliased.operands[OPERAND_A] = aliased.operands[OPERAND_B];
        REQUIRE(run_call(&aliased) == ROUTE_GPU);
        REQUIRE(problem_solved(&problem));
        problem_free(&problem);
    }
}

static bool share_an_element(struct region a, struct region b)
{
    return a.rows > 0 && b.rows > 0 && a.row < b.row + b.rows && b.row < a.row + a.rows &&
           a.col < b.col + b.cols && b.col < a.col + a.cols;
}

/* As in a blocked factorisation. */
static void submatrices_of_one_matrix_offload_unless_the_output_overlaps(int variant)
{
    enum { ORDER = 24 };
    struct rng rng = set_up(variant);
    char *whole = map_pages((size_t)ORDER * ORDER * element_size(ELEMENT_Z));
    int overlapping = 0, disjoint = 0;
    for (int index = 0; index < 10 * ROUTINE_COUNT; index++) {
        struct problem problem = problem_create(&rng, random_call_up_to(&rng, routine_at(index), ORDER / 2));
        struct call call = problem.call;
        struct region at[OPERAND_COUNT];
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
            at[operand] = call_extent(&call, operand);
            at[operand].row = random_between(&rng, 0, ORDER - at[operand].rows);
            at[operand].col = random_between(&rng, 0, ORDER - at[operand].cols);
            call.operands[operand] = (struct matrix){
                matrix_at((struct matrix){whole, ORDER}, call.element, at[operand].row, at[operand].col),
                ORDER};
        }
        if (share_an_element(at[OPERAND_C], at[OPERAND_A]) ||
            share_an_element(at[OPERAND_C], at[OPERAND_B])) {
            REQUIRE(run_call(&call) == ROUTE_CPU);
            overlapping++;
        } else if (!share_an_element(at[OPERAND_A], at[OPERAND_B])) {
            solve_elsewhere(&problem, &call, ROUTE_GPU);
            disjoint++;
        }
        problem_free(&problem);
    }
    REQUIRE(overlapping > ROUTINE_COUNT && disjoint > ROUTINE_COUNT);
}

static void reused_and_remapped_buffers_are_read_afresh(int variant)
{
    enum { BYTES = 1 << 16 };
    struct rng rng = set_up(variant);
    char *pages = map_pages((size_t)OPERAND_COUNT * BYTES);
    for (int index = 0; index < ROUTINE_COUNT; index++) {
        struct call shape = random_call_up_to(&rng, routine_at(index), 24), call = shape;
        for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
            call.operands[operand].data = pages + (size_t)operand * BYTES;
        for (int use = 0; use < 3; use++) {
            if (use == 2)
                REQUIRE(mmap(pages, (size_t)OPERAND_COUNT * BYTES, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == pages);
            struct problem problem = problem_create(&rng, shape);
            solve_elsewhere(&problem, &call, ROUTE_GPU);
            problem_free(&problem);
        }
    }
}

/* Plans are cached by shape, so everything else about a call must tell them apart or not matter. */
static void one_shape_with_changing_options_and_scalars(int variant)
{
    struct rng rng = set_up(variant);
    for (int index = 0; index < 8 * ROUTINE_COUNT; index++)
        solve_shape(&rng, random_call(&rng, routine_at(index / 8), 12, 12, 12), ROUTE_GPU);
}

static void *run_band(void *call)
{
    REQUIRE(run_call(call) == ROUTE_GPU);
    return NULL;
}

/* Each thread takes some rows of A and C, which interleave in memory, and all of B. */
static void concurrent_calls_share_their_matrices(int variant)
{
    enum { THREADS = 8, BAND = 5 };
    struct rng rng = set_up(variant);
    for (enum element element = 0; element < ELEMENT_COUNT; element++) {
        struct call shape = call_of_shape(FAMILY_GEMM, element, (int64_t)THREADS * BAND, 33, 21);
        shape.beta.real = 2;
        struct problem problem = problem_create(&rng, shape);
        struct call bands[THREADS];
        pthread_t threads[THREADS];
        for (int64_t i = 0; i < THREADS; i++) {
            bands[i] = problem.call;
            bands[i].m = BAND;
            bands[i].operands[OPERAND_A] = matrix_from(bands[i].operands[OPERAND_A], element, i * BAND, 0);
            bands[i].operands[OPERAND_C] = matrix_from(bands[i].operands[OPERAND_C], element, i * BAND, 0);
            REQUIRE(pthread_create(&threads[i], NULL, run_band, &bands[i]) == 0);
        }
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        REQUIRE(problem_solved(&problem));
        problem_free(&problem);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(nothing_beyond_a_submatrix_or_triangle_is_touched, 4, 2),
        CASE(without_a_product_the_inputs_are_not_read, 2, 1),
        CASE(empty_calls_touch_nothing, 1, 0),
        CASE(offsets_pass_two_to_the_31, 2, 1),
        CASE(both_inputs_may_be_one_matrix, 2, 0),
        CASE(submatrices_of_one_matrix_offload_unless_the_output_overlaps, 2, 1),
        CASE(reused_and_remapped_buffers_are_read_afresh, 2, 1),
        CASE(one_shape_with_changing_options_and_scalars, 2, 0),
        CASE(concurrent_calls_share_their_matrices, 2, 0),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
