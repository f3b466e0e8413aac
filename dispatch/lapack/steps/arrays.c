#include "dispatch/lapack/steps/arrays.h"

#include "devmem/types/scalar.h"
#include "perfdb/model/arithmetic.h"

enum { LONGEST_FETCHED_COLUMN = 8192 };

unsigned triangle_mask(const struct problem *problem)
{
    return mask_of_triangle(problem->uplo, problem->diag) | (problem_is_packed(problem) ? MASK_PACKED : 0);
}

unsigned hermitian_mask(const struct problem *problem)
{
    return triangle_mask(problem) | MASK_REAL_DIAGONAL;
}

struct array uploaded(struct lapack_job *job, struct matrix host, int64_t rows, int64_t cols, unsigned mask)
{
    const struct problem *problem = job->problem;
    if (problem->a_is_kept && host.data == problem->a.data)
        return (struct array){problem->kept_a, problem->element, rows, cols};
    struct array array = new_array(job, rows, cols);
    input(job, host, array, mask);
    return array;
}

static struct step step_on(enum step_kind kind, struct array a)
{
    return (struct step){kind, a.element, .m = a.rows, .n = a.cols, .a = a.matrix};
}

static char letter_for(enum element element, char trans)
{
    return (char)(trans == 'C' && !element_is_complex(element) ? 'T' : trans);
}

static char step_letter(enum element element, char trans)
{
    return (char)(trans == 'N' ? 0 : letter_for(element, trans));
}

static void combine(struct lapack_job *job, enum step_kind kind, double alpha, struct array from, char trans,
                    struct array to)
{
    struct step step = step_on(kind, from);
    step.alpha = alpha;
    step.trans = step_letter(from.element, trans);
    step.b = to.matrix;
    take_step(job, step);
}

void copy_into(struct lapack_job *job, struct array from, char trans, struct array to)
{
    combine(job, STEP_COPY, 1, from, trans, to);
}

struct array copy_of(struct lapack_job *job, struct array a, char trans)
{
    struct array copy = trans == 'N' ? new_array(job, a.rows, a.cols) : new_array(job, a.cols, a.rows);
    copy_into(job, a, trans, copy);
    return copy;
}

void add_into(struct lapack_job *job, double alpha, struct array from, char trans, struct array to)
{
    combine(job, STEP_ADD, alpha, from, trans, to);
}

void clear(struct lapack_job *job, struct array a)
{
    take_step(job, step_on(STEP_CLEAR, a));
}

static inline double constant_value(int64_t row, int64_t col)
{
    return col < PROBES ? probe_value(row, col) : col == ONES_COLUMN ? 1 : weight_value(row);
}

static inline void set_real_part(struct array host, int64_t index, double value)
{
    index *= element_is_complex(host.element) ? 2 : 1;
    if (element_real(host.element) == ELEMENT_S)
        ((float *)host.matrix.data)[index] = (float)value;
    else
        ((double *)host.matrix.data)[index] = value;
}

/* They are sent only as far as they are needed, which for a tall matrix is not far. */
static struct array constants(struct lapack_job *job, int64_t rows)
{
    int64_t first = job->constant_rows;
    if (rows > first) {
        struct array more = new_host_array(job, job->constants.element, rows - first, CONSTANT_COLUMNS);
        for (int64_t col = 0; more.matrix.data && col < more.cols; col++)
            for (int64_t row = 0; row < more.rows; row++)
                set_real_part(more, row + col * more.rows, constant_value(first + row, col));
        put_into(job, more, rows_of(job->constants, first, more.rows));
        job->constant_rows = rows;
    }
    return rows_of(job->constants, 0, rows);
}

struct array probes(struct lapack_job *job, int64_t rows)
{
    return columns_of(constants(job, rows), 0, PROBES);
}

struct array weights(struct lapack_job *job, int64_t rows)
{
    return columns_of(constants(job, rows), WEIGHTS_COLUMN, 1);
}

