/* Runs an SpMM on one GPU. The sparse matrix stays there while panels of dense columns pass through. */
#pragma once

#include "devmem/backend/sparse.h"
#include "dispatch/execute/move.h"

enum { SPARSE_GPU = 0 };

struct spmm_job {
    struct sparse_kernel product; /* in host memory */
    const struct host_model *host;
    int64_t narrowest_panel; /* that is worth running */

    /* Results. The remaining columns of C hold what they did before, or anything if beta is zero. */
    int64_t finished_columns;
    const char *refusal;      /* why it did not start; in static storage */
    bool library_missing;     /* no later job will start either; moved.error says why */
    struct move_result moved; /* its error is that of any device operation */
};

/* An engine job; the context is a struct spmm_job. */
void spmm_offload(struct engine *engine, void *context);

/* In a job: room for a kernel's operands, with packed dense matrices. Returns the bytes that they take,
 * and if `memory` is not NULL points `placed` into it. */
size_t sparse_place(const struct sparse_kernel *kernel, char *memory, struct sparse_kernel *placed);

enum { SPARSE_MATRIX_MOVES = 3 };

/* The uploads of a kernel's offsets, columns and values, in that order. */
void sparse_matrix_moves(const struct sparse_kernel *host, const struct sparse_kernel *placed, int gpu,
                         struct move moves[SPARSE_MATRIX_MOVES]);

/* B or C, which has this many rows. */
struct block sparse_dense_block(const struct sparse_kernel *kernel, struct matrix matrix, int64_t rows);

/* A job that only loads the library. */
void spmm_load(struct engine *engine, void *unused);
