/* The C library maps each large block anew and unmaps it when it is freed, so a program that works through
 * large temporaries spends its time on page faults. Blocks the size of its dense matrices are reused instead.
 * These calls leave errno and the floating-point flags alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The C library reuses smaller blocks by itself. */
enum { LARGE_BLOCK_BYTES = 32 << 20, KNOWN_BITS = 8 };

/* By hash, the large blocks that were made since tuning began and since the last fork, after which pages are
 * shared. No other block is ever touched. */
extern void *_Atomic known_blocks[1 << KNOWN_BITS] __attribute__((visibility("hidden")));

static inline void *_Atomic *known_place(const void *block)
{
    return &known_blocks[(uintptr_t)block * 0x9e3779b97f4a7c15 >> (64 - KNOWN_BITS)];
}

static inline bool large_block_is_known(const void *block)
{
    return *known_place(block) == block && block;
}

/* Tries what it needs of the kernel and the C library, and switches to the tuned allocator. Returns what is
 * missing instead, or NULL. Once only. */
const char *large_blocks_begin(void);

/* The program has a dense matrix of this size here. If it is being filled, its block gets huge pages. */
void large_blocks_note_matrix(const void *matrix, size_t bytes, bool being_filled);

/* A block from those kept, or else from `real`. */
void *large_block_allocate(void *(*real)(size_t alignment, size_t bytes), size_t alignment, size_t bytes);

/* For a known block, instead of freeing it. False if the real allocator is to free it after all. */
bool large_block_keep(void *block);

/* The real allocator is about to resize this block, if any, or to map much memory. */
void large_blocks_make_way(void *block);

/* Gives back all that is kept. */
void large_blocks_release(void);
