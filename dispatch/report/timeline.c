#include "dispatch/report/timeline.h"

#include "devmem/types/call.h"

#include <sched.h>
#include <stdatomic.h>
#include <time.h>

enum { LEASE_NANOSECONDS = 200000000, ROOM_WANTED = 32 };

int64_t timeline_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* A holder may be killed or leave by longjmp, so the lock expires. One that was only slow can then spoil a
 * figure, but no index. */
static void lock(struct timeline *timeline, int64_t now)
{
    for (int64_t held = 0; !atomic_compare_exchange_strong(&timeline->locked_at, &held, now);) {
        sched_yield();
        now = timeline_now();
        if (now - held < LEASE_NANOSECONDS && held - now < LEASE_NANOSECONDS)
            held = 0;
    }
}

static void unlock(struct timeline *timeline)
{
    atomic_store_explicit(&timeline->locked_at, 0, memory_order_release);
}

void timeline_restart(struct timeline *timeline, int64_t moment)
{
    lock(timeline, timeline_now());
    timeline->began = moment;
    for (int i = 0; i < ACTIVITY_COUNT; i++) {
        timeline->up_to[i].total = 0;
        timeline->up_to[i].count = 0;
    }
    unlock(timeline);
}

/* Merges neighbours that are short for their age: only a much longer call can begin among them. Returns the
 * new count. */
static unsigned coarsen(struct span *spans, unsigned count, int64_t now)
{
    for (double fraction = 0.125; count > TIMELINE_SPANS - ROOM_WANTED; fraction *= 2) {
        unsigned kept = 1;
        for (unsigned i = 1; i < count; i++) {
            struct span *last = &spans[kept - 1];
            if (fraction >= 1 ||
                (double)(spans[i].end - last->begin) <= fraction * (double)(now - last->begin))
                *last = (struct span){last->begin, spans[i].end, last->busy + spans[i].busy};
            else
                spans[kept++] = spans[i];
        }
        count = kept;
    }
    return count;
}

static void cover(struct busy_time *time, int64_t begin, int64_t end)
{
    struct span *spans = time->spans;
    unsigned count = (unsigned)smaller(time->count, TIMELINE_SPANS);
    int64_t replaced = 0, latest = count > 0 ? spans[count - 1].end : end;
    if (latest > end) { /* it was overtaken on its way here */
        begin += latest - end;
        end = latest;
    }
    while (count > 0 && spans[count - 1].begin >= begin)
        replaced += spans[--count].busy;
    if (count > 0 && spans[count - 1].end > begin) {
        struct span *last = &spans[count - 1];
        int64_t overlap =
            (int64_t)((double)last->busy / (double)(last->end - last->begin) * (double)(last->end - begin));
        *last = (struct span){last->begin, begin, last->busy - overlap};
        replaced += overlap;
    }
    if (count == TIMELINE_SPANS)
        count = coarsen(spans, count, end);
    spans[count] = (struct span){begin, end, end - begin};
    time->count = count + 1;
    atomic_store_explicit(&time->total, time->total + (end - begin - replaced), memory_order_relaxed);
}

void timeline_add(struct timeline *timeline, enum activity activity, int64_t begin, int64_t end)
{
    lock(timeline, end);
    if (begin < timeline->began)
        begin = timeline->began;
    for (int i = activity; i < ACTIVITY_COUNT && begin < end; i++)
        cover(&timeline->up_to[i], begin, end);
    unlock(timeline);
}

int64_t timeline_busy(const struct timeline *timeline, enum activity activity)
{
    int64_t before = activity > 0 ? timeline->up_to[activity - 1].total : 0;
    int64_t total = timeline->up_to[activity].total;
    return total > before ? total - before : 0;
}
