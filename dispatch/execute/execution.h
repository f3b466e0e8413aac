/* A graph with what it needs to run, and what came of it. */
#pragma once

#include "devmem/copy/block.h"
#include "devmem/engine/engine.h"
#include "dispatch/graph/graph.h"
#include "perfdb/model/machine.h"

/* The memory that a graph's transfers name by index. */
struct operand_memory {
    struct matrix matrix;
    enum element element;
    enum memory_kind kind;
    bool is_copy; /* of a host matrix, whose special values are in inputs_held */
};

/* When the host saw a node begin and end, by clock_seconds. */
struct timing {
    double start, end;
};

struct output_part {
    int32_t product;
    struct region region;
};

struct execution {
    const struct graph *graph;
    const struct call *call; /* NULL if the graph has no kernels */
    int32_t batch_size;      /* if not 0, `call` is the first of so many, each with OPERAND_COUNT memories */
    const struct operand_memory *memories;
    char *arenas[MAX_GPUS];
    int threads;
    size_t piece_bytes;
    bool stage_downloads;   /* even to pinned memory, so that a failure cannot leave a piece half written */
    bool sync;              /* wait after every device operation */
    struct timing *timings; /* NULL, or one for each node, to be filled in */

    /* Results. After a failure, `unfinished` holds the output regions that were not written, in the
     * graph's order; the caller frees it. */
    char error[160];
    struct output_part *unfinished;
    size_t unfinished_count;
    /* FE_OVERFLOW and FE_INVALID, as the CPU would have raised them for the output that was written. The
     * host sees only what it stages, so operands in pinned, managed or device memory leave this 0. */
    unsigned raised;
    unsigned *raised_by_call; /* NULL, or the same for each call, to be filled in */
    unsigned inputs_held;     /* enum special, of earlier uploads and, without a call, of this execution's */
};

static inline int32_t execution_call_count(const struct execution *execution)
{
    return execution->batch_size ? execution->batch_size : execution->call != NULL;
}

static inline const struct operand_memory *execution_memory(const struct execution *execution,
                                                            int32_t product, int operand)
{
    return &execution->memories[(size_t)product * OPERAND_COUNT + operand];
}

static inline struct matrix execution_tile(const struct execution *execution, int gpu,
                                           struct location location)
{
    uintptr_t address = (uintptr_t)execution->arenas[gpu] + (uintptr_t)location.offset;
    return (struct matrix){(void *)address, location.ld}; /* NOLINT(performance-no-int-to-ptr) */
}
