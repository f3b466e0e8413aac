#include "devmem/host/pages.h"

#include "devmem/host/huge_pages.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { ADVICE_PAGE_OUT = 21, ADVICE_REMOVE_GUARDS = 103 }; /* newer than some headers */
enum { SAMPLES = 16, MARKS = 8 };

/* An ordinary number in every precision, since careless programs compute with what malloc returns. */
static const uint64_t mark = 0x3e11c0de3e756c6d;

static char *round_down(const char *address, size_t unit)
{
    return (char *)address - (uintptr_t)address % unit;
}

/* Steps of the golden ratio fall in with no matrix's columns. */
static char *sampled_page(struct mapped_block pages, size_t index)
{
    return round_down(pages.start + (index + 1) * (pages.bytes / 1000 * 618) % pages.bytes,
                      (size_t)getpagesize());
}

bool pages_mostly_exist(struct mapped_block block)
{
    int missing = 0;
    for (size_t i = 0; i < SAMPLES && missing <= 1; i++) {
        unsigned char state = 0;
        mincore(sampled_page(block, i), 1, &state);
        missing += !(state & 1);
    }
    return missing <= 1;
}

/* Advice for a part would split the mapping, and realloc would then have to copy it. */
static struct mapped_block with_edges(struct mapped_block block)
{
    size_t page = (size_t)getpagesize();
    char *first = round_down(block.start, page);
    return (struct mapped_block){first,
                                 (size_t)(round_down(block.start + block.bytes - 1, page) + page - first)};
}

static bool advise(struct mapped_block pages, int advice)
{
    return madvise(pages.start, pages.bytes, advice) == 0;
}

void pages_prefer_huge(struct mapped_block block)
{
    if (huge_pages()->welcome)
        advise(with_edges(block), MADV_HUGEPAGE);
}

/* The kernel joins neighbouring mappings only if they are alike in every way: protection, backing, locks,
 * advice, NUMA policy, and whatever it learns next. So one page is mapped anew, and mremap, which grows
 * nothing but a single mapping, tells whether the block is one. Huge pages and guard pages are reset. */
bool pages_make_plain(struct mapped_block block)
{
    size_t page = (size_t)getpagesize();
    struct mapped_block whole = with_edges(block);
    if (mmap(whole.start + page, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        return false;
    advise(whole, huge_pages()->by_default ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    advise(whole, ADVICE_REMOVE_GUARDS);
    if (mremap(whole.start, whole.bytes, whole.bytes + page, 0) == MAP_FAILED)
        return errno == ENOMEM; /* a neighbour is in the way */
    return munmap(whole.start + whole.bytes, page) == 0;
}

/* Between huge pages, if the block is long enough, so that advice splits none. The edges hold the C
 * library's header, and belong to no stretch. */
static char *boundary(struct mapped_block block, int index)
{
    size_t page = (size_t)getpagesize(), length = block.bytes / STRETCHES, huge = huge_pages()->bytes;
    if (index == 0 || index == STRETCHES)
        return round_down(block.start + (index ? block.bytes : page), page);
    return round_down(block.start + (size_t)index * length, length > 2 * huge ? huge : page);
}

static struct mapped_block stretch_of(struct mapped_block block, int index)
{
    char *start = boundary(block, index);
    return (struct mapped_block){start, (size_t)(boundary(block, index + 1) - start)};
}

/* Whole pages from the block's start, where a program that only touches each page writes too. */
static char *mark_of(struct mapped_block block, int stretch, size_t index)
{
    return sampled_page(stretch_of(block, stretch), index) + (uintptr_t)block.start % (size_t)getpagesize();
}

bool pages_offer_back(struct mapped_block block)
{
    for (int stretch = 0; stretch < STRETCHES; stretch++)
        for (size_t i = 0; i < MARKS; i++)
            memcpy(mark_of(block, stretch, i), &mark, sizeof mark);
    char *first = boundary(block, 0);
    return advise((struct mapped_block){first, (size_t)(boundary(block, STRETCHES) - first)}, MADV_FREE);
}

/* The kernel reads them, since the block is the program's again and may be protected. */
static bool keeps_marks(struct mapped_block block, int stretch)
{
    struct iovec places[MARKS];
    for (size_t i = 0; i < MARKS; i++)
        places[i] = (struct iovec){mark_of(block, stretch, i), sizeof mark};
    uint64_t found[MARKS] = {0};
    bool kept = process_vm_readv(getpid(), &(struct iovec){found, sizeof found}, 1, places, MARKS, 0) > 0;
    for (size_t i = 0; i < MARKS; i++)
        kept &= found[i] == mark;
    return kept;
}

uint32_t pages_still_idle(struct mapped_block block, uint32_t stretches)
{
    for (int stretch = 0; stretch < STRETCHES; stretch++)
        if (stretches >> stretch & 1 && !keeps_marks(block, stretch))
            stretches &= ~(1U << stretch);
    return stretches;
}

bool pages_evict(struct mapped_block block, int stretch)
{
    return advise(stretch_of(block, stretch), ADVICE_PAGE_OUT);
}

const char *pages_obstacle(struct mapped_block block)
{
    bool plain_passes = pages_make_plain(block);
    advise(with_edges(block), MADV_NOHUGEPAGE);
    if (!pages_offer_back(block) || !pages_evict(block, 0))
        return "the kernel refuses MADV_FREE or MADV_PAGEOUT";
    if (!pages_still_idle(block, UINT32_MAX))
        return "the kernel refuses process_vm_readv";
    advise(with_edges(block), MADV_DONTFORK);
    return plain_passes && !pages_make_plain(block) ? NULL
                                                    : "the kernel does not show whether a mapping is plain";
}
