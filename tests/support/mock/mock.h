/* What a test program needs to run on the mock CUDA driver. The mock has two cards. It defers all work
 * until the program waits, then runs it in an order that only streams and events constrain (seeded by
 * ULMSTEST_MOCK_SEED), and prints its counts as a line of JSON at exit. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOCK_CARDS = 2, MOCK_PAGE = 2 << 20, MOCK_CARD_PAGES = 512, MOCK_ARGUMENT_BYTES = 256 };

/* Tells the mock that the running kernel uses this memory. */
typedef void mock_touch(const void *start, size_t bytes);

/* Serves as the image for cuModuleLoadData. */
struct mock_kernel {
    void (*body)(const void *arguments, mock_touch *touch);
    bool is_library_kernel; /* its handle is a CUkernel, not a CUfunction */
    size_t count;
    struct {
        size_t offset, bytes;
    } parameters[8];
};

/* The next device allocation runs out of memory. */
void mock_refuse_allocation(void);

#ifdef MOCK_DRIVER_PATH
/* Call first. Ends the program unless "libcuda.so.1" means the mock from then on. */
static inline void *mock_open(void)
{
    void *mock = dlopen(MOCK_DRIVER_PATH, RTLD_NOW);
    if (!mock || dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) != mock) {
        fputs("libcuda.so.1 is not the mock driver\n", stderr);
        exit(1);
    }
    return mock;
}
#endif
