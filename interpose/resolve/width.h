/* Finding out how wide a library's integers are. */
#pragma once

#include "interpose/resolve/binding.h"

/* The width of the library that exports `routine` in this spelling. May call one of its level-1 routines. */
enum width width_of(const void *routine, enum spelling spelling);

/* True inside such a call. Widths are then unknown, and bindings not worth keeping. */
bool width_probe_running(void);
