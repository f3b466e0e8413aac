#include "microbench/emulation/accuracy.h"

#include "microbench/timing/bench.h"

#include <complex.h>
#include <math.h>

enum { CHECKED_COLUMNS = 4 };

/* Exponents are spread over this many binary places either way. */
static const struct scaling {
    int entries; /* each on its own */
    int inner;   /* A's columns up and B's rows down, so that the smallest entries count as much as any */
    int outer;   /* A's rows and B's columns */
    bool special;
} scalings[HARD_PRODUCT_COUNT] = {
    {0},           {.entries = 4}, {.entries = 20}, {.entries = 200}, {.inner = 4},
    {.inner = 10}, {.inner = 30},  {.inner = 400},  {.outer = 400},   {.special = true},
};

static int exponent(int64_t index, int spread)
{
    return (int)(((uint64_t)index * 0x9e3779b97f4a7c15 >> 40) % (2 * spread + 1)) - spread;
}

static void scale(const struct call *call, enum operand operand, int64_t row, int64_t col, int places)
{
    double *parts = matrix_at(call->operands[operand], call->element, row, col);
    for (int part = 0; part <= element_is_complex(call->element); part++)
        parts[part] = ldexp(parts[part], places);
}

void hard_product_fill(const struct call *call, int which)
{
    const struct scaling *scaling = &scalings[which];
    int64_t n = call->n;
    for (enum operand operand = OPERAND_A; operand <= OPERAND_B; operand++)
        bench_fill_random(call->operands[operand].data, (size_t)(n * n), call->element);
    for (int64_t i = 0; i < n; i++) {
        for (int64_t l = 0; l < n; l++) {
            int outer = exponent(i, scaling->outer), inner = exponent(l, scaling->inner);
            scale(call, OPERAND_A, i, l, outer + inner + exponent(i * n + l, scaling->entries));
            scale(call, OPERAND_B, l, i, outer - inner + exponent((n + l) * n + i, scaling->entries));
        }
    }
    if (scaling->special) {
        *(double *)matrix_at(call->operands[OPERAND_A], call->element, 1, 2) = NAN;
        *(double *)matrix_at(call->operands[OPERAND_A], call->element, 3, 4) = -INFINITY;
    }
}

static long double complex entry(const struct call *call, enum operand operand, int64_t row, int64_t col)
{
    const double *parts = matrix_at(call->operands[operand], call->element, row, col);
    return __builtin_complex((long double)parts[0], element_is_complex(call->element) ? parts[1] : 0.0L);
}

static long double magnitude(long double complex value)
{
    return fabsl(creall(value)) + fabsl(cimagl(value));
}

static double entry_error(const struct call *call, int64_t row, int64_t col)
{
    long double complex sum = 0, result = entry(call, OPERAND_C, row, col);
    long double magnitudes = 0;
    for (int64_t l = 0; l < call->k; l++) {
        long double complex term = entry(call, OPERAND_A, row, l) * entry(call, OPERAND_B, l, col);
        sum += term;
        magnitudes += magnitude(term);
    }
    if (isfinite(magnitudes))
        return isfinite(magnitude(result)) ? (double)(magnitude(result - sum) / magnitudes) : INFINITY;
    /* Complex arithmetic may turn an infinity into NaN. */
    bool kept = element_is_complex(call->element) ? !isfinite(magnitude(result))
                : isnan(creall(sum))              ? isnan(creall(result))
                                                  : creall(result) == creall(sum);
    return kept ? 0 : INFINITY;
}

double product_error(const struct call *call)
{
    double worst = 0;
    for (int64_t col = 0; col < call->n; col += call->n / CHECKED_COLUMNS)
        for (int64_t row = 0; row < call->m; row++)
            worst = fmax(worst, entry_error(call, row, col));
    return worst;
}
