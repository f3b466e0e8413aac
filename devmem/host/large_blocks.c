#include "devmem/host/large_blocks.h"

#include "devmem/host/allocator.h"
#include "devmem/host/kept_blocks.h"
#include "devmem/process/forks.h"
#include "devmem/process/memory_use.h"
#include "devmem/process/threads.h"
#include "devmem/types/call.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum { REMEMBERED_SIZES = 32, MOST_MATRICES_IN_BLOCK = 4, SMALLEST_MATRIX_BYTES = 1 << 20 };
static const double shortest_wait_seconds = 500e-6;

void *_Atomic known_blocks[1 << KNOWN_BITS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic bool running;
static _Atomic int forks_under_way;
static struct known_size {
    size_t bytes, seen; /* the latter in matrices, counted at each use */
} known_sizes[1 << KNOWN_BITS];
static size_t matrix_sizes[REMEMBERED_SIZES], sizes_noted;
static bool tender_sleeps;
static bell news;

struct visit {
    int cancel_state, error_number;
};

static struct visit enter(void)
{
    struct visit visit = {.error_number = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit.cancel_state);
    pthread_mutex_lock(&lock);
    return visit;
}

static void leave(struct visit visit)
{
    if (tender_sleeps && kept_count > 0) {
        tender_sleeps = false;
        bell_ring(&news);
    }
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(visit.cancel_state, NULL);
    errno = visit.error_number;
}

static struct mapped_block as_mapped(void *block)
{
    return (struct mapped_block){block, real_allocator.malloc_usable_size(block)};
}

/* A flag in the word before the block. */
static bool has_own_mapping(const void *block)
{
    return block && ((const size_t *)block)[-1] & 2;
}

static bool is_matrix_size(size_t bytes)
{
    for (int i = 0; i < REMEMBERED_SIZES; i++)
        if (bytes <= matrix_sizes[i] + bytes / SLACK_SHARE && matrix_sizes[i] <= bytes + bytes / SLACK_SHARE)
            return true;
    return false;
}

static void note_size(size_t bytes)
{
    if (bytes >= LARGE_BLOCK_BYTES && !is_matrix_size(bytes))
        matrix_sizes[sizes_noted++ % REMEMBERED_SIZES] = bytes;
}

void large_blocks_note_matrix(const void *matrix, size_t bytes, bool being_filled)
{
    if (!running || bytes < SMALLEST_MATRIX_BYTES)
        return;
    struct visit visit = enter();
    note_size(bytes);
    for (int i = 0; i < 1 << KNOWN_BITS; i++) {
        struct mapped_block block = {known_blocks[i], known_sizes[i].bytes};
        if (!block.start || (uintptr_t)matrix - (uintptr_t)block.start >= block.bytes)
            continue;
        if ((known_sizes[i].seen += bytes) >= block.bytes / MOST_MATRICES_IN_BLOCK)
            note_size(block.bytes);
        if (being_filled && bytes >= block.bytes / MOST_MATRICES_IN_BLOCK)
            pages_prefer_huge(block);
    }
    leave(visit);
}

void *large_block_allocate(void *(*real)(size_t alignment, size_t bytes), size_t alignment, size_t bytes)
{
    struct visit visit = enter();
    void *block = is_matrix_size(bytes) ? kept_blocks_take(bytes, alignment, clock_nanoseconds()) : NULL;
    if (!block) {
        /* This cannot be left to the next look: huge pages fill faster than memory goes back. */
        kept_blocks_make_room(bytes);
        leave(visit);
        block = real(alignment, bytes);
        visit = enter();
    }
    if (has_own_mapping(block) && forks_under_way == 0) {
        void *displaced = atomic_exchange(known_place(block), block);
        known_sizes[known_place(block) - known_blocks] = (struct known_size){as_mapped(block).bytes, 0};
        if (displaced)
            kept_blocks_give_back(displaced);
    }
    leave(visit);
    return block;
}

static bool forget(void *block)
{
    return block && atomic_compare_exchange_strong(known_place(block), &block, NULL);
}

bool large_block_keep(void *block)
{
    struct visit visit = enter();
    struct mapped_block mapped = as_mapped(block);
    bool kept = forget(block) && has_own_mapping(block) && is_matrix_size(mapped.bytes) &&
                kept_blocks_add(mapped, clock_nanoseconds());
    if (!kept)
        kept_blocks_give_back(block);
    leave(visit);
    return kept;
}

void large_blocks_make_way(void *block)
{
    struct visit visit = enter();
    if (forget(block))
        kept_blocks_give_back(block);
    /* Trying first will not do: a failure can make the C library map a new heap. */
    if (mappings_are_limited())
        kept_blocks_give_back(NULL);
    leave(visit);
}

void large_blocks_release(void)
{
    struct visit visit = enter();
    kept_blocks_give_back(NULL);
    leave(visit);
}

static void before_fork(void)
{
    forks_under_way++;
    if (!running)
        return;
    struct visit visit = enter();
    kept_blocks_give_back(NULL);
    for (int i = 0; i < 1 << KNOWN_BITS; i++)
        known_blocks[i] = NULL;
    leave(visit);
}

static void in_parent(void)
{
    forks_under_way--;
}

/* The lock may be held by a thread that the child does not have. */
static void in_child(void)
{
    forks_under_way = 0;
    if (atomic_exchange(&running, false))
        allocator_in_use = &real_allocator;
}

AROUND_FORK(FORK_LARGE_BLOCKS, before_fork, in_parent, in_child)

static const char *find_obstacle(void)
{
    /* This thread reads /proc. */
    if (!thread_leave_descriptors())
        return "the kernel refuses close_range (Linux 5.9)";
    if (!is_in_c_library(real_allocator.malloc) || !is_in_c_library(real_allocator.free))
        return "the program has an allocator of its own";
    if (commit_is_strict() || mappings_are_limited() || memory_use_read().resident == 0)
        return "mapped memory is limited (ulimit, strict overcommit), or /proc is missing";
    void *block = real_allocator.malloc(2 * LARGE_BLOCK_BYTES);
    const char *obstacle =
        has_own_mapping(block) && !pages_mostly_exist(as_mapped(block))
            ? pages_obstacle(as_mapped(block))
            : "malloc does not map large blocks in the usual way (is a MALLOC_ variable set?)";
    real_allocator.free(block);
    return obstacle;
}

static void tend_blocks(void *obstacle)
{
    if (!(*(const char **)obstacle = find_obstacle())) {
        running = true;
        allocator_in_use = &tuned_allocator;
    }
    for (bell_ring(&news); running;) {
        pthread_mutex_lock(&lock);
        uint32_t seen = news;
        int64_t wait = kept_blocks_tend(clock_nanoseconds());
        tender_sleeps = wait == INT64_MAX;
        pthread_mutex_unlock(&lock);
        bell_await(&news, seen, 0, wait == INT64_MAX ? 0 : shortest_wait_seconds + (double)wait * 1e-9);
    }
}

const char *large_blocks_begin(void)
{
    const char *obstacle = "cannot start a thread";
    if (thread_start("ulms-memory", tend_blocks, &obstacle))
        bell_await(&news, 0, 0, 0);
    return obstacle;
}
