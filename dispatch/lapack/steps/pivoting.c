/* QR's pivots are those of Cholesky's factorization of A' A, which needs no pass over A for each column. But
 * A' A has lost the digits of a column that has shrunk much. So the work goes in stages: each chooses pivots
 * for as long as its digits last, and ends with plain QR of those columns. */
#include "dispatch/lapack/steps/pivoting.h"

#include "dispatch/lapack/steps/checks.h"
#include "perfdb/model/arithmetic.h"

enum {
    PANEL_ROWS = 256,   /* of Cholesky's factor, between updates of A' A */
    WIDEST_FOR_GRAM = 4 /* times the rows; beyond that, A' A would take too much memory */
};

/* How far squared lengths may shrink within a stage. Two thirds of their digits are left. */
static double shrinkage(enum element element)
{
    return element_real(element) == ELEMENT_S ? 0x1p-8 : 0x1p-17;
}

struct candidate {
    int64_t column;
    double square, first_square; /* of its length: outside the span of the pivots, and as the stage began */
};

struct stage {
    struct array rest;
    struct array gram;          /* rest' rest less the earlier panels; empty if `rest` is too wide */
    struct array panel, column; /* the latest rows of Cholesky's factor, and room for one as a column */
    struct array host_row;
    struct candidate *candidates; /* in the order that the swaps have made */
    int64_t best;
    double longest; /* the largest first_square among those not chosen */
};

static inline double square_at(struct array host, int64_t index)
{
    if (!element_is_complex(host.element))
        return real_at(host.matrix.data, host.element, index) *
               real_at(host.matrix.data, host.element, index);
    double real = real_at(host.matrix.data, host.element, 2 * index),
           imag = real_at(host.matrix.data, host.element, 2 * index + 1);
    return real * real + imag * imag;
}

/* Takes the factor's latest row from the candidates. As in LAPACK, the first of equals wins. */
static void rank_candidates(struct stage *stage, int64_t first)
{
    double most = -__builtin_inf(), longest = 0;
    stage->best = first;
    for (int64_t i = first; i < stage->rest.cols; i++) {
        struct candidate *candidate = &stage->candidates[i];
        candidate->square -= square_at(stage->host_row, candidate->column);
        longest = greater(longest, candidate->first_square);
        if (candidate->square > most) {
            most = candidate->square;
            stage->best = i;
        }
    }
    stage->longest = longest;
}

static struct stage begin_stage(struct lapack_job *job, struct array rest)
{
    int64_t n = rest.cols, order = smaller(rest.rows, n);
    struct stage stage = {rest, .host_row = new_host_array(job, rest.element, n, 1),
                          .candidates = scratch(job, n, sizeof *stage.candidates)};
    /* The whole problem's shape decides, so that the dry run has reserved what a later stage needs. */
    bool narrow = job->problem->n <= WIDEST_FOR_GRAM * job->problem->m;
    if (narrow)
        stage.gram = product_of(job, rest, 'C', rest);
    stage.panel = new_array(job, narrow ? smaller(order, PANEL_ROWS) : order, n);
    stage.column = new_array(job, n, 1);
    struct array squares = narrow ? fetch_diagonal(job, stage.gram) : fetch_squared_lengths(job, rest);
    for (int64_t i = 0; i < n && is_live(job); i++)
        stage.candidates[i] = (struct candidate){i, creal(entry(squares, i, 0)), creal(entry(squares, i, 0))};
    if (is_live(job))
        rank_candidates(&stage, 0);
    return stage;
}

/* Computes the row of Cholesky's factor for this pivot, and fetches it. */
static void eliminate(struct lapack_job *job, struct stage *stage, int64_t index, struct candidate pivot)
{
    int64_t row = index % stage->panel.rows;
    if (row == 0 && index > 0)
        product_into(job, -1, stage->panel, 'C', stage->panel, 1, stage->gram);
    if (row == 0)
        clear(job, stage->panel);
    struct array known = rows_of(stage->panel, 0, row + 1), column = stage->column;
    if (stage->gram.cols > 0)
        column = columns_of(stage->gram, pivot.column, 1);
    else
        product_into(job, 1, stage->rest, 'C', columns_of(stage->rest, pivot.column, 1), 0, column);
    double scale = 1 / __builtin_sqrt(pivot.square);
    product_into(job, -scale, known, 'C', columns_of(known, pivot.column, 1), scale, column);
    copy_into(job, column, 'C', rows_of(stage->panel, row, 1));
    fetch_into(job, column, stage->host_row.matrix.data);
}

/* Dependent columns can cancel twice, and end far shorter than any input that is accepted. */
static bool best_is_clear(const struct stage *stage)
{
    enum element element = stage->rest.element;
    double square = stage->candidates[stage->best].square;
    double least_normal = element_real(element) == ELEMENT_S ? __FLT_MIN__ : __DBL_MIN__;
    return square > shrinkage(element) * stage->longest && shrinkage(element) * square >= least_normal;
}

