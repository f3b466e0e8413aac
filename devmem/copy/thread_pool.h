/* Threads that sleep between calls and work together during one. */
#pragma once

struct crew;

/* Up to `size` members, the thread that calls crew_run included. NULL without memory. */
struct crew *crew_create(int size);

/* Runs `work` as member 0 here and on up to count - 1 other threads, and returns when it has returned
 * everywhere. Member 0 must be able to do it all: those that wake too late are left out. */
void crew_run(struct crew *crew, int count, void (*work)(void *context, int member), void *context);
