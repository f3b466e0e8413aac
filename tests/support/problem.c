#include "tests/support/problem.h"

#include "tests/support/element.h"
#include "tests/support/reference.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { LARGEST_VALUE = 3, SOLVE_LEVELS = 3 };

/* NaN as a float and in pairs as a double, and unlike the simulated device's fresh memory. */
static const uint32_t poison = 0x7ffbad00;

struct routine routine_at(uint64_t index)
{
    index %= ROUTINE_COUNT;
    for (int slot = 0;; slot++) {
        struct routine routine = {slot / ELEMENT_COUNT, slot % ELEMENT_COUNT};
        if (routine_name(routine.family, routine.element) && index-- == 0)
            return routine;
    }
}

static struct scalar random_value(struct rng *rng, bool is_complex)
{
    double real = (double)random_between(rng, -LARGEST_VALUE, LARGEST_VALUE);
    return (struct scalar){real, is_complex ? (double)random_between(rng, -LARGEST_VALUE, LARGEST_VALUE) : 0};
}

static void choose_options(struct rng *rng, struct call *call)
{
    const char *any_trans = element_is_complex(call->element) ? "NTC" : "NT";
    if (family_is_general(call->family)) {
        call->trans_a = random_letter(rng, any_trans);
        call->trans_b = random_letter(rng, any_trans);
        if (family_is_gemmt(call->family))
            call->uplo = random_letter(rng, "LU");
        return;
    }
    call->uplo = random_letter(rng, "LU");
    if (family_has_triangular_output(call->family)) {
        call->trans_a = random_letter(rng, reference_has_real_diagonal(call, OPERAND_C) ? "NC" : "NT");
        return;
    }
    call->side = random_letter(rng, "LR");
    call->k = call->side == 'L' ? call->m : call->n;
    if (family_is_in_place(call->family)) {
        call->trans_a = random_letter(rng, any_trans);
        call->diag = random_letter(rng, "NU");
    }
}

struct call random_call(struct rng *rng, struct routine routine, int64_t m, int64_t n, int64_t k)
{
    struct call call = call_of_shape(routine.family, routine.element, m, n, k);
    choose_options(rng, &call);
    bool is_complex = element_is_complex(call.element);
    do
        call.alpha = random_value(rng, is_complex && call.family != FAMILY_HERK);
    while (scalar_is_zero(call.alpha));
    if (!family_is_in_place(call.family)) {
        call.beta = random_value(rng, is_complex && !reference_has_real_diagonal(&call, OPERAND_C));
        if (random_one_in(rng, 2))
            call.beta = (struct scalar){(double)random_between(rng, 0, 1), 0};
    }
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t rows = call_extent(&call, operand).rows;
        call.operands[operand].ld =
            (rows ? rows : 1) + (random_one_in(rng, 2) ? random_between(rng, 1, 9) : 0);
    }
    return call;
}

struct call random_call_up_to(struct rng *rng, struct routine routine, int64_t largest)
{
    int64_t sizes[3];
    for (int i = 0; i < 3; i++)
        sizes[i] = random_between(rng, 1, random_one_in(rng, 6) ? (largest + 7) / 8 : largest);
    return random_call(rng, routine, sizes[0], sizes[1], sizes[2]);
}

static char shown(char option)
{
    return option ? option : '-';
}

void call_print(FILE *file, const struct call *call)
{
    fprintf(file,
            "%s trans=%c%c side=%c uplo=%c diag=%c m=%" PRId64 " n=%" PRId64 " k=%" PRId64
            " alpha=%g%+gi beta=%g%+gi ld=%" PRId64 ",%" PRId64 ",%" PRId64 "\n",
            routine_name(call->family, call->element), shown(call->trans_a), shown(call->trans_b),
            shown(call->side), shown(call->uplo), shown(call->diag), call->m, call->n, call->k,
            call->alpha.real, call->alpha.imag, call->beta.real, call->beta.imag,
            call->operands[OPERAND_A].ld, call->operands[OPERAND_B].ld, call->operands[OPERAND_C].ld);
}

