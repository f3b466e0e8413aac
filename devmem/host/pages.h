/* The pages under a block that the C library has mapped for it alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { STRETCHES = 32 }; /* into which a block is cut, one for each bit of a uint32_t */

struct mapped_block {
    char *start;
    size_t bytes; /* usable */
};

/* By a sample of its pages. */
bool pages_mostly_exist(struct mapped_block block);

void pages_prefer_huge(struct mapped_block block);

/* For a freed block: whether it is, or has now been made, a mapping like a new one. If not, it has not been
 * written to, and is fit only to be unmapped. */
bool pages_make_plain(struct mapped_block block);

/* For a plain, freed block. Marks each stretch, and lets the kernel take its pages until they are written. */
bool pages_offer_back(struct mapped_block block);

/* Those of these stretches that still have all their marks. */
uint32_t pages_still_idle(struct mapped_block block, uint32_t stretches);

/* Has the kernel take the offered pages now. Whatever the program has written is safe. */
bool pages_evict(struct mapped_block block, int stretch);

/* Tries all this on a new block, and spoils it. Returns what does not work, or NULL. */
const char *pages_obstacle(struct mapped_block block);
