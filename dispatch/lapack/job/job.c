#include "dispatch/lapack/job/job.h"

#include "devmem/types/scalar.h"

#include <stdlib.h>

enum {
    PADDED_FROM_ROWS = 256, /* columns at least this long start on aligned addresses */
    PADDED_FROM_COLS = 2 * PROBES + 1
};

const char too_large[] = "does not fit in GPU memory", no_host_memory[] = "not enough host memory";

struct scratch {
    struct scratch *next;
    _Alignas(16) char memory[];
};

void job_free(struct lapack_job *job)
{
    while (job->scratch) {
        struct scratch *next = job->scratch->next;
        free(job->scratch);
        job->scratch = next;
    }
}

void refuse(struct lapack_job *job, const char *reason)
{
    if (!job->refusal)
        job->refusal = reason;
}

void require(struct lapack_job *job, bool holds)
{
    job->invalid |= !holds;
    if (!holds)
        refuse(job, "an argument is invalid");
}

void require_workspace(struct lapack_job *job, double lwork, double lrwork, double liwork)
{
    job->least_lwork = lwork;
    job->least_lrwork = lrwork;
    job->least_liwork = liwork;
}

void *scratch(struct lapack_job *job, int64_t count, size_t size)
{
    if (!is_live(job))
        return NULL;
    struct scratch *added = calloc(1, sizeof *added + (size_t)count * size);
    if (!added) {
        refuse(job, no_host_memory);
        return NULL;
    }
    added->next = job->scratch;
    job->scratch = added;
    return added->memory;
}

struct array new_array_of(struct lapack_job *job, enum element element, int64_t rows, int64_t cols)
{
    /* Beyond any card, and beyond what the byte counts can hold. */
    if ((double)rows * (double)cols > 0x1p50) {
        refuse(job, too_large);
        return (struct array){{NULL, 1}, element, rows, cols};
    }
    int64_t ld = rows < PADDED_FROM_ROWS || cols < PADDED_FROM_COLS ? rows : divide_up(rows, 16) * 16;
    void *data = (void *)(job->arena + job->bytes); // NOLINT(performance-no-int-to-ptr)
    job->bytes +=
        (size_t)divide_up(ld * cols * (int64_t)element_size(element), ARRAY_ALIGNMENT) * ARRAY_ALIGNMENT;
    if (job->bytes > job->peak_bytes) {
        /* A live job begins with the peak of its dry run. */
        if (job->live)
            refuse(job, too_large);
        job->peak_bytes = job->bytes;
    }
    return (struct array){{data, ld > 0 ? ld : 1}, element, rows, cols};
}

struct array new_array(struct lapack_job *job, int64_t rows, int64_t cols)
{
    return new_array_of(job, job->problem->element, rows, cols);
}

void take_step(struct lapack_job *job, struct step step)
{
    if (!job->refusal && step.m > 0 && step.n > 0 && job->actions->step)
        job->actions->step(job, &step);
}

void run_kernel(struct lapack_job *job, const struct call *call)
{
    if (!job->refusal && call->m > 0 && call->n > 0 && job->actions->kernel)
        job->actions->kernel(job, call);
}

void on_cpu(struct lapack_job *job, double times, enum step_kind kind, int64_t m, int64_t n, int64_t k)
{
    if (job->actions->cpu_step && m > 0 && n > 0)
        job->actions->cpu_step(job, times, &(struct factoring){kind, job->problem->element, m, n, k});
}

void kernel_on_cpu(struct lapack_job *job, double times, enum family family, int64_t m, int64_t n, int64_t k)
{
    if (job->actions->cpu_kernel) {
        struct call call = call_of_shape(family, job->problem->element, m, n, k);
        job->actions->cpu_kernel(job, times, &call);
    }
}

static struct operand_copy operand_copy(struct lapack_job *job, struct matrix host, struct array array,
                                        unsigned mask)
{
    require(job, host.ld >= array.rows);
    return (struct operand_copy){
        {host, array.element, {0, 0, array.rows, array.cols}, mask}, array.matrix, false};
}

void input(struct lapack_job *job, struct matrix host, struct array array, unsigned mask)
{
    job->inputs[job->input_count++] = operand_copy(job, host, array, mask);
}

void output(struct lapack_job *job, struct matrix host, struct array array, unsigned mask)
{
    job->outputs[job->output_count++] = operand_copy(job, host, array, mask);
}

/* Returns the memory that will be copied to `host`. */
static void *output_from_host(struct lapack_job *job, void *host, enum element element, int64_t count)
{
    void *values = scratch(job, count, element_size(element));
    job->outputs[job->output_count++] =
        (struct operand_copy){{{host, count}, element, {0, 0, count, 1}, MASK_FULL}, {values, count}, true};
    return values;
}

void output_reals(struct lapack_job *job, void *host, const double *values, int64_t count)
{
    enum element real = element_real(job->problem->element);
    struct matrix stored = {output_from_host(job, host, real, count), count};
    for (int64_t i = 0; stored.data && i < count; i++)
        scalar_store(matrix_at(stored, real, i, 0), real, (struct scalar){values[i], 0});
}

void output_integers(struct lapack_job *job, void *host, const int64_t *values, int64_t count)
{
    /* Copies move bits, so integers travel as elements of their size. */
    void *stored = output_from_host(job, host, job->problem->wide_integers ? ELEMENT_D : ELEMENT_S, count);
    for (int64_t i = 0; stored && i < count; i++)
        problem_store(job->problem, stored, i, values[i]);
}

static bool are_opposite_triangles(const struct block *first, const struct block *second)
{
    return first->matrix.data == second->matrix.data &&
           (first->mask ^ second->mask) == (MASK_LOWER | MASK_UPPER | MASK_NO_DIAGONAL);
}

bool job_has_overlap(const struct lapack_job *job)
{
    for (int o = 0; o < job->output_count; o++) {
        const struct block *written = &job->outputs[o].host;
        int inputs_met = 0;
        for (int i = 0; i < job->input_count; i++) {
            const struct block *read = &job->inputs[i].host;
            if (blocks_overlap(read, written) &&
                (read->matrix.data != written->matrix.data || ++inputs_met > 1))
                return true;
        }
        for (int other = 0; other < o; other++)
            if (blocks_overlap(&job->outputs[other].host, written) &&
                !are_opposite_triangles(&job->outputs[other].host, written))
                return true;
    }
    return false;
}

bool input_is_overwritten(const struct lapack_job *job, int index)
{
    for (int o = 0; o < job->output_count; o++)
        if (!job->outputs[o].from_host &&
            job->inputs[index].host.matrix.data == job->outputs[o].host.matrix.data)
            return true;
    return false;
}
