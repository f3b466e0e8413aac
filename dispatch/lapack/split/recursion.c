#include "dispatch/lapack/split/recursion.h"

/* A panel that turns out too large for the card is halved about this far, and then left to the CPU. */
enum { SMALLEST_PANEL_SHARE = 8 };

static struct matrix a_from(const struct split *split, int64_t row, int64_t col)
{
    return matrix_from(split->problem->a, split->problem->element, row, col);
}

/* Kernels are quickest on round sizes. */
static int64_t first_half(int64_t width)
{
    enum { ROUND = 256 };
    return width < 8 * ROUND ? width / 2 : divide_up(width / 2, ROUND) * ROUND;
}

static char adjoint(const struct split *split)
{
    return element_is_complex(split->problem->element) ? 'C' : 'T';
}

static bool factor_as_panel(struct split *split, enum routine routine, int64_t first, int64_t rows,
                            int64_t width)
{
    const struct problem *whole = split->problem;
    double elements = (double)rows * (double)width;
    bool forced = split_is_forced(whole, split->budget);
    if (width > 1 && (forced ? width > split->budget->tile : elements > split->panel_elements))
        return false;
    struct problem panel = {routine,
                            whole->element,
                            whole->wide_integers,
                            whole->tuned_library,
                            .uplo = whole->uplo,
                            .m = rows,
                            .n = width,
                            .a = a_from(split, first, first)};
    bool divisible = width > 1 && SMALLEST_PANEL_SHARE * elements > split->panel_elements;
    return split->actions->factor(split, &panel, first, divisible);
}

struct triangle_options {
    char side, uplo, trans, diag;
};

static void solve_triangle(struct split *split, struct triangle_options options, struct matrix triangle,
                           struct matrix b, int64_t rows, int64_t cols)
{
    struct call call = {FAMILY_TRSM,
                        split->problem->element,
                        .trans_a = (char)(options.trans == 'C' ? adjoint(split) : options.trans),
                        .side = options.side,
                        .uplo = options.uplo,
                        .diag = options.diag,
                        .m = rows,
                        .n = cols,
                        .k = options.side == 'L' ? rows : cols,
                        .alpha = {1, 0},
                        .operands = {triangle, {NULL, 1}, b}};
    split->actions->update(split, &call);
}

static void interchange(struct split *split, struct matrix matrix, int64_t cols, int64_t first, int64_t count,
                        bool backwards)
{
    split->actions->interchange(
        split, &(struct interchanges){split->problem, matrix, cols, first, count, backwards});
}

/* Applies the `width` factored columns from `first` to the `cols` that follow them. */
static void eliminate(struct split *split, int64_t first, int64_t width, int64_t cols)
{
    int64_t next = first + width;
    struct matrix u = a_from(split, first, next);
    interchange(split, a_from(split, 0, next), cols, first, width, false);
    solve_triangle(split, (struct triangle_options){'L', 'L', 'N', 'U'}, a_from(split, first, first), u,
                   width, cols);
    struct call product = {FAMILY_GEMM,
                           split->problem->element,
                           .trans_a = 'N',
                           .trans_b = 'N',
                           .m = split->problem->m - next,
                           .n = cols,
                           .k = width,
                           .alpha = {-1, 0},
                           .beta = {1, 0},
                           .operands = {a_from(split, next, first), u, a_from(split, next, next)}};
    if (product.m > 0)
        split->actions->update(split, &product);
}

/* Like LAPACK's, it goes on past a zero pivot. */
static void factor_lu(struct split *split, int64_t first, int64_t width)
{
    if (factor_as_panel(split, ROUTINE_getrf, first, split->problem->m - first, width))
        return;
    int64_t left = first_half(width), right = width - left;
    factor_lu(split, first, left);
    eliminate(split, first, left, right);
    factor_lu(split, first + left, right);
    interchange(split, a_from(split, 0, first), left, first + left, right, false);
}

