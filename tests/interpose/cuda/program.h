/* A CUDA program on the mock driver. The closed runtime does not start there, so this reaches the driver
 * the way the runtime does: dlsym for cuGetProcAddress, then that for itself and everything else.
 * With LINKED defined it calls the driver's exported symbols instead. */
#pragma once

#include "tests/support/mock/mock.h"

#include <cuda.h>
#include <stdint.h>

#ifdef LINKED
#define CU(name) name
#else
#define CU(name) ((__typeof__(&name))look_up(#name, 12040))
#endif

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define OK(call) EXPECT((call) == CUDA_SUCCESS)

extern void *mock;

/* Opens the mock and makes card 0 current. */
void program_start(void);

/* For the per-thread default stream if ULMSTEST_PER_THREAD is set. */
void *look_up(const char *name, int version);

void use_card(int card);
CUstream new_stream(void);
CUdeviceptr allocate(size_t bytes);
CUfunction load_kernel(const struct mock_kernel *kernel);

/* The arguments of the kernel `mix`, which folds the first word of each page of `from` into `to`. */
struct mix {
    int salt;
    struct {
        size_t bytes;
        CUdeviceptr from;
    } input; /* a pointer inside a struct */
    CUdeviceptr to;
};

extern const struct mock_kernel mix_kernel;

void launch_mix(CUfunction kernel, CUstream stream, CUdeviceptr from, CUdeviceptr to, size_t bytes);

/* Of what `mix` writes. The mock's memory is the host's. */
uint64_t checksum(CUdeviceptr memory, size_t bytes);
