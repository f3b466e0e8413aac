/* The C library maps each large block anew and unmaps it when it is freed, so a program that works through
 * large temporaries spends its time on page faults. These calls let the tuned allocator avoid that.
 * They leave errno and the floating-point flags alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LARGE_BLOCK_BYTES = 4 << 20, WATCHED_BITS = 8 };

/* By hash, the program's blocks that may be under watch, so that resizing any other takes no lock. */
extern const void *_Atomic watched_blocks[1 << WATCHED_BITS] __attribute__((visibility("hidden")));

static inline const void *_Atomic *watched_place(const void *block)
{
    return &watched_blocks[(uintptr_t)block * 0x9e3779b97f4a7c15 >> (64 - WATCHED_BITS)];
}

static inline bool large_block_is_watched(const void *block)
{
    return *watched_place(block) == block && block;
}

/* False if the thread that watches them cannot start. */
bool large_blocks_begin(void);

void large_blocks_end_in_child(void);

/* A mapped block lies as far into its page as its alignment asks, which rules out most small ones. */
static inline bool may_be_large_block(const void *block)
{
    uintptr_t offset = (uintptr_t)block % 4096;
    return block && (offset & (offset - 1)) == 0;
}

/* A freed block for a large request; or NULL, and the real allocator is to be asked. */
void *large_block_reuse(size_t bytes, size_t alignment);

/* The real allocator has answered a large request with this block. */
void large_block_made(void *block);

/* The real allocator is about to resize this watched block. */
void large_block_forget(void *block);

/* Instead of freeing it. False if the real allocator is to free it after all. */
bool large_block_keep(void *block);

/* After a failed allocation. Another try is due in any case: the blocks may have gone back only just now. */
void large_blocks_release(void);
