#include "devmem/host/allocator.h"

#include "devmem/host/kept_blocks.h"
#include "devmem/host/large_blocks.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>

struct allocator real_allocator;
const struct allocator *volatile allocator_in_use;

/* The real allocator judges any other. */
static bool is_usual_alignment(size_t alignment)
{
    return alignment >= sizeof(void *) && (alignment & (alignment - 1)) == 0;
}

static void *allocate(void *(*real)(size_t alignment, size_t bytes), size_t alignment, size_t bytes)
{
    bool large = bytes >= LARGE_BLOCK_BYTES && bytes <= PTRDIFF_MAX && is_usual_alignment(alignment);
    void *block = large ? large_block_allocate(real, alignment, bytes) : real(alignment, bytes);
    if (block)
        return block;
    large_blocks_release();
    return real(alignment, bytes);
}

static void *real_malloc(size_t alignment, size_t bytes)
{
    (void)alignment;
    return real_allocator.malloc(bytes);
}

/* With nothing kept, nothing could be given back after a failure. */
static void *tuned_malloc(size_t bytes)
{
    return kept_count > 0 || bytes >= LARGE_BLOCK_BYTES ? allocate(real_malloc, _Alignof(max_align_t), bytes)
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

static void make_way(void *old, size_t bytes)
{
    if (large_block_is_known(old) || (kept_count > 0 && bytes >= LARGE_BLOCK_BYTES &&
                                      bytes - LARGE_BLOCK_BYTES >= real_allocator.malloc_usable_size(old)))
        large_blocks_make_way(old);
}

/* A new mapping is zero at no cost until it is touched, so calloc gets no old block. */
static void *tuned_calloc(size_t count, size_t size)
{
    make_way(NULL, count * size);
    void *block = real_allocator.calloc(count, size);
    if (block)
        return block;
    large_blocks_release();
    return real_allocator.calloc(count, size);
}

__attribute__((noinline)) static void *resize(void *old, size_t bytes)
{
    make_way(old, bytes);
    void *block = real_allocator.realloc(old, bytes);
    if (block || (old && bytes == 0))
        return block;
    large_blocks_release();
    return real_allocator.realloc(old, bytes);
}

/* Most steps of a block that grows take the C library a few nanoseconds, so they get a plain jump. */
static void *tuned_realloc(void *old, size_t bytes)
{
    return kept_count > 0 || large_block_is_known(old) ? resize(old, bytes)
                                                       : real_allocator.realloc(old, bytes);
}

static void tuned_free(void *block)
{
    if (!large_block_is_known(block) || !large_block_keep(block))
        real_allocator.free(block);
}

static int tuned_malloc_trim(size_t pad)
{
    int released = kept_count > 0;
    large_blocks_release();
    return real_allocator.malloc_trim(pad) | released;
}

const struct allocator tuned_allocator = {tuned_malloc,   tuned_calloc,        tuned_realloc,
                                          tuned_memalign, tuned_aligned_alloc, tuned_posix_memalign,
                                          tuned_free,     tuned_malloc_trim,   NULL};

BARE bool is_in_c_library(const void *function)
{
    Dl_info library, found;
    return dladdr(gnu_get_libc_version(), &library) && dladdr(function, &found) &&
           found.dli_fbase == library.dli_fbase;
}