/* Returns how many were chosen, and notes their squared lengths. None is chosen from a matrix of zeros. */
static int64_t choose_pivots(struct lapack_job *job, struct array rest, int32_t *swaps, double *squares)
{
    size_t mark = job->bytes;
    struct stage stage = begin_stage(job, rest);
    int64_t order = smaller(rest.rows, rest.cols), count = 0;
    for (; count < order && takes_steps(job) && (!job->live || best_is_clear(&stage)); count++) {
        struct candidate pivot = {count, 1, 1};
        if (job->live) {
            pivot = stage.candidates[stage.best];
            stage.candidates[stage.best] = stage.candidates[count];
            swaps[count] = (int32_t)stage.best + 1;
            squares[count] = pivot.square;
        }
        eliminate(job, &stage, count, pivot);
        if (is_live(job))
            rank_candidates(&stage, count + 1);
    }
    job->bytes = mark;
    if (count == 0 && largest(job, image_of(job, rest)) != 0)
        refuse(job, "what is left of the columns is near underflow");
    job->bytes = mark;
    return job->live ? count : order;
}

int32_t *new_swaps(struct lapack_job *job, int64_t count)
{
    int32_t *swaps = scratch(job, count, sizeof *swaps);
    for (int64_t i = 0; swaps && i < count; i++)
        swaps[i] = (int32_t)i + 1;
    return swaps;
}

static int64_t choose_marked(struct lapack_job *job, int32_t *swaps)
{
    int64_t count = 0;
    for (int64_t col = 0; col < job->problem->n && is_live(job); col++)
        if (problem_integer(job->problem, job->problem->pivots, col) != 0)
            swaps[count++] = (int32_t)col + 1;
    return count;
}

/* Brings a stage's pivots to the front of the columns from `first` on, and reflects them. */
static void end_stage(struct lapack_job *job, struct array a, struct array tau, int64_t first, int64_t count,
                      const int32_t *swaps)
{
    size_t mark = job->bytes;
    struct array columns = columns_of(a, first, a.cols - first), transposed = copy_of(job, columns, 'T');
    struct factor p = interchanges(job, swaps, columns.cols, 'N');
    undo_factor(job, &p, 'N', transposed);
    copy_into(job, transposed, 'T', columns);
    job->bytes = mark;
    struct array rest = rows_of(columns, first, a.rows - first);
    struct qr qr = reflect(job, columns_of(rest, 0, count), rows_of(tau, first, count));
    /* A dry run has one stage, and makes room for the update that any other would end with. */
    if (!job->live || count < rest.cols)
        apply_reflectors(job, &qr.q, 'C', job->live ? columns_of(rest, count, rest.cols - count) : rest);
}

/* R's diagonal must be what the pivots were chosen for, and must fall. Marked columns have no square. */
static void check_pivots(struct lapack_job *job, struct array r, const double *squares)
{
    struct array diagonal = fetch_diagonal(job, r);
    double previous = __builtin_inf(), tolerance = shrinkage(r.element);
    for (int64_t i = 0; i < diagonal.rows && is_live(job); i++) {
        if (squares[i] == 0)
            continue;
        if (!(__builtin_fabs(square_at(diagonal, i) / squares[i] - 1) <= tolerance &&
              squares[i] <= (1 + tolerance) * previous))
            refuse(job, "rounding leaves a pivot in doubt");
        previous = squares[i];
    }
}

static const int64_t *columns_after(struct lapack_job *job, const int32_t *swaps, int64_t count)
{
    int64_t *columns = scratch(job, count, sizeof *columns);
    for (int64_t i = 0; columns && i < count; i++)
        columns[i] = i + 1;
    for (int64_t i = 0; columns && i < count; i++) {
        int64_t held = columns[i];
        columns[i] = columns[swaps[i] - 1];
        columns[swaps[i] - 1] = held;
    }
    return columns;
}

/* Half of the real routine's operations are products with one vector, each over what is left of A. */
static void note_cpu_time(struct lapack_job *job, struct array a)
{
    const double share_in_cache = 0.3; /* of a pass through memory */
    double order = (double)smaller(a.rows, a.cols), length = greater((double)a.rows, (double)a.cols);
    on_cpu(job, share_in_cache * order * (3 * length - order) / (6 * length), CPU_LEVEL2, a.rows, a.cols, 0);
    on_cpu(job, 1, STEP_GEQRF, a.rows, a.cols, 0);
}

struct pivoted_qr factor_pivoted_qr(struct lapack_job *job, struct array a)
{
    int64_t n = a.cols, order = smaller(a.rows, n);
    if (n > INT32_MAX)
        refuse(job, too_large);
    job->shapes_vary = true;
    struct array image = image_of(job, a), tau = new_array(job, order, 1);
    expect_moderate(job, image);
    clear(job, tau);
    int32_t *all_swaps = new_swaps(job, n);
    double *squares = scratch(job, order, sizeof *squares);
    for (int64_t first = 0, count; first < order && !job->refusal; first += count) {
        int32_t *swaps = new_swaps(job, n - first);
        count = first == 0 ? smaller(choose_marked(job, swaps), order) : 0;
        if (count == 0)
            count = choose_pivots(job, part_of(a, first, first, a.rows - first, n - first), swaps,
                                  squares ? squares + first : NULL);
        if (count == 0)
            break;
        end_stage(job, a, tau, first, count, swaps);
        for (int64_t i = first; i < n && is_live(job); i++)
            all_swaps[i] = (int32_t)first + swaps[i - first];
    }
    struct pivoted_qr result = {qr_in(a, tau), interchanges(job, all_swaps, n, 'N')};
    struct array x = copy_of(job, probes(job, n), 'N');
    undo_factor(job, &result.p, 'N', x);
    check_qr(job, &result.qr, x, image);
    check_pivots(job, a, squares);
    output_integers(job, job->problem->pivots, columns_after(job, all_swaps, n), n);
    note_cpu_time(job, a);
    return result;
}
