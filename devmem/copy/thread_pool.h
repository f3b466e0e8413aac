/* Threads that sleep between calls and work together during one. */
#pragma once

struct thread_pool;

/* Up to `size` members, the thread that calls thread_pool_run included. NULL without memory. */
struct thread_pool *thread_pool_create(int size);

/* Runs `work` as member 0 here and on up to count - 1 other threads, and returns when it has returned
 * everywhere. Member 0 must be able to do it all: those that wake too late are left out. */
void thread_pool_run(struct thread_pool *pool, int count, void (*work)(void *context, int member),
                     void *context);
