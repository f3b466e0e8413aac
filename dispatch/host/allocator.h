/* The allocator that the program would have used without us. Every block is and remains its own. */
#pragma once

#include <stddef.h>

struct allocator {
    void *(*malloc)(size_t bytes);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t bytes);
    void *(*memalign)(size_t alignment, size_t bytes);
    void *(*aligned_alloc)(size_t alignment, size_t bytes);
    int (*posix_memalign)(void **block, size_t alignment, size_t bytes);
    void (*free)(void *block);
    size_t (*malloc_usable_size)(void *block);
};

/* Filled in by the preloaded library's wrappers; empty in any other program. */
extern struct allocator real_allocator;

/* Where those wrappers jump. Not atomic, which ThreadSanitizer would instrument. */
extern const struct allocator *volatile allocator_in_use __attribute__((visibility("hidden")));

/* Does nothing unless the real allocator is the C library's: the others look after large blocks themselves.
 */
void allocator_tune(void);
