/* Threads that sleep between calls and work together during one. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct thread_pool;

/* Up to `size` members, the thread that calls thread_pool_run included. NULL without memory. */
struct thread_pool *thread_pool_create(int size);

/* Runs `work` as member 0 here and on up to count - 1 other threads, and returns when it has returned
 * everywhere. Member 0 must be able to do it all: those that wake too late are left out. */
void thread_pool_run(struct thread_pool *pool, int count, void (*work)(void *context, int member),
                     void *context);

/* From now on other threads are to play the members 1 to `guests`. Not during a run. */
void thread_pool_expect_guests(struct thread_pool *pool, int guests);

/* Plays a member, if there is one of that number, until `over` is set and the guests are changed, or it has
 * been idle for long. */
void thread_pool_attend(struct thread_pool *pool, int member, const _Atomic bool *over);
