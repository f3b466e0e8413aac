// kernels touch: launches whose blocks are known, then every allocator, events and a graph.
// kernels launch: a workload that does nothing but launch.
#include "tests/interpose/cuda/gpu/check.h"

#include <cstring>

enum { WORDS = 1 << 18, BLOCKS = 5 };

struct Nested {
    char tag;
    struct {
        short pad;
        const unsigned *from;
    } inner;
    double filler[24];
    unsigned *to;
};

__device__ unsigned ticks;

__global__ void no_arguments()
{
    ticks++;
}

__global__ void interior(char salt, unsigned *middle, int count)
{
    if ((int)threadIdx.x < count)
        middle[threadIdx.x] += salt + threadIdx.x;
}

__global__ void in_struct(int salt, Nested nested)
{
    nested.to[threadIdx.x] = nested.to[threadIdx.x] * 3 + nested.inner.from[threadIdx.x] + salt;
}

static unsigned *blocks[BLOCKS];

static void mix(int from, int to, cudaStream_t stream = nullptr)
{
    Nested nested;
    memset(&nested, 0, sizeof nested); // stale pointers in the padding would count as blocks
    nested.inner.from = blocks[from] + 1000;
    nested.to = blocks[to] + 1000;
    in_struct<<<1, 64, 0, stream>>>(from, nested);
}

static void print_result()
{
    static unsigned host[WORDS];
    unsigned sum = 0;
    CHECK(cudaDeviceSynchronize());
    for (unsigned *block : blocks) {
        CHECK(cudaMemcpy(host, block, sizeof host, cudaMemcpyDeviceToHost));
        for (unsigned word : host)
            sum = sum * 31 + word;
    }
    printf("result %u, last error %d\n", sum, cudaGetLastError());
}

static void known_launches()
{
    no_arguments<<<1, 1>>>();
    interior<<<1, 64>>>(1, blocks[0] + 1001, 64);
    mix(1, 2);
    char salt = 2;
    int count = 64;
    unsigned *middle = blocks[3] + WORDS - count;
    void *arguments[] = {&salt, &middle, &count};
    CHECK(cudaLaunchCooperativeKernel((void *)interior, 1, 64, arguments));
    cudaLaunchConfig_t config = {};
    config.gridDim = 1;
    config.blockDim = 64;
    CHECK(cudaLaunchKernelEx(&config, interior, salt, blocks[1] + 7, count));
}

static void graph_and_events()
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    mix(0, 1, stream);
    mix(1, 2, stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));

    cudaEvent_t start, end;
    float milliseconds = 0;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreateWithFlags(&end, cudaEventBlockingSync));
    CHECK(cudaEventRecord(start, stream));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaEventRecordWithFlags(end, stream, 0));
    CHECK(cudaEventSynchronize(end));
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    printf("result time passed: %d\n", milliseconds > 0);
    CHECK(cudaEventDestroy(start));
    CHECK(cudaEventDestroy(end));
}

static void allocators()
{
    void *memory = nullptr;
    size_t pitch = 0;
    printf("result zero bytes: %d\n", cudaMalloc(&memory, 0));
    CHECK(cudaMallocPitch(&memory, &pitch, 100, 10));
    printf("result pitch %zu\n", pitch);
    CHECK(cudaFreeAsync(memory, nullptr));
    CHECK(cudaMallocAsync(&memory, 1000, nullptr));
    CHECK(cudaFreeAsync(memory, nullptr));
    CHECK(cudaMallocHost(&memory, 1000));
    CHECK(cudaFreeHost(memory));
    printf("result bad free: %d\n", cudaFree(blocks[0] + 64));
    printf("result last error %d\n", cudaGetLastError());
}

// The host's time alone: bursts are short enough never to fill the launch queue.
static double launch_slice()
{
    double seconds = 0;
    for (int burst = 0; burst < 16; burst++) {
        double start = seconds_now();
        for (int i = 0; i < 250; i++)
            mix(i % BLOCKS, (i + 1) % BLOCKS);
        seconds += seconds_now() - start;
        CHECK(cudaDeviceSynchronize());
    }
    return seconds;
}

int main(int argc, char **argv)
{
    for (unsigned *&block : blocks) {
        CHECK(cudaMalloc(&block, WORDS * sizeof *block));
        CHECK(cudaMemset(block, 1, WORDS * sizeof *block));
        printf("block %p\n", (void *)block);
    }
    if (argc > 1 && strcmp(argv[1], "launch") == 0) {
        serve_slices(launch_slice);
    } else {
        known_launches();
        for (int i = 0; i < 400; i++)
            mix(i % 4, (i + 1) % 4);
        graph_and_events();
        allocators();
    }
    print_result();
    for (unsigned *block : blocks)
        CHECK(cudaFree(block));
    CHECK(cudaDeviceReset());
}
