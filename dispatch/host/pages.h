/* The pages under a block that the C library's allocator has mapped for it alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { HUGE_PAGE_BYTES = 2 << 20, STRETCHES = 32 };

struct mapped_block {
    char *start;
    size_t bytes; /* usable, up to the mapping's end */
};

/* Whether every page of a stretch of at most HUGE_PAGE_BYTES has been touched. */
bool pages_exist(const char *start, size_t bytes);

/* By a sample of its pages. */
bool pages_mostly_exist(struct mapped_block block);

void pages_prefer_huge(struct mapped_block block);

/* One of the STRETCHES runs of whole huge pages into which a block is cut. A short block has empty ones. */
struct mapped_block pages_stretch(struct mapped_block block, size_t index);

/* For a freed block. Until its pages are written again, the kernel may take them when it is short of
 * memory. Each stretch gets a few marks, on pages that exist. */
void pages_offer_back(struct mapped_block block);

/* Whether none has been written over. */
bool pages_keep_marks(struct mapped_block stretch);

/* Has the kernel take the offered pages now. Whatever the program has written is safe. */
void pages_evict(struct mapped_block stretch);
