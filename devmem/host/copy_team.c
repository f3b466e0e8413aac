#include "devmem/host/copy_team.h"

#include "devmem/copy/staging.h"
#include "devmem/process/signals.h"
#include "devmem/process/threads.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

enum { ELEMENT_GRAIN = 16, LINES_AHEAD = 4, SPINS_BEFORE_YIELDING = 256 };
static const double spin_seconds = 10e-6, linger_seconds = 200e-6;

/* A ticket is a copy's serial number, its count of parts and a clear bit for DONE, from high to low. */
enum { DONE = 1, PARTS_UNIT = 2, SERIAL_UNIT = 128 };
_Static_assert(MAX_COPY_THREADS *PARTS_UNIT < SERIAL_UNIT, "the count fits its field");

/* The rest stands still, and may be read, while a part of it is taken and not done. */
static struct {
    _Alignas(64) _Atomic uint64_t ticket;
    struct strided_copy copy;
    uintptr_t dense_move; /* since the last copy, if the two are neighbouring columns of a transposition */
} offer;

/* Each has the same part of every copy, so it finds its neighbouring columns in its own cache. */
static struct teammate {
    _Alignas(64) _Atomic uint64_t taken; /* the ticket of its latest part, plus DONE */
    _Atomic bool asleep;
    bell alarm;
} team[MAX_COPY_THREADS];
static int team_size = 1;

static int parts_of(uint64_t ticket)
{
    return (int)(ticket % SERIAL_UNIT / PARTS_UNIT);
}

static struct strided_copy part_of_offer(uint64_t ticket, int part)
{
    struct strided_copy copy = offer.copy;
    int64_t length = divide_up(copy.count, (int64_t)parts_of(ticket) * ELEMENT_GRAIN) * ELEMENT_GRAIN;
    int64_t first = smaller(part * length, copy.count - 1);
    copy.from += first * copy.from_stride;
    copy.to += first * copy.to_stride;
    copy.count = smaller(length, copy.count - part * length);
    return copy;
}

__attribute__((always_inline)) static inline void copy_elements(struct strided_copy copy, size_t size)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < copy.count; i++)
        memcpy(copy.to + i * copy.to_stride, copy.from + i * copy.from_stride, size);
}

static void copy_part(struct strided_copy part)
{
    if (part.size == 4)
        copy_elements(part, 4);
    else if (part.size == 8)
        copy_elements(part, 8);
    else
        copy_elements(part, 16);
}

/* 0 unless one side is dense and the other has moved on by one element. */
static uintptr_t dense_move_between(const struct strided_copy *last, const struct strided_copy *copy)
{
    uintptr_t from = (uintptr_t)copy->from - (uintptr_t)last->from,
              to = (uintptr_t)copy->to - (uintptr_t)last->to;
    if (copy->from_stride == copy->size)
        return to == (uintptr_t)copy->size ? from : 0;
    return copy->to_stride == copy->size && from == (uintptr_t)copy->size ? to : 0;
}

/* A hint, which reads nothing and cannot fault, so the address need not be the program's. */
static inline void prefetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2);
}

/* For the next columns of a transposition. Each copy takes a few rows in turn, and several lines of each:
 * memory serves neighbouring lines faster than scattered ones. */
static void prefetch_after(struct strided_copy part, uint64_t ticket, uintptr_t dense_move)
{
    if (!dense_move)
        return;
    bool scatters = part.from_stride == part.size;
    uintptr_t dense = (uintptr_t)(scatters ? part.from : part.to) + dense_move;
    const char *strided = scatters ? part.to : part.from;
    int64_t stride = scatters ? part.to_stride : part.from_stride;
    int64_t turn = LINES_AHEAD * CACHE_LINE / part.size;
    for (int64_t row = (int64_t)(ticket / SERIAL_UNIT) % turn; row < part.count; row += turn)
        for (uintptr_t line = 1; line <= LINES_AHEAD; line++)
            prefetch((uintptr_t)(strided + row * stride) + line * CACHE_LINE);
    for (int64_t offset = 0; offset < part.count * part.size; offset += CACHE_LINE)
        prefetch(dense + (uintptr_t)offset);
}

static bool take(struct teammate *mate, uint64_t ticket, uint64_t state)
{
    uint64_t old = mate->taken;
    return old < ticket && atomic_compare_exchange_strong(&mate->taken, &old, ticket + state);
}

static void attend(void *argument)
{
    struct teammate *self = argument;
    int part = (int)(self - team);
    for (double idle_since = clock_seconds();;) {
        double idle = clock_seconds() - idle_since;
        uint64_t ticket = offer.ticket;
        if (part < parts_of(ticket) && take(self, ticket, 0)) {
            struct strided_copy own = part_of_offer(ticket, part);
            uintptr_t dense_move = offer.dense_move;
            copy_part(own);
            atomic_store_explicit(&self->taken, ticket + DONE, memory_order_release);
            prefetch_after(own, ticket, dense_move);
        } else if (idle < linger_seconds) {
            if (idle < spin_seconds)
                thread_pause();
            else
                sched_yield();
            continue;
        } else {
            uint32_t seen = self->alarm;
            self->asleep = true;
            bell_await(&self->alarm, seen, 0, 0);
        }
        idle_since = clock_seconds();
    }
}

int copy_team_gather(int wanted)
{
    if (team_size < wanted) {
        int saved_errno = errno;
        sigset_t mask = signals_hold(0);
        while (team_size < wanted && thread_start("ulms-stride", attend, &team[team_size]))
            team_size++;
        signals_release(&mask);
        errno = saved_errno;
    }
    return (int)smaller(team_size, wanted);
}

void copy_team_start(const struct strided_copy *copy, int parts)
{
    offer.dense_move = dense_move_between(&offer.copy, copy);
    offer.copy = *copy;
    uint64_t ticket = (offer.ticket / SERIAL_UNIT + 1) * SERIAL_UNIT + (uint64_t)parts * PARTS_UNIT;
    atomic_store_explicit(&offer.ticket, ticket, memory_order_release);
    struct strided_copy own = part_of_offer(ticket, 0);
    copy_part(own);
    prefetch_after(own, ticket, offer.dense_move);
}

/* Without a clock, whose arithmetic would raise the caller's inexact flag. */
static void await_parts(uint64_t ticket)
{
    for (int part = 1, spins = 0; part < parts_of(ticket); part++) {
        while (team[part].taken != ticket + DONE) {
            if (++spins < SPINS_BEFORE_YIELDING)
                thread_pause();
            else
                sched_yield();
        }
    }
}

/* The caller's parts count as done at once, so that it never waits for itself after leaving one. */
void copy_team_finish(void)
{
    uint64_t ticket = offer.ticket;
    for (int part = 1; part < parts_of(ticket); part++) {
        if (!take(&team[part], ticket, DONE))
            continue;
        if (atomic_exchange(&team[part].asleep, false))
            bell_ring(&team[part].alarm);
        copy_part(part_of_offer(ticket, part));
    }
    await_parts(ticket);
}

void copy_team_abandon(void)
{
    uint64_t ticket = offer.ticket;
    for (int part = 1; part < parts_of(ticket); part++) {
        take(&team[part], ticket, DONE);
        bell_ring(&team[part].alarm); /* the caller may have been about to */
    }
    await_parts(ticket);
}
