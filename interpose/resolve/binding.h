/* What else the library behind a binding offers. */
#pragma once

#include "devmem/copy/loan.h"
#include "interpose/entry/symbol.h"

/* Another routine of the same library in the same spelling, or NULL. `routine` is a plain name in static
 * storage. Only the first request is slow. */
void *binding_sibling(const struct binding *binding, const char *routine);

/* The same for any other search. */
void *binding_remember(const struct binding *binding, const char *routine,
                       void *(*search)(const struct binding *, const char *));

struct blas_threads binding_threads(const void *binding);
