/* libblastrampoline, whose routines a running program can point elsewhere one by one. */
#pragma once

#include "interpose/resolve/binding.h"

/* A handle for the libblastrampoline that holds `routine`; NULL if another library does. */
void *trampoline_of(const void *routine);

/* Whether it now sends this symbol's calls to a copy of ULMS. */
bool trampoline_leads_to_us(void *trampoline, const struct symbol *symbol, enum width width);
