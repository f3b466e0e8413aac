/* Whole-matrix transfers through the executor, for work that is not tiled. For use in engine jobs. */
#pragma once

#include "devmem/copy/block.h"
#include "devmem/engine/engine.h"
#include "perfdb/model/machine.h"

enum move_kind {
    MOVE_UP,     /* block to other, in device memory */
    MOVE_DOWN,   /* other to block; after a failure any of its elements may be new or old */
    MOVE_SAVE,   /* block to other, in host memory; cannot fail */
    MOVE_RESTORE /* the reverse */
};

struct move {
    enum move_kind kind;
    int gpu;
    struct block block;
    struct matrix other; /* its element (0, 0) is the region's first */
};

struct move_result {
    double bytes_up, bytes_down;
    char error[160]; /* empty on success */
    /* As in struct execution, taking all that has gone down as computed from all that went up before. */
    unsigned raised;
    unsigned inputs_held;
};

/* Runs the host copies and then all other moves at once, with the host's copy threads and piece size, and
 * returns when they are done. It does not wait for the compute queues. Outside a triangle's mask, `other`
 * is left either zero or as it was. Adds to the byte counts and to `raised`. */
bool move_all(struct engine *engine, const struct host_model *host, const struct move *moves, int count,
              struct move_result *result);

/* The predicted time of move_all for this many bytes of pageable memory on one GPU. */
double move_seconds(const struct machine *machine, int gpu, double bytes_up, double bytes_down);
