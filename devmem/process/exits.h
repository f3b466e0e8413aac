/* A program may leave a call by longjmp, from a signal handler too, by an exception or by ending its thread.
 */
#pragma once

/* Calls `body`. If that does not return, `undo` runs while the frames that are being left still exist. */
void call_guarded(void (*body)(void *), void (*undo)(void *), void *context);
