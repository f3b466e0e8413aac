/* Choosing the library that computes a symbol's calls: the caller's own, the user's choice, or a last resort.
 */
#pragma once

#include "interpose/resolve/binding.h"
#include "interpose/resolve/search.h"

struct provider {
    struct definition definition;
    enum spelling
        spelling; /* the symbol's, unless a library of the right width stands in under plain names */
    enum width width;
    bool lacks_routine; /* as in struct binding */
};

/* Also gives the search that decided. Ends the program with a message if no library has the routine:
 * returning would pass for a result. */
struct provider provider_choose(const struct symbol *symbol, uintptr_t return_address,
                                struct search_result *search);

_Noreturn void end_without_provider(const struct symbol *symbol);
