#include "microbench/sparse/problem.h"

#include "devmem/types/scalar.h"
#include "dispatch/route/gpus.h"
#include "dispatch/sparse/offload.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool fail(struct sparse_problem *problem, const char *cause)
{
    snprintf(problem->error, sizeof problem->error, "%s", cause);
    return false;
}

static bool transfer(struct sparse_problem *problem, const struct move *moves, int count)
{
    struct move_result result = {0};
    return move_all(problem->engine, problem->host_model, moves, count, &result) ||
           fail(problem, result.error);
}

/* Each row takes one column at random from each of equally wide bands, so columns ascend. */
static void fill_pattern(const struct csr *s)
{
    int64_t per_row = s->entries / s->rows, band = s->cols / per_row;
    unsigned short seed[3] = {1, 2, 3};
    for (int64_t row = 0; row <= s->rows; row++)
        index_set(s->offsets, s->wide, row, row * per_row);
    for (int64_t entry = 0; entry < s->entries; entry++)
        index_set(s->columns, s->wide, entry, entry % per_row * band + nrand48(seed) % band);
}

bool sparse_problem_create(struct sparse_problem *problem, bool attention)
{
    struct sparse_kernel *host = &problem->host, *placed = &problem->placed;
    size_t dense_count = host->s.rows * host->width, bytes = sparse_place(host, NULL, placed);
    size_t dense_bytes = dense_count * element_size(host->element),
           total = bytes + (attention ? 2 * dense_bytes : 0);
    char *memory = malloc(total);
    sparse_place(placed, memory, host);
    char *arena = total <= memory_budget(problem->engine, problem->gpu)
                      ? gpu_arena(&problem->engine->gpus[problem->gpu], total)
                      : NULL;
    if (!memory || !arena)
        return fail(problem, "not enough memory");
    sparse_place(host, arena, placed);

    fill_pattern(&host->s);
    bench_fill_random(host->s.values, host->s.entries, host->element);
    struct move moves[SPARSE_MATRIX_MOVES + 3];
    sparse_matrix_moves(host, placed, problem->gpu, moves);
    problem->v = attention ? memory + bytes : NULL;
    problem->placed_v = attention ? arena + bytes : NULL;
    problem->placed_output = attention ? arena + bytes + dense_bytes : NULL;
    const struct matrix dense[][2] = {
        {host->b, placed->b},
        {host->c, placed->c},
        {{problem->v, host->b.ld}, {problem->placed_v, host->b.ld}},
    };
    int count = SPARSE_MATRIX_MOVES;
    for (int i = 0; i < 2 + attention; i++) {
        bench_fill_random(dense[i][0].data, dense_count, host->element);
        moves[count++] = (struct move){MOVE_UP, problem->gpu,
                                       sparse_dense_block(host, dense[i][0], host->s.rows), dense[i][1]};
    }
    return transfer(problem, moves, count);
}

void sparse_problem_free(struct sparse_problem *problem)
{
    free(problem->host.s.offsets); /* the start of the one allocation */
}

static double value_at(const struct sparse_kernel *kernel, void *matrix, int64_t row, int64_t col)
{
    return scalar_load(matrix_at((struct matrix){matrix, kernel->width}, kernel->element, col, row),
                       kernel->element)
        .real;
}

static bool element_is_right(const struct sparse_problem *problem, void *output, int64_t row, int64_t col)
{
    const struct sparse_kernel *host = &problem->host;
    const struct csr *s = &host->s;
    double sum = 0, magnitude = 0;
    for (int64_t entry = index_at(s->offsets, s->wide, row); entry < index_at(s->offsets, s->wide, row + 1);
         entry++) {
        int64_t inner = index_at(s->columns, s->wide, entry);
        double weight = problem->v ? 0 : value_at(host, s->values, 0, entry);
        for (int64_t j = 0; problem->v && j < host->width; j++)
            weight += value_at(host, host->b.data, row, j) * value_at(host, host->c.data, inner, j);
        double term = weight * value_at(host, problem->v ? problem->v : host->b.data, inner, col);
        sum += term;
        magnitude += fabs(term);
    }
    return fabs(value_at(host, output, row, col) - sum) <= 1e-4 * magnitude;
}

bool sparse_problem_check(struct sparse_problem *problem, struct matrix output)
{
    enum { CHECKED_ROWS = 16 };
    const struct sparse_kernel *host = &problem->host;
    struct matrix result = {malloc(host->s.rows * host->width * element_size(host->element)), host->width};
    struct move download = {MOVE_DOWN, problem->gpu, sparse_dense_block(host, result, host->s.rows), output};
    bool right = result.data ? transfer(problem, &download, 1) : fail(problem, "not enough memory");
    for (int64_t row = host->s.rows - 1; row >= 0; row -= host->s.rows / CHECKED_ROWS + 1)
        for (int64_t col = 0; right && col < host->width; col++)
            right = element_is_right(problem, result.data, row, col) || fail(problem, "the result is wrong");
    free(result.data);
    return right;
}