void set_identity(struct lapack_job *job, struct array a)
{
    struct array diagonal = diagonal_of(a), ones = columns_of(constants(job, diagonal.cols), ONES_COLUMN, 1);
    clear(job, a);
    copy_into(job, ones, 'T', diagonal);
}

struct array new_identity(struct lapack_job *job, int64_t order)
{
    struct array identity = new_array(job, order, order);
    set_identity(job, identity);
    return identity;
}

struct array padded_copy(struct lapack_job *job, struct array a, int64_t rows)
{
    struct array padded = new_array(job, rows, a.cols);
    copy_into(job, a, 'N', rows_of(padded, 0, a.rows));
    clear(job, rows_of(padded, a.rows, rows - a.rows));
    return padded;
}

void scale_into(struct lapack_job *job, char side, struct array factors, struct array from, struct array to)
{
    struct step step = step_on(STEP_SCALE, from);
    step.side = side;
    step.vector = factors.matrix.data;
    step.b = to.matrix;
    take_step(job, step);
}

void product_into(struct lapack_job *job, double alpha, struct array a, char trans, struct array b,
                  double beta, struct array c)
{
    if (b.rows > 0)
        run_kernel(job, &(struct call){FAMILY_GEMM, a.element, letter_for(a.element, trans), 'N', .m = c.rows,
                                       .n = c.cols, .k = b.rows, .alpha = {alpha, 0}, .beta = {beta, 0},
                                       .operands = {a.matrix, b.matrix, c.matrix}});
}

struct array product_of(struct lapack_job *job, struct array a, char trans, struct array b)
{
    struct array c = new_array(job, trans == 'N' ? a.rows : a.cols, b.cols);
    product_into(job, 1, a, trans, b, 0, c);
    return c;
}

void triangle_product_into(struct lapack_job *job, struct triangle t, char trans, struct array from,
                           struct array to)
{
    if (to.cols > 0)
        take_step(job, (struct step){STEP_TRMM, to.element, t.uplo, t.diag,
                                     .trans = step_letter(to.element, trans), .m = to.rows, .n = to.rows,
                                     .k = to.cols, .a = t.a.matrix, .b = to.matrix, .c = from.matrix});
}

void copy_triangle(struct lapack_job *job, struct triangle t, struct array to)
{
    size_t mark = job->bytes;
    triangle_product_into(job, t, 'N', new_identity(job, to.rows), to);
    job->bytes = mark;
}

void solve_triangle(struct lapack_job *job, struct triangle t, char trans, struct array b)
{
    /* cuBLAS solves for one column more than twice as fast as for two. */
    int64_t width = b.cols <= 2 ? 1 : b.cols;
    for (int64_t col = 0; col < b.cols; col += width)
        run_kernel(job, &(struct call){
                            FAMILY_TRSM, b.element, letter_for(b.element, trans), .side = 'L', .uplo = t.uplo,
                            .diag = t.diag, .m = b.rows, .n = width, .k = b.rows, .alpha = {1, 0},
                            .operands = {t.a.matrix, t.a.matrix, columns_of(b, col, width).matrix}});
}

struct array symmetric_product(struct lapack_job *job, enum family family, struct array a, char uplo,
                               struct array b)
{
    struct array c = new_array(job, b.rows, b.cols);
    run_kernel(job, &(struct call){element_is_complex(a.element) ? family : FAMILY_SYMM, a.element,
                                   .side = 'L', .uplo = uplo, .m = b.rows, .n = b.cols, .k = b.rows,
                                   .alpha = {1, 0}, .operands = {a.matrix, b.matrix, c.matrix}});
    return c;
}

struct array new_host_array(struct lapack_job *job, enum element element, int64_t rows, int64_t cols)
{
    return (struct array){{scratch(job, rows * cols, element_size(element)), rows}, element, rows, cols};
}

static void exchange(struct lapack_job *job, enum step_kind kind, struct array a, void *host)
{
    struct step step = step_on(kind, a);
    step.vector = host;
    take_step(job, step);
}

struct array fetch_into(struct lapack_job *job, struct array a, void *memory)
{
    exchange(job, STEP_GET, a, memory);
    return (struct array){{memory, a.rows}, a.element, a.rows, a.cols};
}

