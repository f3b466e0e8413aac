#include "dispatch/lapack/in_core/survey.h"

#include "perfdb/model/arithmetic.h"

enum { LEAST_SHARE_ELEMENTS = 1 << 15 };

/* The longer side is cut into shares. Each has its own sizes for the lines that it has only a part of. */
struct survey {
    const struct block *block;
    struct line_sizes *sizes;
    bool by_rows;
    int shares;
    double *partial;
    _Atomic int next;
};

static inline double gather(bool sums, double so_far, double more)
{
    return sums ? so_far + more : greater(more, so_far);
}

/* A sum is a norm, and needs the modulus. The cheaper measure does not underflow. */
static inline double magnitude(const void *column, enum element element, int64_t row, bool sums)
{
    if (!element_is_complex(element))
        return __builtin_fabs(real_at(column, element, row));
    double real = real_at(column, element, 2 * row), imag = real_at(column, element, 2 * row + 1);
    return sums ? __builtin_sqrt(real * real + imag * imag) : __builtin_fabs(real) + __builtin_fabs(imag);
}

/* Inlined for each element type, and with two running values, to keep up with memory. */
static inline __attribute__((always_inline)) double scan(const void *column, enum element element,
                                                         int64_t row, int64_t end, bool sums, double *rows)
{
    double even = 0, odd = 0;
    for (; row < end; row++) {
        double size = magnitude(column, element, row, sums), next = gather(sums, odd, size);
        rows[row] = gather(sums, rows[row], size);
        odd = even;
        even = next;
    }
    return gather(sums, even, odd);
}

static double scan_column(const struct survey *survey, int64_t col, int64_t row, int64_t end, bool sums,
                          double *rows)
{
    const struct block *block = survey->block;
    const void *column = block_column(block, col);
    /* A Hermitian diagonal's imaginary part may hold anything, so the caller looks at that diagonal. */
    int64_t skip = (block->mask & (MASK_NO_DIAGONAL | MASK_REAL_DIAGONAL)) != 0;
    if ((block->mask & MASK_LOWER) && row < col + skip)
        row = col + skip;
    if (block->mask & MASK_UPPER)
        end = smaller(end, col + 1 - skip);
    if (!sums && block->element == ELEMENT_D)
        return scan(column, ELEMENT_D, row, end, false, rows);
    if (!sums && block->element == ELEMENT_S)
        return scan(column, ELEMENT_S, row, end, false, rows);
    return scan(column, block->element, row, end, sums, rows);
}

static void scan_shares(void *context, int member)
{
    (void)member;
    struct survey *survey = context;
    int64_t m = survey->block->region.rows, n = survey->block->region.cols;
    bool sums = survey->sizes->sums;
    for (int share; (share = survey->next++) < survey->shares;) {
        if (survey->by_rows) {
            for (int64_t col = 0; col < n; col++)
                survey->partial[share * n + col] =
                    scan_column(survey, col, m * share / survey->shares, m * (share + 1) / survey->shares,
                                sums, survey->sizes->rows);
        } else {
            /* Dealt in turn, so that a triangle is shared evenly. */
            for (int64_t col = share; col < n; col += survey->shares)
                survey->sizes->cols[col] = scan_column(survey, col, 0, m, sums, &survey->partial[share * m]);
        }
    }
}

void survey_block(struct lapack_job *job, struct thread_pool *pool, int threads, const struct block *block,
                  struct line_sizes *sizes)
{
    int64_t m = block->region.rows, n = block->region.cols, shorter = smaller(m, n);
    struct survey survey = {block, sizes, m > n,
                            .shares = (int)smaller(threads, divide_up(m * n, LEAST_SHARE_ELEMENTS))};
    sizes->rows = scratch(job, m, sizeof(double));
    sizes->cols = scratch(job, n, sizeof(double));
    survey.partial = scratch(job, survey.shares * shorter, sizeof(double));
    if (!survey.partial)
        return;
    thread_pool_run(pool, survey.shares, scan_shares, &survey);
    double *joined = survey.by_rows ? sizes->cols : sizes->rows;
    for (int share = 0; share < survey.shares; share++)
        for (int64_t i = 0; i < shorter; i++)
            joined[i] = gather(sizes->sums, joined[i], survey.partial[share * shorter + i]);
}
