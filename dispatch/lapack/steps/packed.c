#include "dispatch/lapack/steps/packed.h"

/* Shaped as a rectangle without gaps, so that it travels in pieces as any matrix does. */
static struct array new_packed(struct lapack_job *job)
{
    int64_t n = job->refusal ? 1 : job->problem->n, rows = n | 1, cols = (n + 1) / 2;
    return (struct array){
        {new_array(job, rows * cols, 1).matrix.data, rows}, job->problem->element, rows, cols};
}

static void copy_columns(struct lapack_job *job, struct array full, struct array packed, bool packing)
{
    bool lower = job->problem->uplo == 'L';
    for (int64_t col = 0, start = 0; col < full.cols && takes_steps(job); col++) {
        struct array column = part_of(full, lower ? col : 0, col, lower ? full.rows - col : col + 1, 1);
        struct array run = part_of(packed, start, 0, column.rows, 1);
        copy_into(job, packing ? column : run, 'N', packing ? run : column);
        start += column.rows;
    }
}

static void drop_imaginary_parts(struct lapack_job *job, struct array row)
{
    struct array twice = copy_of(job, row, 'C');
    add_into(job, 1, row, 'T', twice);
    clear(job, row);
    add_into(job, 0.5, twice, 'T', row);
}

struct array uploaded_triangle(struct lapack_job *job, struct matrix host, unsigned mask)
{
    int64_t n = job->problem->n;
    if (!problem_is_packed(job->problem))
        return uploaded(job, host, n, n, mask);
    struct array a = new_array(job, n, n);
    size_t mark = job->bytes;
    struct array packed = new_packed(job);
    input(job, (struct matrix){host.data, packed.rows}, packed, MASK_FULL);
    clear(job, a);
    copy_columns(job, a, packed, false);
    if ((mask & MASK_REAL_DIAGONAL) && element_is_complex(a.element))
        drop_imaginary_parts(job, diagonal_of(a));
    job->bytes = mark;
    return a;
}

void output_triangle(struct lapack_job *job, struct matrix host, struct array a)
{
    if (!problem_is_packed(job->problem)) {
        output(job, host, a, triangle_mask(job->problem));
        return;
    }
    struct array packed = new_packed(job);
    copy_columns(job, a, packed, true);
    output(job, (struct matrix){host.data, packed.rows}, packed, MASK_FULL);
}
