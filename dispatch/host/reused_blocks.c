#include "dispatch/host/reused_blocks.h"

#include <string.h>

enum { MOST_REUSED = 16 };

/* Oldest first. */
static struct reused_block {
    struct mapped_block block;
    size_t marked_bytes;
    int64_t since;
} reused[MOST_REUSED];
static int count;

static void drop(int index)
{
    memmove(&reused[index], &reused[index + 1], (size_t)(--count - index) * sizeof *reused);
}

void reused_blocks_add(struct mapped_block marked, size_t bytes, int64_t now)
{
    if (count == MOST_REUSED)
        reused_blocks_evict(now);
    reused[count++] = (struct reused_block){{marked.start, bytes}, marked.bytes, now};
}

void reused_blocks_forget(const void *start)
{
    for (int i = count - 1; i >= 0; i--)
        if (reused[i].block.start == start)
            drop(i);
}

size_t reused_blocks_idle_bytes(void)
{
    size_t bytes = 0;
    for (int i = count - 1; i >= 0; i--) {
        if (pages_keep_marks(reused[i].block, reused[i].marked_bytes))
            bytes += reused[i].block.bytes;
        else
            drop(i);
    }
    return bytes;
}

bool reused_blocks_evict(int64_t latest)
{
    if (!reused_blocks_idle_bytes() || reused[0].since > latest)
        return false;
    pages_evict(reused[0].block);
    drop(0);
    return true;
}