/* Division by the diagonal is exact, and no unknown depends on a chain of more than SOLVE_LEVELS. */
static double complex solvable(struct rng *rng, bool is_complex, int64_t row, int64_t col)
{
    static const double complex diagonals[] = {1, -1, 2, -2, I, -2 * I};
    if (row == col)
        return diagonals[random_between(rng, 0, is_complex ? 5 : 3)];
    int64_t later = row > col ? row : col, earlier = row + col - later;
    return later % SOLVE_LEVELS > earlier % SOLVE_LEVELS ? scalar_value(random_value(rng, is_complex)) : 0;
}

void fill_operands(struct rng *rng, const struct call *call)
{
    bool is_complex = element_is_complex(call->element);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        struct region extent = call_extent(call, operand);
        for (int64_t col = 0; col < extent.cols; col++) {
            for (int64_t row = 0; row < extent.rows; row++) {
                if (!reference_reads(call, operand, row, col))
                    continue;
                double complex value = call->family == FAMILY_TRSM && operand == OPERAND_A
                                           ? solvable(rng, is_complex, row, col)
                                           : scalar_value(random_value(rng, is_complex));
                if (row == col && reference_has_real_diagonal(call, operand))
                    value = CMPLX(creal(value), NAN);
                element_set(call->operands[operand], call->element, row, col, value);
            }
        }
    }
    if (call->family == FAMILY_TRSM && !scalar_is_zero(call->alpha)) {
        struct call product = *call;
        product.family = FAMILY_TRMM;
        product.alpha = (struct scalar){1, 0};
        reference_compute(&product);
    }
}

static void *poisoned(size_t bytes)
{
    uint32_t *words = malloc(bytes ? bytes : 1);
    if (!words)
        abort();
    for (size_t word = 0; word < bytes / sizeof poison; word++)
        words[word] = poison;
    return words;
}

struct problem problem_create(struct rng *rng, struct call shape)
{
    struct problem problem = {.call = shape};
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        struct region extent = call_extent(&shape, operand);
        if (extent.rows > 0 && extent.cols > 0)
            problem.bytes[operand] = (size_t)(extent.rows + (extent.cols - 1) * shape.operands[operand].ld) *
                                     element_size(shape.element);
        problem.call.operands[operand].data = poisoned(problem.bytes[operand]);
        problem.expected[operand] = poisoned(problem.bytes[operand]);
    }
    fill_operands(rng, &problem.call);
    problem_expect(&problem);
    return problem;
}

void problem_expect(struct problem *problem)
{
    struct call call = problem->call;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++)
        call.operands[operand].data =
            memcpy(problem->expected[operand], call.operands[operand].data, problem->bytes[operand]);
    reference_compute(&call);
}

bool problem_solved(const struct problem *problem)
{
    const struct call *call = &problem->call;
    size_t size = element_size(call->element);
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        struct matrix actual = call->operands[operand], expected = {problem->expected[operand], actual.ld};
        if (memcmp(actual.data, expected.data, problem->bytes[operand]) == 0)
            continue;
        for (int64_t index = 0; (size_t)index < problem->bytes[operand] / size; index++) {
            double complex got = element_get(actual, call->element, index, 0);
            double complex wanted = element_get(expected, call->element, index, 0);
            if (got == wanted || memcmp(matrix_at(actual, call->element, index, 0),
                                        matrix_at(expected, call->element, index, 0), size) == 0)
                continue;
            fprintf(stderr, "%c(%" PRId64 ", %" PRId64 ") is %g%+gi, not %g%+gi, after ", "ABC"[operand],
                    index % actual.ld, index / actual.ld, creal(got), cimag(got), creal(wanted),
                    cimag(wanted));
            call_print(stderr, call);
            return false;
        }
    }
    return true;
}

void problem_free(struct problem *problem)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        free(problem->call.operands[operand].data);
        free(problem->expected[operand]);
    }
}
