#include "dispatch/host/reused_blocks.h"

#include <string.h>

enum { MOST_REUSED = 16 };

/* Oldest first. Each has an idle stretch. */
static struct reused_block {
    struct mapped_block block;
    struct mapped_block idle[STRETCHES]; /* in the order of their addresses */
    size_t idle_count;
    int64_t since;
} reused[MOST_REUSED];
static int count;

static void drop(int index)
{
    memmove(&reused[index], &reused[index + 1], (size_t)(--count - index) * sizeof *reused);
}

static void look_at(struct reused_block *watched)
{
    size_t left = 0;
    for (size_t i = 0; i < watched->idle_count; i++)
        if (pages_keep_marks(watched->idle[i]))
            watched->idle[left++] = watched->idle[i];
    watched->idle_count = left;
}

void reused_blocks_add(struct mapped_block block, int64_t now)
{
    if (count == MOST_REUSED)
        reused_blocks_abandon(reused[0].block.start);
    struct reused_block *added = &reused[count];
    *added = (struct reused_block){.block = block, .since = now};
    for (size_t i = 0; i < STRETCHES; i++)
        if (pages_stretch(block, i).bytes)
            added->idle[added->idle_count++] = pages_stretch(block, i);
    count += added->idle_count > 0;
}

void reused_blocks_forget(const void *start)
{
    for (int i = count - 1; i >= 0; i--)
        if (reused[i].block.start == start)
            drop(i);
}

void reused_blocks_abandon(const void *start)
{
    for (struct reused_block *watched = reused; watched < reused + count; watched++) {
        if (watched->block.start != start)
            continue;
        look_at(watched);
        for (size_t i = 0; i < watched->idle_count; i++)
            pages_evict(watched->idle[i]);
    }
    reused_blocks_forget(start);
}

void reused_blocks_look(void)
{
    for (int i = count - 1; i >= 0; i--) {
        look_at(&reused[i]);
        if (reused[i].idle_count == 0)
            drop(i);
    }
}

size_t reused_blocks_idle_bytes(void)
{
    size_t bytes = 0;
    for (const struct reused_block *watched = reused; watched < reused + count; watched++)
        for (size_t i = 0; i < watched->idle_count; i++)
            bytes += watched->idle[i].bytes;
    return bytes;
}

/* The last stretch, which a program that is filling the block needs last. */
bool reused_blocks_evict(int64_t latest)
{
    if (count == 0 || reused[0].since > latest)
        return false;
    pages_evict(reused[0].idle[--reused[0].idle_count]);
    if (reused[0].idle_count == 0)
        drop(0);
    return true;
}
