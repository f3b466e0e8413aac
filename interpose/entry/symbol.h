/* An exported name, and the routine that each calling object would have reached without us. */
#pragma once

#include "interpose/entry/spelling.h"

#include <stdatomic.h>
#include <stdint.h>

struct arguments;
struct binding;

/* Sees a call before the real routine does. True: the call is done. False: the real routine gets it,
 * with registers and stack as the caller left them. */
typedef bool call_handler(const struct binding *binding, struct arguments *arguments);

/* One exported name; see entry.h. */
struct symbol {
    const char *routine; /* plain lower-case name, such as "dgemm" */
    enum spelling spelling;
    call_handler *handler;
    const void *data; /* the handler's own */
    struct binding *_Atomic bindings;
};

enum width { WIDTH_UNKNOWN, WIDTH_32, WIDTH_64 };

/* One symbol as seen from one range of calling code. Never freed. */
struct binding {
    const struct symbol *symbol;
    uintptr_t begin;
    _Atomic uintptr_t size; /* 0 while the binding may be out of date */
    void *real;
    call_handler *handler;  /* the symbol's; but where the width is unknown, one that declines every call */
    enum width width;       /* of the provider's integers; never unknown in a handler */
    const void *provider;   /* equal for routines of the same library */
    enum spelling spelling; /* under which the provider exports it */
    bool permanent;         /* no dlclose can change it */
    bool lacks_routine;     /* gemmt only: `real` is the provider's gemm, and the handler does every call */
    void *trampoline;       /* see trampoline.h; NULL for any other provider */
    struct binding *next_of_symbol, *next;
    struct sibling *_Atomic siblings;
};

/* The slow path of the entry code. Ends the program with a message if no library has the routine. */
const struct binding *binding_resolve(struct symbol *symbol, uintptr_t return_address);
