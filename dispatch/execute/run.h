/* The progress of a graph in execution. Only the conductor's thread uses it. */
#pragma once

#include "dispatch/execute/exceptions.h"
#include "dispatch/execute/execution.h"
#include "dispatch/execute/pieces.h"

struct progress {
    struct cutting cutting; /* one piece, for all but staged transfers */
    int32_t taken;          /* pieces */
    int32_t pending;        /* pieces not yet given to the device, or for downloads not yet home */
    uint64_t ticket;        /* on the node's queue, once none is pending */
    bool staged;
    bool *home; /* for downloads: which pieces are */
};

/* The nodes of one kind on one GPU, which are taken in order. */
struct line {
    int32_t head;
    int32_t watched; /* the first whose end has not been timed */
};

struct run {
    struct engine *engine;
    struct execution *execution;
    const struct node *nodes;
    struct progress *progress;
    int32_t *next;
    int gpus;
    size_t piece_bytes;
    enum stores stores; /* that fill the slots */
    struct line lines[MAX_GPUS][NODE_KIND_COUNT];
    int32_t untaken; /* nodes */
    bool failed;
    struct exceptions *exceptions; /* one for each call, and at least one */
    unsigned behind[MAX_GPUS];     /* queues found pending in this round, which are not asked again */
};

struct piece {
    int32_t node, index;
};

/* True for DEVICE_OK. A failure stops the run, and the first is kept for the caller. */
bool run_check(struct run *run, enum device_status status);

struct queue *run_queue(const struct run *run, const struct node *node);

/* Launches the GPU's next kernel and peer copy if they are ready. True if either was. */
bool run_launch(struct run *run, int gpu);

/* Takes the next piece of an upload or download, if it is ready. */
bool run_take(struct run *run, int gpu, enum node_kind kind, struct piece *piece);

/* Marks the node's queue after an operation. False on failure. */
bool run_mark(struct run *run, const struct node *node, uint64_t *ticket);

/* One piece is no longer pending. */
void run_settle(struct run *run, struct piece piece, uint64_t ticket);

/* Notes the time of nodes that have ended. False while some have not. */
bool run_watch(struct run *run);

/* Whether the node's queue has reached the ticket. */
bool run_reached(struct run *run, const struct node *node, uint64_t ticket);
