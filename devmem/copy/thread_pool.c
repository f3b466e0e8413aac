#include "devmem/copy/thread_pool.h"

#include "devmem/process/threads.h"

#include <stdlib.h>

enum { FOLLOWERS = 4 };

enum duty { DUTY_NONE, DUTY_CALLED, DUTY_WORKING };

struct member {
    _Alignas(64) bell call;
    _Atomic int duty;
    int index;
    struct thread_pool *pool;
};

struct thread_pool {
    int size, started;
    void (*work)(void *, int);
    void *context;
    struct member members[];
};

/* Waking a sleeping core is slow, so each member wakes a few others. */
static void wake_followers(struct thread_pool *pool, int index)
{
    for (int i = FOLLOWERS * index + 1; i <= FOLLOWERS * (index + 1) && i < pool->size; i++)
        if (pool->members[i].duty == DUTY_CALLED)
            bell_ring(&pool->members[i].call);
}

static void member_main(void *argument)
{
    struct member *member = argument;
    for (;;) {
        uint32_t seen = member->call;

        int called = DUTY_CALLED;
        if (atomic_compare_exchange_strong(&member->duty, &called, DUTY_WORKING)) {
            wake_followers(member->pool, member->index);
            member->pool->work(member->pool->context, member->index);
            member->duty = DUTY_NONE;
        }
        bell_await(&member->call, seen, LINGER_SECONDS, 0);
    }
}

struct thread_pool *thread_pool_create(int size)
{
    struct thread_pool *pool = aligned_alloc(64, sizeof *pool + (size_t)size * sizeof(struct member));
    if (!pool)
        return NULL;
    *pool = (struct thread_pool){.size = size, .started = 1};
    for (int i = 0; i < size; i++)
        pool->members[i] = (struct member){.index = i, .pool = pool};
    return pool;
}

void thread_pool_run(struct thread_pool *pool, int count, void (*work)(void *context, int member),
                     void *context)
{
    while (pool->started < count && pool->started < pool->size &&
           thread_start("ulms-copy", member_main, &pool->members[pool->started]))
        pool->started++;
    if (count > pool->started)
        count = pool->started;

    pool->work = work;
    pool->context = context;
    for (int i = count - 1; i >= 1; i--)
        pool->members[i].duty = DUTY_CALLED;
    wake_followers(pool, 0);
    work(context, 0);

    double start = clock_seconds();
    for (int i = 1; i < count; i++) {
        int called = DUTY_CALLED;
        atomic_compare_exchange_strong(&pool->members[i].duty, &called, DUTY_NONE);
        while (pool->members[i].duty != DUTY_NONE)
            thread_relax(start);
    }
}