struct array fetch(struct lapack_job *job, struct array a)
{
    return fetch_into(job, a, scratch(job, a.rows * a.cols, element_size(a.element)));
}

struct array fetch_diagonal(struct lapack_job *job, struct array a)
{
    /* A copy engine would fetch the elements one by one. */
    return fetch(job, copy_of(job, diagonal_of(a), 'T'));
}

struct array fetch_squared_lengths(struct lapack_job *job, struct array columns)
{
    const int64_t widest_panel = 256;
    struct array squares = new_array(job, columns.cols, 1);
    for (int64_t first = 0; first < columns.cols && takes_steps(job); first += widest_panel) {
        size_t mark = job->bytes;
        struct array panel = columns_of(columns, first, smaller(widest_panel, columns.cols - first));
        copy_into(job, diagonal_of(product_of(job, panel, 'C', panel)), 'T',
                  rows_of(squares, first, panel.cols));
        job->bytes = mark;
    }
    return fetch(job, squares);
}

void put_into(struct lapack_job *job, struct array host, struct array to)
{
    exchange(job, STEP_PUT, to, host.matrix.data);
}

struct array put(struct lapack_job *job, struct array host)
{
    struct array array = new_array_of(job, host.element, host.rows, host.cols);
    put_into(job, host, array);
    return array;
}

double complex entry(struct array host, int64_t row, int64_t col)
{
    int64_t index = row + col * host.matrix.ld;
    if (!element_is_complex(host.element))
        return real_at(host.matrix.data, host.element, index);
    return CMPLX(real_at(host.matrix.data, host.element, 2 * index),
                 real_at(host.matrix.data, host.element, 2 * index + 1));
}

double complex given_entry(const struct problem *problem, struct matrix matrix, int64_t row, int64_t col)
{
    struct block block = {matrix, problem->element, .mask = triangle_mask(problem)};
    return entry((struct array){{block_column(&block, col), 1}, problem->element, 1, 1}, row, 0);
}

void set_entry(struct array host, int64_t row, int64_t col, double complex value)
{
    scalar_store(matrix_at(host.matrix, host.element, row, col), host.element,
                 (struct scalar){creal(value), cimag(value)});
}

double modulus(double complex value)
{
    double real = __builtin_fabs(creal(value)), imag = __builtin_fabs(cimag(value));
    if (real == 0 || imag == 0)
        return real + imag;
    double ratio = real > imag ? imag / real : real / imag;
    return greater(real, imag) * __builtin_sqrt(1 + ratio * ratio);
}

/* The bits of magnitudes are in their order, and NaN comes last. */
static double largest_on_host(struct array host)
{
    int64_t count = host.rows * host.cols * (element_is_complex(host.element) ? 2 : 1);
    union {
        uint64_t wide;
        uint32_t narrow;
    } most = {0};
    for (int64_t i = 0; i < count && element_real(host.element) == ELEMENT_D; i++) {
        uint64_t bits = ((const uint64_t *)host.matrix.data)[i] & INT64_MAX;
        most.wide = bits > most.wide ? bits : most.wide;
    }
    for (int64_t i = 0; i < count && element_real(host.element) == ELEMENT_S; i++) {
        uint32_t bits = ((const uint32_t *)host.matrix.data)[i] & INT32_MAX;
        most.narrow = bits > most.narrow ? bits : most.narrow;
    }
    struct element_slot value = {0};
    memcpy(&value, &most, sizeof most);
    return real_at(&value, host.element, 0);
}

double largest(struct lapack_job *job, struct array a)
{
    /* The device's search takes three round trips, and fetching a short array one. */
    if (a.rows <= LONGEST_FETCHED_COLUMN) {
        struct array host = fetch(job, a);
        return is_live(job) ? largest_on_host(host) : 0;
    }
    struct element_slot value = {0};
    exchange(job, STEP_LARGEST, a.matrix.ld == a.rows ? a : copy_of(job, a, 'N'), &value);
    return __builtin_fabs(real_at(&value, a.element, 0));
}
