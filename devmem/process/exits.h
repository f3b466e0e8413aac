/* A program may leave a call by longjmp, from a signal handler too, by an exception or by ending its thread.
 */
#pragma once

#include <signal.h>

/* Calls `body`. If that does not return, `undo` runs while the frames that are being left still exist. */
void call_guarded(void (*body)(void *), void (*undo)(void *), void *context);

/* A lock for a few instructions' work on the process's tables, which a guarded call never leaves locked.
 * The tables must make sense after every single store. */
void tables_lock(void);
void tables_unlock(void);

/* Keeps signal handlers from running on this thread during work that cannot be left half done, and returns
 * the mask for signals_release. Signals without a handler stay free to end the program, as far as work of
 * this length makes it worth asking which those are. */
sigset_t signals_hold(double seconds);
void signals_release(const sigset_t *mask);
