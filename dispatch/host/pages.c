#include "dispatch/host/pages.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#ifndef MADV_PAGEOUT
#define MADV_PAGEOUT 21
#endif

enum { SMALLEST_PAGE_BYTES = 4096, SAMPLES = 16, MARKS = 8 };
static const uint64_t mark = 0x7ff8c0de756c6d73; /* a NaN, should it be read by mistake */

static char *page_of(const char *address)
{
    return (char *)address - (uintptr_t)address % (size_t)getpagesize();
}

bool pages_exist(const char *start, size_t bytes)
{
    unsigned char states[HUGE_PAGE_BYTES / SMALLEST_PAGE_BYTES];
    if (mincore(page_of(start), bytes, states) != 0)
        return false;
    for (size_t i = 0; i * (size_t)getpagesize() < bytes; i++)
        if (!(states[i] & 1))
            return false;
    return true;
}

/* Steps of the golden ratio fall in with no matrix's columns. */
static size_t sample_offset(size_t bytes, size_t index)
{
    return (index + 1) * (bytes / 1000 * 618) % (bytes - sizeof mark) / sizeof mark * sizeof mark;
}

bool pages_mostly_exist(struct mapped_block block)
{
    int missing = 0;
    for (size_t i = 0; i < SAMPLES && missing <= 1; i++)
        missing += !pages_exist(block.start + sample_offset(block.bytes, i), 1);
    return missing <= 1;
}

/* Advice for a part would split the mapping, and realloc would then have to copy it. */
void pages_prefer_huge(struct mapped_block block)
{
    char *first = page_of(block.start);
    madvise(first, (size_t)(block.start + block.bytes - first), MADV_HUGEPAGE);
}

/* Whole huge pages only: advice for them splits none, and spares the allocator's header. */
static struct mapped_block inside(struct mapped_block block)
{
    size_t lead = -(uintptr_t)block.start % HUGE_PAGE_BYTES;
    return (struct mapped_block){block.start + lead,
                                 (block.bytes - lead) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES};
}

struct mapped_block pages_stretch(struct mapped_block block, size_t index)
{
    struct mapped_block whole = inside(block);
    size_t pages = whole.bytes / HUGE_PAGE_BYTES;
    size_t first = pages * index / STRETCHES, end = pages * (index + 1) / STRETCHES;
    return (struct mapped_block){whole.start + first * HUGE_PAGE_BYTES, (end - first) * HUGE_PAGE_BYTES};
}

void pages_offer_back(struct mapped_block block)
{
    for (size_t index = 0; index < STRETCHES; index++) {
        struct mapped_block stretch = pages_stretch(block, index);
        for (size_t i = 0; stretch.bytes && i < MARKS; i++) {
            char *place = stretch.start + sample_offset(stretch.bytes, i);
            if (pages_exist(place, 1))
                memcpy(place, &mark, sizeof mark);
        }
    }
    madvise(inside(block).start, inside(block).bytes, MADV_FREE);
}

/* The kernel reads them, since the block is the program's again and may be protected. */
bool pages_keep_marks(struct mapped_block stretch)
{
    struct iovec places[MARKS];
    for (size_t i = 0; i < MARKS; i++)
        places[i] = (struct iovec){stretch.start + sample_offset(stretch.bytes, i), sizeof mark};
    uint64_t found[MARKS] = {0};
    bool kept = process_vm_readv(getpid(), &(struct iovec){found, sizeof found}, 1, places, MARKS, 0) > 0;
    for (size_t i = 0; i < MARKS; i++)
        kept &= found[i] == mark;
    return kept;
}

void pages_evict(struct mapped_block stretch)
{
    madvise(stretch.start, stretch.bytes, MADV_PAGEOUT);
}
