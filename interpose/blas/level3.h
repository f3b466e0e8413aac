/* The level-3 routines' argument lists, and translation between them and struct call. */
#pragma once

#include "devmem/types/call.h"
#include "interpose/entry/arguments.h"

/* Which routine a symbol stands for. */
struct level3_routine {
    enum family family;
    enum element element;
};

enum { CBLAS_ROW_MAJOR = 101, CBLAS_COLUMN_MAJOR = 102, CBLAS_LEFT = 141 };

static inline int level3_layout(const struct binding *binding, const struct arguments *arguments)
{
    return spelling_is_cblas(binding->spelling) ? (int)argument_word(arguments, 0) : CBLAS_COLUMN_MAJOR;
}

/* Fills in a column-major call and the number of words it took. False if the standard rejects it. */
bool level3_decode(const struct binding *binding, const struct arguments *arguments, struct call *call,
                   int *word_count);

/* Calls `routine`, which has the binding's interface and width. */
void level3_invoke(const struct binding *binding, void *routine, const struct call *call);

/* Takes a call that passed the size test to the dispatcher. */
call_handler level3_handle;
