/* malloc and its kin. Each is a jump to the next definition, or once host tuning has begun, to ours. */
#include "devmem/host/allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>

#if defined(__x86_64__)
#define OLDEST_VERSION "GLIBC_2.2.5"
#define C11_VERSION "GLIBC_2.16"
#else
#define OLDEST_VERSION "GLIBC_2.17"
#define C11_VERSION OLDEST_VERSION
#endif

/* The next definition is not after this library if the C library comes before it. Those of glibc's debugging
 * allocator, which serves MALLOC_CHECK_, are found only by their version. */
BARE static void *find(const char *name, const char *version)
{
    void *next = dlsym(RTLD_NEXT, name);
    if (!next)
        return dlsym(RTLD_DEFAULT, name);
    return is_in_c_library(next) ? dlvsym(RTLD_NEXT, name, version) : next;
}

/* The first allocation comes before any constructor and any second thread. False for the requests of dlsym
 * itself, which can do without. */
BARE static bool find_real_allocator(void)
{
    static _Thread_local volatile bool finding __attribute__((tls_model("initial-exec")));
    if (finding)
        return false;
    finding = true;
    real_allocator.malloc_usable_size = find("malloc_usable_size", OLDEST_VERSION);
    real_allocator.malloc = find("malloc", OLDEST_VERSION);
    real_allocator.free = find("free", OLDEST_VERSION);
    real_allocator.calloc = find("calloc", OLDEST_VERSION);
    real_allocator.realloc = find("realloc", OLDEST_VERSION);
    real_allocator.memalign = find("memalign", OLDEST_VERSION);
    real_allocator.aligned_alloc = find("aligned_alloc", C11_VERSION);
    real_allocator.posix_memalign = find("posix_memalign", OLDEST_VERSION);
    real_allocator.malloc_trim = find("malloc_trim", OLDEST_VERSION);
    allocator_in_use = &real_allocator;
    finding = false;
    return true;
}

// clang-format off
#define FORWARD(type, name, parameters, arguments, refusal) \
    BARE __attribute__((noinline)) static type first_##name parameters \
    { \
        return find_real_allocator() ? real_allocator.name arguments : refusal; \
    } \
    __attribute__((visibility("default"))) BARE type name parameters \
    { \
        const struct allocator *allocator = allocator_in_use; \
        return allocator ? allocator->name arguments : first_##name arguments; \
    }

FORWARD(void *, malloc, (size_t size), (size), NULL)
FORWARD(void *, calloc, (size_t nmemb, size_t size), (nmemb, size), NULL)
FORWARD(void *, realloc, (void *ptr, size_t size), (ptr, size), NULL)
FORWARD(void *, memalign, (size_t alignment, size_t size), (alignment, size), NULL)
FORWARD(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL)
FORWARD(int, posix_memalign, (void **memptr, size_t alignment, size_t size), (memptr, alignment, size), ENOMEM)
FORWARD(void, free, (void *ptr), (ptr), (void)0)
FORWARD(int, malloc_trim, (size_t pad), (pad), 0)
// clang-format on
