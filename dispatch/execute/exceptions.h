/* A GPU keeps no floating-point flags, so they are inferred: an infinity or a NaN in the output that no
 * input accounts for was made by the arithmetic. Any thread may note a block. */
#pragma once

#include "devmem/copy/block.h"

#include <stdatomic.h>

enum special { SPECIAL_INFINITY = 1, SPECIAL_QUIET_NAN = 2, SPECIAL_SIGNALLING_NAN = 4 };

/* The special values among the inputs of each row and column of the output. */
struct exceptions {
    const struct call *call; /* NULL: every input may reach every output */
    _Atomic unsigned char *rows, *cols, everywhere;
    _Atomic unsigned raised;
    /* Those of all the calls that run together, this one included, which may share its inputs. */
    struct exceptions *batch;
    int32_t batch_size;
};

/* `held` are the special values of inputs that were uploaded earlier. False without memory. */
bool exceptions_begin(struct exceptions *exceptions, const struct call *call, unsigned held);

/* Some input reaches the GPU without passing the host, and could account for anything. */
void exceptions_note_unseen_input(struct exceptions *exceptions);

/* For blocks that may hold special values, with their packed copies. An output comes after its inputs. */
void exceptions_note_input(struct exceptions *exceptions, int operand, const struct block *block,
                           struct matrix packed);
void exceptions_note_output(struct exceptions *exceptions, const struct block *block, struct matrix packed);

/* FE_OVERFLOW and FE_INVALID. */
unsigned exceptions_end(struct exceptions *exceptions);
