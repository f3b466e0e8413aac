#include "devmem/host/kept_blocks.h"

#include "devmem/host/allocator.h"
#include "devmem/process/memory_use.h"
#include "devmem/types/call.h"

#include <string.h>

enum { MOST_KEPT = 32, FASTEST_BYTES_PER_NANOSECOND = 16 };
static const int64_t longest_keep = 2000000000;

/* Oldest first. */
static struct kept_block {
    struct mapped_block block;
    bool reused;
    uint32_t idle; /* stretches */
    int64_t since;
} kept[MOST_KEPT];
_Atomic int kept_count;
static size_t peak; /* of resident memory without ours */

static void drop(int index)
{
    memmove(&kept[index], &kept[index + 1], (size_t)(kept_count - 1 - index) * sizeof *kept);
    kept_count--;
}

/* A freed block goes whole. Of a reused one goes the last idle stretch, which a program that is filling it
 * needs last. False once nothing is left. */
static bool give_back_part(int index)
{
    struct kept_block *entry = &kept[index];
    entry->idle = entry->reused ? pages_still_idle(entry->block, entry->idle) : 0;
    if (entry->idle) {
        int last = STRETCHES - 1 - __builtin_clz(entry->idle);
        pages_evict(entry->block, last);
        entry->idle &= ~(1U << last);
        return true;
    }
    if (!entry->reused)
        real_allocator.free(entry->block.start);
    drop(index);
    return false;
}

static void give_back(int index)
{
    while (give_back_part(index))
        continue;
}

void kept_blocks_give_back(const void *start)
{
    for (int i = kept_count - 1; i >= 0; i--)
        if (!start || kept[i].block.start == start)
            give_back(i);
}

/* The bytes by which the process may still grow. Under a limit on mappings there is no such room, since
 * the program's own mmap or a new thread could fail for what is kept. */
static int64_t room(void)
{
    size_t resident = memory_use_read().resident, ours = 0;
    for (int i = kept_count - 1; i >= 0; i--) {
        if (kept[i].reused)
            kept[i].idle = pages_still_idle(kept[i].block, kept[i].idle);
        ours += kept[i].block.bytes / STRETCHES * (size_t)__builtin_popcount(kept[i].idle);
        if (!kept[i].idle)
            drop(i);
    }
    if (resident > peak + ours)
        peak = resident - ours;
    return resident == 0 || mappings_are_limited() ? INT64_MIN
                                                   : (int64_t)(peak + peak / SLACK_SHARE) - (int64_t)resident;
}

void kept_blocks_make_room(size_t bytes)
{
    while (kept_count > 0 && room() < (int64_t)bytes && kept_count > 0) {
        int oldest_freed = 0;
        while (oldest_freed < kept_count && kept[oldest_freed].reused)
            oldest_freed++;
        give_back_part(oldest_freed % kept_count);
    }
}

static void append(struct mapped_block block, bool reused, int64_t now)
{
    if (kept_count == MOST_KEPT)
        give_back(0);
    kept[kept_count] = (struct kept_block){block, reused, UINT32_MAX, now};
    kept_count++;
}

bool kept_blocks_add(struct mapped_block block, int64_t now)
{
    uint32_t unwritten = 0;
    for (int i = kept_count - 1; i >= 0; i--) {
        if (kept[i].block.start == block.start) {
            unwritten = pages_still_idle(block, kept[i].idle);
            drop(i);
        }
    }
    if (__builtin_popcount(unwritten) > STRETCHES / 2 || !pages_mostly_exist(block) || room() < 0 ||
        !pages_make_plain(block) || !pages_offer_back(block))
        return false;
    append(block, false, now);
    return true;
}

static int best_fit(size_t bytes, size_t alignment)
{
    int best = -1;
    for (int i = 0; i < kept_count; i++)
        if (!kept[i].reused && kept[i].block.bytes >= bytes &&
            (uintptr_t)kept[i].block.start % alignment == 0 &&
            (best < 0 || kept[i].block.bytes <= kept[best].block.bytes))
            best = i;
    return best;
}

void *kept_blocks_take(size_t bytes, size_t alignment, int64_t now)
{
    int best = best_fit(bytes, alignment);
    if (best < 0)
        return NULL;
    struct mapped_block block = kept[best].block;
    bool close = block.bytes - bytes <= bytes / SLACK_SHARE;
    /* Cutting a larger one down is better only than losing it. */
    if (!close && room() >= (int64_t)bytes)
        return NULL;
    drop(best_fit(bytes, alignment));
    /* A mapping shrinks in place. */
    if (!close && real_allocator.realloc(block.start, bytes)) {
        block.bytes = real_allocator.malloc_usable_size(block.start);
        pages_offer_back(block);
    }
    append(block, true, now);
    return block.start;
}

int64_t kept_blocks_tend(int64_t now)
{
    while (kept_count > 0 && now - kept[0].since >= longest_keep)
        give_back(0);
    kept_blocks_make_room(0);
    if (kept_count == 0)
        return INT64_MAX;
    int64_t bytes = room();
    return bytes > 0 ? smaller(bytes / FASTEST_BYTES_PER_NANOSECOND, longest_keep / 8) : 0;
}
