// oversubscribe PERCENT [managed]: a loop over blocks that add up to PERCENT of the card. With `managed`
// the program asks for managed memory itself and leaves its movement to page faults.
#include "tests/interpose/cuda/gpu/check.h"

#include <vector>

enum { BLOCKS = 48, ROUNDS = 6 };

__global__ void add(const unsigned *from, unsigned *to, size_t count)
{
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        to[i] += from[i] + 1;
}

int main(int argc, char **argv)
{
    size_t free_bytes = 0, total = 0;
    CHECK(cudaMemGetInfo(&free_bytes, &total));
    size_t count = total / 100 * (argc > 1 ? atoi(argv[1]) : 150) / BLOCKS / sizeof(unsigned);
    std::vector<unsigned *> blocks(BLOCKS);
    std::vector<unsigned> expected(BLOCKS);
    for (unsigned *&block : blocks) {
        CHECK(argc > 2 ? cudaMallocManaged(&block, count * sizeof *block)
                       : cudaMalloc(&block, count * sizeof *block));
        CHECK(cudaMemset(block, 0, count * sizeof *block));
    }
    double start = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == 2) {
            CHECK(cudaDeviceSynchronize());
            start = seconds_now();
        }
        for (int i = 0; i < BLOCKS; i++) {
            add<<<1024, 256>>>(blocks[i], blocks[(i + 1) % BLOCKS], count);
            expected[(i + 1) % BLOCKS] += expected[i] + 1;
        }
    }
    CHECK(cudaDeviceSynchronize());
    printf("seconds %.6f\n", (seconds_now() - start) / (ROUNDS - 2));
    for (int i = 0; i < BLOCKS; i++) {
        for (size_t at : {(size_t)0, count / 2, count - 1}) {
            unsigned word = 0;
            CHECK(cudaMemcpy(&word, blocks[i] + at, sizeof word, cudaMemcpyDeviceToHost));
            CHECK(word != expected[i]);
        }
    }
}
