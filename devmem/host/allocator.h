/* The allocator that the program would have used without us. Every block is and remains its own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Sanitizers allocate before they are ready for instrumented code. */
#define BARE __attribute__((no_sanitize("address", "thread", "undefined")))

struct allocator {
    void *(*malloc)(size_t bytes);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t bytes);
    void *(*memalign)(size_t alignment, size_t bytes);
    void *(*aligned_alloc)(size_t alignment, size_t bytes);
    int (*posix_memalign)(void **block, size_t alignment, size_t bytes);
    void (*free)(void *block);
    int (*malloc_trim)(size_t pad);
    size_t (*malloc_usable_size)(void *block);
};

/* Filled in by the preloaded library's wrappers; empty in any other program. */
extern struct allocator real_allocator;

/* Where those wrappers jump. Not atomic, which ThreadSanitizer would instrument. */
extern const struct allocator *volatile allocator_in_use __attribute__((visibility("hidden")));

/* The real one, but for large blocks. */
extern const struct allocator tuned_allocator;

bool is_in_c_library(const void *function);
