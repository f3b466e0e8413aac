/* The threads that copy between the program's memory and the pinned slots. They make no device call and
 * meet at no barrier: each takes the next part of the chores that the conductor has posted. */
#pragma once

#include "devmem/copy/block.h"
#include "devmem/copy/staging.h"
#include "dispatch/execute/exceptions.h"

#include <stdatomic.h>

enum { MOST_CHORES = 128, MOST_PARTS_OF_CHORE = 16, MOST_POSTED = MOST_CHORES * MOST_PARTS_OF_CHORE };
_Static_assert(MOST_CHORES >= MAX_COPY_THREADS * SLOTS_PER_THREAD, "every slot can have a chore");

/* Several threads share a chore, so that the link, which wants large pieces, need not wait long for one. */
struct chore {
    _Alignas(64) _Atomic int parts_left;
    _Atomic int parts_taken;
    int64_t part_cols;
    bool packing;
    enum stores stores; /* for packing */
    int operand;
    struct exceptions *exceptions;
    struct block block;
    struct matrix slot;
};

struct board {
    _Alignas(64) _Atomic uint32_t posted;
    _Atomic bool closed;
    _Alignas(64) _Atomic uint32_t taken;
    _Atomic bool attended;                     /* a copier has woken */
    struct chore *_Atomic chores[MOST_POSTED]; /* once for each part */
    /* Pages that idle copiers fault in before the result arrives. */
    char *new_pages;
    size_t new_bytes;
    _Atomic size_t touched;
};

/* From the conductor only. */
void board_post(struct board *board, struct chore *chore);

/* The memory is about to be written in full, and its pages do not exist yet. */
void board_expect_output(struct board *board, void *memory, size_t bytes);

/* Does one part of a chore. False if there is none. */
bool board_work(struct board *board);

/* A copier's whole part: works until the board is closed. */
void board_attend(struct board *board);
