#pragma once

#include <signal.h>

/* Keeps signal handlers from running on this thread during work that cannot be left half done, and returns
 * the mask for signals_release. Signals without a handler stay free to end the program, as far as work of
 * this length makes it worth asking which those are. */
sigset_t signals_hold(double seconds);
void signals_release(const sigset_t *mask);
