#include "devmem/copy/thread_pool.h"

#include "devmem/process/threads.h"

#include <stdlib.h>

enum { FOLLOWERS = 4 };
/* A job that stalls may be waiting, through the loader, for a thread that needs the guests back. */
static const double guests_patience_seconds = 0.25;

enum duty { DUTY_NONE, DUTY_CALLED, DUTY_WORKING };

struct member {
    _Alignas(64) bell call;
    _Atomic int duty;
    int index;
    struct thread_pool *pool;
};

struct thread_pool {
    int size, started;
    _Atomic int guests;
    bell guests_call;
    void (*work)(void *, int);
    void *context;
    struct member members[];
};

/* Waking a sleeping core is slow, so each member wakes a few others. */
static void wake_followers(struct thread_pool *pool, int index)
{
    for (int i = FOLLOWERS * index + 1; i <= FOLLOWERS * (index + 1) && i < pool->size; i++)
        if (i > pool->guests && pool->members[i].duty == DUTY_CALLED)
            bell_ring(&pool->members[i].call);
}

static void do_duty(struct member *member)
{
    if (!atomic_compare_exchange_strong(&member->duty, &(int){DUTY_CALLED}, DUTY_WORKING))
        return;
    wake_followers(member->pool, member->index);
    member->pool->work(member->pool->context, member->index);
    member->duty = DUTY_NONE;
}

static void member_main(void *argument)
{
    struct member *member = argument;
    for (;;) {
        uint32_t seen = member->call;
        do_duty(member);
        bell_await(&member->call, seen, LINGER_SECONDS, 0);
    }
}

void thread_pool_expect_guests(struct thread_pool *pool, int guests)
{
    pool->guests = guests;
    bell_ring(&pool->guests_call);
}

void thread_pool_attend(struct thread_pool *pool, int member, const _Atomic bool *over)
{
    for (uint32_t seen = pool->guests_call; !*over; seen = pool->guests_call) {
        if (member < pool->size)
            do_duty(&pool->members[member]);
        if (!bell_await(&pool->guests_call, seen, member < pool->size ? LINGER_SECONDS : 0,
                        guests_patience_seconds)) {
            pool->guests = 0;
            return;
        }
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
    if (pool->guests > 0 && count > 1)
        bell_ring(&pool->guests_call);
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
