/* Random sparse problems on a GPU, and checks of their results. For use in engine jobs. */
#pragma once

#include "devmem/backend/sparse.h"
#include "microbench/timing/bench.h"

struct sparse_problem {
    struct engine *engine;
    const struct host_model *host_model;
    int gpu;
    struct sparse_kernel host, placed;
    void *v, *placed_v, *placed_output; /* attention's two further matrices, shaped like B; else NULL */
    char error[160];
};

/* Fills in problem->host, a real kernel on a square matrix whose rows have equally many entries, and uploads
 * it. False with the error set. Call sparse_problem_free either way. */
bool sparse_problem_create(struct sparse_problem *problem, bool attention);

void sparse_problem_free(struct sparse_problem *problem);

/* Downloads `output`, which is shaped like C, and compares rows of it with the host's result. For attention
 * that is (B C' at the entries of S) V; otherwise S B. Row-major only. */
bool sparse_problem_check(struct sparse_problem *problem, struct matrix output);