static void factor_cholesky(struct split *split, int64_t first, int64_t order)
{
    if (factor_as_panel(split, ROUTINE_potrf, first, order, order))
        return;
    int64_t left = first_half(order), right = order - left, next = first + left;
    factor_cholesky(split, first, left);
    if (split->info)
        return;
    char uplo = split->problem->uplo;
    bool lower = uplo == 'L';
    struct matrix between = lower ? a_from(split, next, first) : a_from(split, first, next);
    solve_triangle(split, (struct triangle_options){lower ? 'R' : 'L', uplo, 'C', 'N'},
                   a_from(split, first, first), between, lower ? right : left, lower ? left : right);
    struct call product = {element_is_complex(split->problem->element) ? FAMILY_HERK : FAMILY_SYRK,
                           split->problem->element,
                           .trans_a = (char)(lower ? 'N' : adjoint(split)),
                           .uplo = uplo,
                           .m = right,
                           .n = right,
                           .k = left,
                           .alpha = {-1, 0},
                           .beta = {1, 0},
                           .operands = {between, {NULL, 1}, a_from(split, next, next)}};
    split->actions->update(split, &product);
    factor_cholesky(split, next, right);
}

static void solve_for_b(struct split *split, char uplo, char trans, char diag)
{
    const struct problem *problem = split->problem;
    solve_triangle(split, (struct triangle_options){'L', uplo, trans, diag}, problem->a, problem->b,
                   problem->n, problem->k);
}

static void solve_lu(struct split *split)
{
    const struct problem *problem = split->problem;
    if (problem->trans == 'T' || problem->trans == 'C') {
        solve_for_b(split, 'U', problem->trans, 'N');
        solve_for_b(split, 'L', problem->trans, 'U');
        interchange(split, problem->b, problem->k, 0, problem->n, true);
    } else {
        interchange(split, problem->b, problem->k, 0, problem->n, false);
        solve_for_b(split, 'L', 'N', 'U');
        solve_for_b(split, 'U', 'N', 'N');
    }
}

static void solve_cholesky(struct split *split)
{
    char uplo = split->problem->uplo;
    solve_for_b(split, uplo, uplo == 'L' ? 'N' : 'C', 'N');
    solve_for_b(split, uplo, uplo == 'L' ? 'C' : 'N', 'N');
}

static void solve_triangular(struct split *split)
{
    solve_for_b(split, split->problem->uplo, split->problem->trans, split->problem->diag);
}

static const struct {
    enum panels panels;
    void (*solve)(struct split *split);
} algorithms[ROUTINE_COUNT] = {
    [ROUTINE_getrf] = {LU_PANELS, NULL},
    [ROUTINE_getrs] = {NO_PANELS, solve_lu},
    [ROUTINE_gesv] = {LU_PANELS, solve_lu},
    [ROUTINE_potrf] = {CHOLESKY_PANELS, NULL},
    [ROUTINE_potrs] = {NO_PANELS, solve_cholesky},
    [ROUTINE_posv] = {CHOLESKY_PANELS, solve_cholesky},
    [ROUTINE_trtrs] = {NO_PANELS, solve_triangular},
};

enum panels split_panels(const struct problem *problem)
{
    return algorithms[problem->routine].panels;
}

bool split_knows(const struct problem *problem)
{
    return split_panels(problem) != NO_PANELS || algorithms[problem->routine].solve;
}

void split_follow(struct split *split)
{
    const struct problem *problem = split->problem;
    int64_t order = problem_order(problem);
    if (split_panels(problem) == CHOLESKY_PANELS)
        factor_cholesky(split, 0, order);
    if (split_panels(problem) == LU_PANELS)
        factor_lu(split, 0, order);
    if (problem->n > order)
        eliminate(split, 0, order, problem->n - order);
    if (algorithms[problem->routine].solve && !split->info)
        algorithms[problem->routine].solve(split);
}

void split_plan_update(const struct split *split, const struct call *call, struct plan *plan)
{
    /* A CPU's trsm gives each thread whole right-hand sides, so with a few it reads the triangle far more
     * slowly than the copy threads do. */
    struct budget budget = *split->budget;
    budget.force_gpu |= split_panels(split->problem) != NO_PANELS && call->family == FAMILY_TRSM &&
                        call->k == split->problem->n && call->n < split->machine->host.processor.threads;
    plan_call(call, split->machine, &budget, plan);
}
