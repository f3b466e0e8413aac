#include "dispatch/host/fresh_blocks.h"

#include "devmem/types/call.h"

enum { MOST_FRESH = 32, FILLED_SHARE = 64 };
static const int64_t longest_watch = 5000000000;

static struct fresh_block {
    struct mapped_block block;
    int64_t since; /* 0: unused */
} fresh[MOST_FRESH];

void fresh_blocks_add(struct mapped_block block, int64_t now)
{
    struct fresh_block *oldest = fresh;
    for (int i = 1; i < MOST_FRESH; i++)
        oldest = fresh[i].since < oldest->since ? &fresh[i] : oldest;
    *oldest = (struct fresh_block){block, now};
}

void fresh_blocks_forget(const void *start)
{
    for (int i = 0; i < MOST_FRESH; i++)
        if (fresh[i].block.start == start)
            fresh[i].since = 0;
}

static bool is_being_filled(struct mapped_block block)
{
    size_t reach = block.bytes / FILLED_SHARE;
    return pages_exist(block.start + (reach > HUGE_PAGE_BYTES ? reach - HUGE_PAGE_BYTES : 0),
                       HUGE_PAGE_BYTES);
}

int64_t fresh_blocks_tend(int64_t now)
{
    int64_t wait = INT64_MAX;
    for (struct fresh_block *watched = fresh; watched < fresh + MOST_FRESH; watched++) {
        if (!watched->since)
            continue;
        bool filled = is_being_filled(watched->block);
        if (filled)
            pages_prefer_huge(watched->block);
        if (filled || now - watched->since > longest_watch)
            watched->since = 0;
        else
            wait = smaller(wait, (now - watched->since) / 8);
    }
    return wait;
}
