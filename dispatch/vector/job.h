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

    /* Results. */
    enum vector_status status;
    struct scalar result;
    int gpu;
    const char *reason; /* why the CPU computed on copies of the operands; in static storage */
    struct move_result moved;
    char error[160]; /* of the latest device operation to fail */
};

static inline bool is_resident(struct placement placement)
{
    return placement.kind == MEMORY_DEVICE || placement.kind == MEMORY_MANAGED;
}

/* An engine job; the context is a struct vector_job. */
void vector_job_run(struct engine *engine, void *context);
