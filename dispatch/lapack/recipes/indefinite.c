/* Symmetric indefinite linear systems. sytrf leaves its interchanges between the columns of L. Here they are
 * gathered in front, as in P L D L' P', so that L is an ordinary triangle. */
#include "dispatch/lapack/recipes/recipes.h"
#include "dispatch/lapack/steps/checks.h"
#include "dispatch/lapack/steps/condition.h"

/* One block of D. The upper triangle is factored from its last column to its first. */
struct pivot_block {
    int64_t first, size;
    int64_t row, partner; /* that were interchanged */
};

/* The block that follows when `done` columns are factored. Its size is 0 if the pivots are not sytrf's. */
static struct pivot_block block_after(const int64_t *pivots, int64_t n, bool lower, int64_t done)
{
    int64_t at = lower ? done : n - 1 - done, size = pivots[at] < 0 ? 2 : 1;
    int64_t row = lower ? at + size - 1 : at - size + 1;
    if (done + size > n || pivots[row] != pivots[at] || pivots[at] < -n)
        return (struct pivot_block){0};
    int64_t partner = (size == 2 ? -pivots[at] : pivots[at]) - 1;
    bool valid = lower ? partner >= row && partner < n : partner >= 0 && partner <= row;
    return (struct pivot_block){smaller(at, row), valid ? size : 0, row, partner};
}

/* D and its inverse as bands, and a size for each pivot. All on the host. */
struct block_diagonal {
    struct array d, inverse, sizes;
};

static void invert_block(struct lapack_job *job, struct block_diagonal *blocks, struct pivot_block block,
                         double complex coupling)
{
    int64_t i = block.first;
    double complex first = entry(blocks->d, i, 0);
    if ((block.size == 1 ? first : coupling) == 0) {
        refuse(job, "singular");
    } else if (block.size == 1) {
        set_entry(blocks->inverse, i, 0, 1 / first);
        set_entry(blocks->sizes, i, 0, first);
    } else {
        /* The coupling is the block's large element, so dividing by it first cannot overflow. */
        double complex a = first / coupling, c = entry(blocks->d, i + 1, 0) / coupling;
        double complex scale = 1 / (coupling * (a * c - 1));
        for (int side = 0; side < 2; side++) {
            set_entry(blocks->inverse, i + side, 0, (side ? a : c) * scale);
            set_entry(blocks->inverse, i, 1 + side, -scale);
            set_entry(blocks->d, i, 1 + side, coupling);
            set_entry(blocks->sizes, i + side, 0, coupling);
        }
    }
}

/* Interchanges a block's rows in the columns that were factored before it. */
static void interchange_earlier(struct lapack_job *job, struct array a, bool lower, struct pivot_block block)
{
    int64_t col = lower ? 0 : block.first + block.size, cols = lower ? block.first : a.cols - col;
    if (block.partner != block.row)
        take_step(job, (struct step){STEP_SWAP, a.element, .m = 1, .n = cols,
                                     .a = part_of(a, block.row, col, 1, cols).matrix,
                                     .b = part_of(a, block.partner, col, 1, cols).matrix});
}

/* Rearranges `a`, which holds what sytrf leaves. `sizes` gets those of D's pivots. */
static struct factors ldl_factors(struct lapack_job *job, struct array a, const int64_t *pivots,
                                  struct array *sizes)
{
    int64_t n = a.rows;
    bool lower = job->problem->uplo == 'L';
    struct array beside = part_of(a, lower, !lower, n - 1, n - 1), diagonal = fetch_diagonal(job, a);
    struct array couplings = fetch_diagonal(job, beside);
    struct block_diagonal blocks = {new_host_array(job, a.element, n, 3),
                                    new_host_array(job, a.element, n, 3),
                                    *sizes = new_host_array(job, a.element, n, 1)};
    int32_t *partners = scratch(job, n, sizeof *partners);
    struct pivot_block *list = scratch(job, n, sizeof *list);
    for (int64_t i = 0; i < n && is_live(job); i++) {
        set_entry(blocks.d, i, 0, entry(diagonal, i, 0));
        partners[i] = (int32_t)i + 1;
    }
    int64_t count = 0;
    for (int64_t done = 0; done < n && is_live(job); done += list[count++].size) {
        struct pivot_block block = list[count] = block_after(pivots, n, lower, done);
        if (block.size == 0) {
            refuse(job, "pivots that sytrf would not give");
            break;
        }
        invert_block(job, &blocks, block, block.size == 2 ? entry(couplings, block.first, 0) : 0);
        if (block.size == 2)
            set_entry(couplings, block.first, 0, 0);
        partners[block.row] = (int32_t)block.partner + 1;
    }
    copy_into(job, put(job, couplings), 'T', diagonal_of(beside));
    for (int64_t i = 0; i < count && is_live(job); i++)
        interchange_earlier(job, a, lower, list[i]);
    /* A dry run has no pivots, and reckons with an interchange in every other column. */
    if (!job->live)
        take_step(job, (struct step){STEP_SWAP, a.element, .m = n / 2, .n = n});

