#include "dispatch/host/kept_blocks.h"

#include "devmem/process/memory_use.h"
#include "devmem/types/call.h"
#include "dispatch/host/allocator.h"
#include "dispatch/host/reused_blocks.h"

#include <string.h>

/* Kept blocks may add a SLACK_SHARE-th to the peak, and growth between two looks as much again. */
enum { MOST_KEPT = 16, SLACK_SHARE = 32, FASTEST_BYTES_PER_NANOSECOND = 16 };
static const int64_t longest_keep = 2000000000;

/* Oldest first. */
static struct kept_block {
    struct mapped_block block;
    int64_t since;
} kept[MOST_KEPT];
static int count;
_Atomic size_t kept_bytes;
static size_t peak; /* of resident memory without them, and without the idle stretches of reused ones */

static struct mapped_block take_out(int index)
{
    struct mapped_block block = kept[index].block;
    memmove(&kept[index], &kept[index + 1], (size_t)(--count - index) * sizeof *kept);
    kept_bytes -= block.bytes;
    return block;
}

static void release_oldest(void)
{
    real_allocator.free(kept[0].block.start);
    take_out(0);
}

void kept_blocks_release(void)
{
    while (count > 0)
        release_oldest();
}

/* The bytes by which the process may still grow. Under a limit on mappings there is no such room, since
 * the program's own mmap or a new thread could fail for what is kept. */
static int64_t room(void)
{
    size_t resident = memory_use_read().resident, ours = kept_bytes + reused_blocks_idle_bytes();
    if (resident == 0 || mappings_are_limited())
        return INT64_MIN;
    if (resident > peak + ours)
        peak = resident - ours;
    return (int64_t)(peak + peak / SLACK_SHARE) - (int64_t)resident;
}

/* A new block cannot leave this to the next look: huge pages fill faster than idle stretches are evicted. */
static void make_room(size_t bytes, int64_t now)
{
    while (count > 0 && room() < (int64_t)bytes)
        release_oldest();
    while (reused_blocks_idle_bytes() > 0 && room() < (int64_t)bytes && reused_blocks_evict(now))
        continue;
}

bool kept_blocks_add(struct mapped_block block, int64_t now)
{
    /* A block that is freed twice must not get two owners. */
    for (int i = 0; i < count; i++)
        if (kept[i].block.start == block.start)
            return true;
    reused_blocks_look();
    if (!pages_mostly_exist(block) || room() < 0)
        return false;
    if (count == MOST_KEPT)
        release_oldest();
    pages_prefer_huge(block);
    pages_offer_back(block);
    kept[count++] = (struct kept_block){block, now};
    kept_bytes += block.bytes;
    return true;
}

static int best_fit(size_t bytes, size_t alignment)
{
    int best = -1;
    for (int i = 0; i < count; i++)
        if (kept[i].block.bytes >= bytes && (uintptr_t)kept[i].block.start % alignment == 0 &&
            (best < 0 || kept[i].block.bytes <= kept[best].block.bytes))
            best = i;
    return best;
}

void *kept_blocks_take(size_t bytes, size_t alignment, int64_t now)
{
    int best = best_fit(bytes, alignment);
    bool close = best >= 0 && kept[best].block.bytes - bytes <= bytes / SLACK_SHARE;
    if (!close)
        reused_blocks_look();
    /* Cutting a larger one down is better only than losing it. */
    if (!close && (best < 0 || room() >= (int64_t)bytes)) {
        make_room(bytes, now);
        return NULL;
    }
    struct mapped_block block = take_out(best);
    char *cut = close ? NULL : real_allocator.realloc(block.start, bytes);
    if (cut) { /* a mapping shrinks in place, so it keeps its alignment */
        block = (struct mapped_block){cut, bytes};
        pages_offer_back(block);
    }
    reused_blocks_add(block, now);
    return block.start;
}

int64_t kept_blocks_tend(int64_t now)
{
    while (count > 0 && now - kept[0].since >= longest_keep)
        release_oldest();
    reused_blocks_look();
    make_room(0, now);
    while (reused_blocks_evict(now - longest_keep))
        continue;
    if (count == 0 && reused_blocks_idle_bytes() == 0)
        return INT64_MAX;
    return smaller((room() + (int64_t)(peak / SLACK_SHARE)) / FASTEST_BYTES_PER_NANOSECOND, longest_keep / 8);
}
