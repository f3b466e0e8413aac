/* Runs a vector call where its resident operands are, and brings the others to them. */
#pragma once

#include "devmem/backend/vector.h"
#include "dispatch/execute/move.h"

enum { VECTOR_A, VECTOR_X, VECTOR_Y, VECTOR_OPERAND_COUNT };

enum vector_status {
    VECTOR_UNTOUCHED, /* the call can still be made */
    VECTOR_DONE,
    VECTOR_LOST /* a device failed while it overwrote the only copy of an input */
};

struct vector_job {
    struct vector_call call;
    struct placement placements[VECTOR_OPERAND_COUNT];
    const struct host_model *host;
    struct reuse *reuse; /* if the operands are in host memory, and A is kept on the first GPU; else NULL */

    /* Results. */
    enum vector_status status;
    struct scalar result;
    int gpu;
    const char *reason; /* why the GPU did not compute; in static storage */
    struct move_result moved;
    char error[160]; /* of the latest device operation to fail */
};

static inline bool is_resident(struct placement placement)
{
    return placement.kind == MEMORY_DEVICE || placement.kind == MEMORY_MANAGED;
}

/* A vector is one row of a matrix whose leading dimension is its step, or one column if that is 1. */
struct block vector_block(struct vector vector, enum element element, int64_t length);

/* An engine job; the context is a struct vector_job. */
void vector_job_run(struct engine *engine, void *context);
