#include "dispatch/lapack/split/interchange.h"

#include "devmem/copy/thread_pool.h"
#include "devmem/engine/engine.h"

#include <string.h>

/* A thread takes whole columns, with about this many interchanges in all. */
enum { SHARE = 1 << 16 };

struct shared_work {
    const struct interchanges *interchanges;
    int threads;
    int64_t cols_in_share;
    _Atomic int64_t next_col;
};

/* Inlined for each size. The next column's rows are the same, and no prefetcher would guess them. */
static inline __attribute__((always_inline)) void interchange_column(struct interchanges all, char *column,
                                                                     size_t size)
{
    const struct problem integers = {.wide_integers = all.problem->wide_integers};
    const void *pivots = all.problem->pivots;
    int64_t step = all.backwards ? -1 : 1, row = all.backwards ? all.first + all.count - 1 : all.first;
    for (int64_t done = 0; done < all.count; done++, row += step) {
        int64_t pivot = problem_integer(&integers, pivots, row) - 1;
        if (pivot == row)
            continue;
        char held[16], *one = column + (size_t)row * size, *other = column + (size_t)pivot * size;
        __builtin_prefetch(other + (size_t)all.matrix.ld * size, 1, 2);
        memcpy(held, one, size);
        memcpy(one, other, size);
        memcpy(other, held, size);
    }
}

static void take_shares(void *context, int member)
{
    (void)member;
    struct shared_work *work = context;
    struct interchanges all = *work->interchanges;
    enum element element = all.problem->element;
    for (int64_t col; (col = atomic_fetch_add(&work->next_col, work->cols_in_share)) < all.cols;) {
        for (int64_t end = smaller(col + work->cols_in_share, all.cols); col < end; col++) {
            char *column = matrix_at(all.matrix, element, 0, col);
            if (element == ELEMENT_S)
                interchange_column(all, column, 4);
            else if (element == ELEMENT_Z)
                interchange_column(all, column, 16);
            else
                interchange_column(all, column, 8);
        }
    }
}

static void run_job(struct engine *engine, void *context)
{
    struct shared_work *work = context;
    thread_pool_run(engine->pool, work->threads, take_shares, work);
}

void interchange_rows(const struct interchanges *interchanges, int threads, const sigset_t *signal_mask)
{
    struct shared_work work = {interchanges, .cols_in_share = divide_up(SHARE, interchanges->count)};
    work.threads = (int)smaller(threads, divide_up(interchanges->cols, work.cols_in_share));
    /* Not submit_job, which would take this job for a sign that a failing GPU works again. */
    if (work.threads <= 1 ||
        !engine_run_paced(run_job, NULL, &work, (struct pace){.signal_mask = signal_mask}))
        take_shares(&work, 0);
}

bool pivots_are_valid(const struct problem *problem)
{
    for (int64_t row = 0; row < problem->n; row++) {
        int64_t pivot = problem_integer(problem, problem->pivots, row);
        if (pivot <= row || pivot > problem->n)
            return false;
    }
    return true;
}
