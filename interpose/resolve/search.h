/* The loader's search for a symbol, repeated as if we were not there. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct definition {
    void *address; /* NULL if there is none */
    const void *library;
};

struct search_result {
    struct definition found;
    struct definition rival; /* what a tail call from another library would mean instead */
    bool by_scan;            /* found outside every scope that the call could have come from */
    bool permanent;          /* holds for every caller, for good */
    uintptr_t begin, size;   /* the calling code that it holds for */
};

struct search_result search_for_caller(const char *name, uintptr_t return_address);

/* Looks in the library that holds the address `inside`, and then in its dependencies. */
struct definition search_library(uintptr_t inside, const char *name);

/* Likewise, for a library that already serves the caller with `routine`. */
void *search_beside(const void *routine, const char *name);

/* Whether we export the name and no other loaded library does. */
bool search_finds_only_us(const char *name);

/* The library that made this call, if it is a switcher that tries us out as its back end; else NULL. It may
 * be unable to take a call yet, so it must not be probed. */
const void *search_trying_switcher(const char *name, uintptr_t return_address);

/* Has every later search pass this library by. False if there are too many such. */
bool search_exclude(const void *library);
