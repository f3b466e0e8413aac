#include "dispatch/host/large_blocks.h"

#include "devmem/process/threads.h"
#include "devmem/types/call.h"
#include "dispatch/host/allocator.h"
#include "dispatch/host/fresh_blocks.h"
#include "dispatch/host/kept_blocks.h"
#include "dispatch/host/reused_blocks.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static const int64_t shortest_wait = 500000; /* nanoseconds */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t process;
static bell news;
static int64_t next_look;

const void *_Atomic watched_blocks[1 << WATCHED_BITS];

struct visit {
    sigset_t signals;
    int cancel_state, error_number;
};

/* No signal handler or cancellation can leave the lock held. A forked child may find it so, and keeps out. */
static bool enter(struct visit *visit)
{
    if (getpid() != process)
        return false;
    visit->error_number = errno;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &visit->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit->cancel_state);
    pthread_mutex_lock(&lock);
    return true;
}

static void leave(const struct visit *visit)
{
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(visit->cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &visit->signals, NULL);
    errno = visit->error_number;
}

static void look_soon(int64_t now)
{
    if (next_look > now + shortest_wait) {
        next_look = now;
        bell_ring(&news);
    }
}

static void watch_blocks(void *unused)
{
    (void)unused;
    for (;;) {
        pthread_mutex_lock(&lock);
        uint32_t seen = news;
        int64_t now = clock_nanoseconds(), wait = smaller(fresh_blocks_tend(now), kept_blocks_tend(now));
        wait = wait < shortest_wait ? shortest_wait : wait;
        next_look = wait == INT64_MAX ? wait : now + wait;
        pthread_mutex_unlock(&lock);
        bell_await(&news, seen, 0, wait == INT64_MAX ? 0 : (double)wait * 1e-9);
    }
}

/* No bytes unless the block is large and has a mapping of its own. One in the heap never ends with a page. */
static struct mapped_block as_mapped(void *start)
{
    size_t bytes = real_allocator.malloc_usable_size(start);
    bool mapped = bytes >= LARGE_BLOCK_BYTES && ((uintptr_t)start + bytes) % (size_t)getpagesize() == 0;
    return (struct mapped_block){start, mapped ? bytes : 0};
}

static void forget(const void *block)
{
    fresh_blocks_forget(block);
    reused_blocks_abandon(block);
    atomic_compare_exchange_strong(watched_place(block), &block, NULL);
}

static void note_watched(const void *block)
{
    const void *other = atomic_exchange(watched_place(block), block);
    if (other && other != block)
        forget(other);
}

void *large_block_reuse(size_t bytes, size_t alignment)
{
    struct visit visit;
    if (bytes > PTRDIFF_MAX || !enter(&visit))
        return NULL;
    void *block = kept_blocks_take(bytes, alignment, clock_nanoseconds());
    if (block)
        note_watched(block);
    leave(&visit);
    return block;
}

void large_block_made(void *block)
{
    struct mapped_block mapped = as_mapped(block);
    struct visit visit;
    if (!mapped.bytes || !enter(&visit))
        return;
    int64_t now = clock_nanoseconds();
    note_watched(block);
    fresh_blocks_add(mapped, now);
    look_soon(now);
    leave(&visit);
}

void large_block_forget(void *block)
{
    struct visit visit;
    if (!enter(&visit))
        return;
    forget(block);
    leave(&visit);
}

bool large_block_keep(void *block)
{
    struct mapped_block mapped = as_mapped(block);
    struct visit visit;
    if (!mapped.bytes || !enter(&visit))
        return false;
    int64_t now = clock_nanoseconds();
    reused_blocks_forget(block);
    forget(block);
    bool kept = kept_blocks_add(mapped, now);
    if (kept)
        look_soon(now);
    leave(&visit);
    return kept;
}

void large_blocks_release(void)
{
    struct visit visit;
    if (!enter(&visit))
        return;
    kept_blocks_release();
    leave(&visit);
}

bool large_blocks_begin(void)
{
    process = getpid();
    return thread_start("ulms-memory", watch_blocks, NULL);
}

void large_blocks_end_in_child(void)
{
    if (pthread_mutex_trylock(&lock) == 0)
        kept_blocks_release();
}
