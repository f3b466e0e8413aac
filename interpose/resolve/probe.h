/* Finding out how a library wants to be called, by harmless calls of its level-1 routines. */
#pragma once

#include "interpose/resolve/binding.h"

struct probe_result {
    enum width width;
    bool came_back; /* the library is a switcher, and we are its back end */
};

/* Probes the library that exports `routine` in this spelling. */
struct probe_result probe_library(const void *routine, enum spelling spelling);

/* True inside a probe. Widths are then unknown, and bindings not worth keeping. */
bool probe_running(void);

/* For a call that has reached us: if it is this thread's own probe, a routine that ends it; else NULL. */
void *probe_intercept(const struct symbol *symbol);

/* Whether this definition of the symbol returns its result as f2c does, where gfortran differs: a complex
 * value through a hidden first argument (as Intel's compiler too), or a float as a double. */
bool probe_returns_like_f2c(const struct symbol *symbol, void *routine);
