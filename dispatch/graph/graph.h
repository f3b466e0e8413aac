/* A schedule: transfers and kernels with their dependencies. The executor runs it, the cost model times
 * it and `ulms explain` draws it. It holds no pointer to the program's data. */
#pragma once

#include "devmem/backend/device.h"

/* In the order of a GPU's queues. */
enum node_kind { NODE_UPLOAD, NODE_DOWNLOAD, NODE_PEER, NODE_KERNEL, NODE_KIND_COUNT };

struct span {
    int64_t start, length;
};

/* Where a tile lies on a GPU. */
struct location {
    int64_t offset; /* bytes into the GPU's arena */
    int64_t ld;     /* 0: the operand is resident and is used where it is */
};

/* One term of an output region: the product over a span of the inner dimension. */
struct term {
    struct region output;
    struct span inner;
    bool swapped; /* the B * A' half of a rank-2k update off the diagonal */
    bool first;   /* applies beta */
    bool partial; /* into a partial sum, which starts from zero */
    bool join;    /* no product: adds a partial sum to the output */
};

struct node {
    enum node_kind kind;
    int gpu;                                    /* for NODE_PEER, the receiver */
    int queue;                                  /* which of the GPU's queues */
    int32_t product;                            /* which of a batch's calls it serves first; else 0 */
    int32_t first_dependency, dependency_count; /* a range of graph.dependencies */
    union {
        struct {
            int operand;
            unsigned mask;
            struct region region;
            struct location location;
            int source_gpu; /* NODE_PEER only */
            struct location source;
        } transfer;
        struct {
            struct term term;
            struct location locations[OPERAND_COUNT];
        } kernel;
    };
    double bytes;      /* moved; 0 for kernels */
    double start, end; /* predicted, in seconds from the start of the call */
};

/* Dependencies point backwards. The nodes of one kind on one GPU start in the order given. */
struct graph {
    struct node *nodes;
    int32_t *dependencies;
    int32_t node_count, dependency_count;
    int32_t node_capacity, dependency_capacity;
    size_t arena_bytes[MAX_GPUS];
};

/* NULL without memory. The node is valid until the next one is added. */
struct node *graph_add(struct graph *graph, enum node_kind kind, int gpu);

/* Makes the latest node wait for an earlier one; a negative index is ignored. */
bool graph_depend(struct graph *graph, int32_t earlier);

void graph_free(struct graph *graph);

/* Links the nodes of each kind on each GPU into a line, which ends with -1. `next` has room for every
 * node. Returns one more than the highest GPU used. */
int graph_lines(const struct graph *graph, int32_t heads[MAX_GPUS][NODE_KIND_COUNT], int32_t *next);

/* "upload", "download", "peer" or "kernel". */
const char *node_kind_name(enum node_kind kind);

/* A short label such as "A[0:512, 512:1024]" or "C[0:512, 0:512] k 0:512". */
void node_label(const struct node *node, char *label, size_t size);
