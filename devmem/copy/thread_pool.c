#include "devmem/copy/thread_pool.h"

#include "devmem/process/threads.h"

#include <stdlib.h>

enum { FOLLOWERS = 4 };

enum duty { DUTY_NONE, DUTY_CALLED, DUTY_WORKING };

struct member {
    _Alignas(64) bell call;
    _Atomic int duty;
    int index;
    struct crew *crew;
};

struct crew {
    int size, started;
    void (*work)(void *, int);
    void *context;
    struct member members[];
};

/* Waking a sleeping core is slow, so each member wakes a few others. */
static void wake_followers(struct crew *crew, int index)
{
    for (int i = FOLLOWERS * index + 1; i <= FOLLOWERS * (index + 1) && i < crew->size; i++)
        if (crew->members[i].duty == DUTY_CALLED)
            bell_ring(&crew->members[i].call);
}

static void member_main(void *argument)
{
    struct member *member = argument;
    for (;;) {
        uint32_t seen = member->call;

        int called = DUTY_CALLED;
        if (atomic_compare_exchange_strong(&member->duty, &called, DUTY_WORKING)) {
            wake_followers(member->crew, member->index);
            member->crew->work(member->crew->context, member->index);
            member->duty = DUTY_NONE;
        }
        bell_await(&member->call, seen, LINGER_SECONDS, 0);
    }
}

struct crew *crew_create(int size)
{
    struct crew *crew = aligned_alloc(64, sizeof *crew + (size_t)size * sizeof(struct member));
    if (!crew)
        return NULL;
    *crew = (struct crew){.size = size, .started = 1};
    for (int i = 0; i < size; i++)
        crew->members[i] = (struct member){.index = i, .crew = crew};
    return crew;
}

void crew_run(struct crew *crew, int count, void (*work)(void *context, int member), void *context)
{
    while (crew->started < count && crew->started < crew->size &&
           thread_start("ulms-copy", member_main, &crew->members[crew->started]))
        crew->started++;
    if (count > crew->started)
        count = crew->started;

    crew->work = work;
    crew->context = context;
    for (int i = count - 1; i >= 1; i--)
        crew->members[i].duty = DUTY_CALLED;
    wake_followers(crew, 0);
    work(context, 0);

    double start = clock_seconds();
    for (int i = 1; i < count; i++) {
        int called = DUTY_CALLED;
        atomic_compare_exchange_strong(&crew->members[i].duty, &called, DUTY_NONE);
        while (crew->members[i].duty != DUTY_NONE)
            thread_relax(start);
    }
}
