#include "dispatch/host/allocator.h"

#include "devmem/process/forks.h"
#include "devmem/process/memory_use.h"
#include "dispatch/host/kept_blocks.h"
#include "dispatch/host/large_blocks.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <pthread.h>

struct allocator real_allocator;
const struct allocator *volatile allocator_in_use;

/* The real allocator judges any other. */
static bool is_usual_alignment(size_t alignment)
{
    return alignment >= sizeof(void *) && (alignment & (alignment - 1)) == 0;
}

static inline void *allocate(void *(*real)(size_t alignment, size_t bytes), size_t alignment, size_t bytes)
{
    bool large = bytes >= LARGE_BLOCK_BYTES && is_usual_alignment(alignment);
    void *block = large ? large_block_reuse(bytes, alignment) : NULL;
    if (block)
        return block;
    block = real(alignment, bytes);
    if (!block) {
        large_blocks_release();
        block = real(alignment, bytes);
    }
    if (block && large)
        large_block_made(block);
    return block;
}

static void *real_malloc(size_t alignment, size_t bytes)
{
    (void)alignment;
    return real_allocator.malloc(bytes);
}

__attribute__((noinline)) static void *allocate_unaligned(size_t bytes)
{
    return allocate(real_malloc, _Alignof(max_align_t), bytes);
}

/* With nothing kept, nothing could be given back after a failure. */
static void *tuned_malloc(size_t bytes)
{
    return kept_bytes > 0 || bytes >= LARGE_BLOCK_BYTES ? allocate_unaligned(bytes)
                                                        : real_allocator.malloc(bytes);
}

static void *tuned_memalign(size_t alignment, size_t bytes)
{
    return allocate(real_allocator.memalign, alignment, bytes);
}

static void *tuned_aligned_alloc(size_t alignment, size_t bytes)
{
    return allocate(real_allocator.aligned_alloc, alignment, bytes);
}

static int tuned_posix_memalign(void **result, size_t alignment, size_t bytes)
{
    if (!is_usual_alignment(alignment))
        return real_allocator.posix_memalign(result, alignment, bytes);
    void *block = tuned_memalign(alignment, bytes);
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}

/* Under a limit, trying first will not do: a failure can make the C library map a new heap. */
static inline void make_way_for(void *old, size_t bytes)
{
    if (bytes >= LARGE_BLOCK_BYTES && kept_bytes > 0 &&
        bytes - LARGE_BLOCK_BYTES >= real_allocator.malloc_usable_size(old) && mappings_are_limited())
        large_blocks_release();
}

/* A new mapping is zero at no cost until it is touched, so calloc gets neither old blocks nor huge pages. */
static void *tuned_calloc(size_t count, size_t size)
{
    make_way_for(NULL, count * size);
    void *block = real_allocator.calloc(count, size);
    if (block)
        return block;
    large_blocks_release();
    return real_allocator.calloc(count, size);
}

__attribute__((noinline)) static void *resize(void *old, size_t bytes)
{
    make_way_for(old, bytes);
    if (large_block_is_watched(old))
        large_block_forget(old);
    void *block = real_allocator.realloc(old, bytes);
    if (block || (old && bytes == 0))
        return block;
    large_blocks_release();
    return real_allocator.realloc(old, bytes);
}

/* Most steps of a block that grows take the C library a few nanoseconds, so they get a plain jump. */
static void *tuned_realloc(void *old, size_t bytes)
{
    return kept_bytes > 0 || large_block_is_watched(old) ? resize(old, bytes)
                                                         : real_allocator.realloc(old, bytes);
}

static void tuned_free(void *block)
{
    if (!may_be_large_block(block) || !large_block_keep(block))
        real_allocator.free(block);
}

static const struct allocator tuned_allocator = {.malloc = tuned_malloc,
                                                 .calloc = tuned_calloc,
                                                 .realloc = tuned_realloc,
                                                 .memalign = tuned_memalign,
                                                 .aligned_alloc = tuned_aligned_alloc,
                                                 .posix_memalign = tuned_posix_memalign,
                                                 .free = tuned_free};

static void stop_in_child(void)
{
    allocator_in_use = &real_allocator;
    large_blocks_end_in_child();
}

AROUND_FORK(FORK_LARGE_BLOCKS, .in_child = stop_in_child)

static bool is_in_c_library(const void *function)
{
    Dl_info library, found;
    return dladdr(gnu_get_libc_version(), &library) && dladdr(function, &found) &&
           found.dli_fbase == library.dli_fbase;
}

void allocator_tune(void)
{
    if (is_in_c_library(real_allocator.malloc) && is_in_c_library(real_allocator.free) &&
        !commit_is_strict() && large_blocks_begin())
        allocator_in_use = &tuned_allocator;
}