    struct factor p = interchanges(job, partners, n, lower ? 'N' : 'T'), back = p;
    back.trans = lower ? 'T' : 'N';
    struct factor d = bands(put(job, blocks.d));
    d.extra = put(job, blocks.inverse);
    /* Unlike LU's, this L has no bound on its elements. */
    return (struct factors){5,
                            .list = {p, triangle(a, job->problem->uplo, 'U', 'N'), d,
                                     triangle(a, job->problem->uplo, 'U', 'T'), back},
                            4 * pivoting_growth(n)};
}

/* Factors the program's A, checks that, and outputs the factors and pivots. */
static struct factors factor_ldl(struct lapack_job *job, struct array a)
{
    const struct problem *problem = job->problem;
    int64_t n = problem->n;
    struct array image = image_of_symmetric(job, FAMILY_SYMM, a), found = new_array_of(job, ELEMENT_S, n, 1),
                 sizes;
    take_step(job, (struct step){STEP_SYTRF, a.element, problem->uplo, .m = n, .n = n, .a = a.matrix,
                                 .vector = found.matrix.data});
    const int32_t *narrow = fetch(job, found).matrix.data;
    int64_t *pivots = scratch(job, n, sizeof *pivots);
    for (int64_t i = 0; i < n && is_live(job); i++)
        pivots[i] = narrow[i];
    struct factors factors = ldl_factors(job, copy_of(job, a, 'N'), pivots, &sizes);

    check_factors(job, &factors, image);
    undo_factor(job, &factors.list[0], 'N', image);
    expect_clear_pivots(job, sizes, image, pivot_rounding(a.element, n), pivot_near_zero);
    output(job, problem->a, a, triangle_mask(problem));
    output_integers(job, problem->pivots, pivots, n);
    on_cpu(job, 1, STEP_SYTRF, n, n, 0);
    return factors;
}

static struct factors given_ldl(struct lapack_job *job, struct array a)
{
    int64_t *pivots = scratch(job, a.rows, sizeof *pivots);
    for (int64_t i = 0; i < a.rows && is_live(job); i++)
        pivots[i] = problem_integer(job->problem, job->problem->pivots, i);
    struct array sizes;
    return ldl_factors(job, a, pivots, &sizes);
}

static void solve_and_output(struct lapack_job *job, struct factors factors, struct array b)
{
    solve(job, &factors, 'N', b);
    output(job, job->problem->b, b, MASK_FULL);
}

void sytrf_recipe(struct lapack_job *job)
{
    factor_ldl(job, uploaded_triangle(job, job->problem->a, triangle_mask(job->problem)));
}

void sytrs_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct array a = uploaded_triangle(job, job->problem->a, triangle_mask(job->problem)),
                 b = uploaded(job, problem->b, problem->n, problem->k, MASK_FULL);
    solve_and_output(job, given_ldl(job, a), b);
    /* The real routine works a column of L at a time. */
    on_cpu(job, 4 + (double)b.cols / 2, CPU_LEVEL2, a.rows, a.rows, 0);
}

void sysv_recipe(struct lapack_job *job)
{
    const struct problem *problem = job->problem;
    struct array a = uploaded_triangle(job, job->problem->a, triangle_mask(job->problem)),
                 b = uploaded(job, problem->b, problem->n, problem->k, MASK_FULL);
    solve_and_output(job, factor_ldl(job, a), b);
    kernel_on_cpu(job, 2, FAMILY_TRSM, b.rows, b.cols, b.rows);
}

void sycon_recipe(struct lapack_job *job)
{
    struct array a = uploaded_triangle(job, job->problem->a, triangle_mask(job->problem));
    struct factors factors = given_ldl(job, a);
    estimate_condition(job, &factors, 'N', 'N', given_norm(job));
    on_cpu(job, 2 * ESTIMATE_PASSES, CPU_LEVEL2, a.rows, a.rows, 0);
}
