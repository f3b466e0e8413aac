/* scenarios NAME [NUMBER]: small CUDA programs for test_mock.py. Each prints what it computed. */
#include "tests/interpose/cuda/program.h"
#include "tests/support/sim/control.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, BLOCK = 32 * MIB, MOST_BLOCKS = 64, ROUNDS = 12 };

static int number;

static void print_result(CUstream stream, const CUdeviceptr *blocks, int count, size_t bytes)
{
    OK(CU(cuStreamSynchronize)(stream));
    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum = sum * 35 + checksum(blocks[i], bytes);
    printf("result %" PRIu64 "\n", sum);
}

static void allocate_blocks(CUdeviceptr *blocks, int count)
{
    for (int i = 0; i < count; i++)
        blocks[i] = allocate(BLOCK);
}

static void go_round(CUfunction kernel, CUstream stream, const CUdeviceptr *blocks, int count)
{
    for (int i = 0; i < count; i++)
        launch_mix(kernel, stream, blocks[i], blocks[(i + 1) % count], BLOCK);
}

/* A ring of NUMBER blocks; 32 fill a card. */
static void loop(void)
{
    CUdeviceptr blocks[MOST_BLOCKS];
    allocate_blocks(blocks, number);
    CUfunction kernel = load_kernel(&mix_kernel);
    for (int round = 0; round < ROUNDS; round++)
        go_round(kernel, NULL, blocks, number);
    print_result(NULL, blocks, number, BLOCK);
    for (int i = 0; i < number; i++)
        OK(CU(cuMemFree)(blocks[i]));
}

/* Forward and backward passes, each timed with an event; then an order that does not repeat. */
static void train(void)
{
    CUdeviceptr blocks[MOST_BLOCKS];
    allocate_blocks(blocks, number);
    CUfunction kernel = load_kernel(&mix_kernel);
    CUstream stream = new_stream();
    CUevent event = NULL;
    OK(CU(cuEventCreate)(&event, 0));
    for (int round = 0; round < ROUNDS; round++) {
        go_round(kernel, stream, blocks, number);
        for (int i = number - 1; i > 0; i--)
            launch_mix(kernel, stream, blocks[i], blocks[i - 1], BLOCK);
        OK(CU(cuEventRecord)(event, stream));
        OK(CU(cuEventSynchronize)(event));
    }
    for (int i = 0; i < 40; i++)
        launch_mix(kernel, stream, blocks[i * i % number], blocks[(i * i * i + 1) % number], BLOCK);
    OK(CU(cuEventDestroy)(event));
    print_result(stream, blocks, number, BLOCK);
}

/* The second stream reads a block whose prefetch the first has only just asked for. */
static void shared_block(void)
{
    CUdeviceptr blocks[2];
    allocate_blocks(blocks, 2);
    CUfunction kernel = load_kernel(&mix_kernel);
    CUstream streams[] = {new_stream(), new_stream()};
    launch_mix(kernel, streams[0], blocks[0], blocks[1], BLOCK);
    launch_mix(kernel, streams[1], blocks[0], blocks[0], BLOCK);
    OK(CU(cuStreamSynchronize)(streams[1]));
    OK(CU(cuStreamSynchronize)(streams[0]));
}

static pthread_barrier_t in_step;

static void *loop_on_card(void *card)
{
    use_card((int)(intptr_t)card);
    CUdeviceptr blocks[MOST_BLOCKS];
    allocate_blocks(blocks, number);
    CUfunction kernel = load_kernel(&mix_kernel);
    for (int i = 0; i < ROUNDS * number; i++) {
        pthread_barrier_wait(&in_step);
        launch_mix(kernel, NULL, blocks[i % number], blocks[(i + 1) % number], BLOCK);
    }
    print_result(NULL, blocks, number, BLOCK);
    return NULL;
}

/* Two threads on each card. */
static void threads(void)
{
    pthread_t workers[2 * MOCK_CARDS];
    pthread_barrier_init(&in_step, NULL, 2 * MOCK_CARDS);
    for (intptr_t i = 0; i < 2 * MOCK_CARDS; i++)
        EXPECT(pthread_create(&workers[i], NULL, loop_on_card, (void *)(i % MOCK_CARDS)) == 0);
    for (int i = 0; i < 2 * MOCK_CARDS; i++)
        pthread_join(workers[i], NULL);
}

/* Every way to pass arguments, each with an interior pointer into a block of its own. */
static void launch_styles(void)
{
    CUdeviceptr blocks[5];
    allocate_blocks(blocks, 5);
    struct mock_kernel library_kernel = mix_kernel;
    library_kernel.is_library_kernel = true;
    CUfunction kernel = load_kernel(&library_kernel);
    struct mix mix = {1, {MOCK_PAGE, blocks[0] + 12344}, blocks[1] + BLOCK / 2};
    void *arguments[] = {&mix.salt, &mix.input, &mix.to};
    size_t bytes = sizeof mix;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &mix, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     CU_LAUNCH_PARAM_END};
    OK(CU(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
    mix.to = blocks[2] + 8;
    OK(CU(cuLaunchCooperativeKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, arguments));
    mix.to = blocks[3] + 8;
    OK(CU(cuLaunchKernelEx)(&(CUlaunchConfig){.gridDimX = 1}, kernel, arguments, NULL));
    EXPECT(CU(cuLaunchKernel)(kernel, 0, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL) ==
           CUDA_ERROR_INVALID_VALUE);

    /* The same handle comes back with another layout. */
    OK(CU(cuModuleUnload)((CUmodule)kernel));
    struct mock_kernel one_parameter = {mix_kernel.body, false, 1, {{0, sizeof mix}}};
    EXPECT(load_kernel(&one_parameter) == kernel);
    mix.to = blocks[4];
    OK(CU(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&mix, (void *)1, (void *)1}, NULL));
    print_result(NULL, blocks, 5, BLOCK);
}

static void capture(void)
{
    CUdeviceptr blocks[4];
    allocate_blocks(blocks, 4);
    CUfunction kernel = load_kernel(&mix_kernel);
    CUstream captured = new_stream();
    CUstream other = new_stream();
    CUgraph graph = NULL;
    OK(CU(cuStreamBeginCapture)(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
    go_round(kernel, captured, blocks, 2);
    go_round(kernel, other, blocks + 2, 2);
    OK(CU(cuStreamEndCapture)(captured, &graph));
    OK(CU(cuGraphLaunch)((CUgraphExec)graph, other));
    print_result(other, blocks, 4, BLOCK);
    free(graph);
}

/* Each allocator and each event call, good and bad, with its return code. */
static void calls(void)
{
#define SHOW(call) printf("%s = %d\n", #call, (int)(call))
    static char own[4096];
    CUdeviceptr memory[5] = {0};
    void *pinned = NULL;
    size_t pitch = 0;
    CUevent event = NULL;
    SHOW(CU(cuMemAlloc)(&memory[0], 0));
    SHOW(CU(cuMemAlloc)(NULL, 8));
    SHOW(CU(cuMemAlloc)(&memory[0], 1000));
    SHOW(CU(cuMemAlloc)(&memory[4], 24));
    SHOW(CU(cuMemAllocPitch)(&memory[1], &pitch, 100, 10, 3));
    SHOW(CU(cuMemAllocPitch)(&memory[1], &pitch, 100, 10, 4));
    SHOW(pitch);
    SHOW(CU(cuMemAllocManaged)(&memory[2], 1000, CU_MEM_ATTACH_GLOBAL));
    SHOW(CU(cuMemAllocAsync)(&memory[3], 1000, NULL));
    SHOW(CU(cuMemHostAlloc)(&pinned, 1000, 0));
    SHOW(CU(cuMemHostRegister)(own, sizeof own, 0));
    SHOW(CU(cuEventCreate)(&event, 99));
    SHOW(CU(cuEventCreate)(&event, 0));
    SHOW(CU(cuEventRecord)(NULL, NULL));
    SHOW(CU(cuEventRecord)(event, NULL));
    SHOW(CU(cuEventRecord)(event, NULL));
    SHOW(CU(cuEventSynchronize)(event));
    SHOW(CU(cuEventDestroy)(event));
    SHOW(CU(cuMemFree)(memory[0] + 8));
    SHOW(CU(cuMemFreeHost)((void *)memory[0]));
    for (int i = 0; i < 3; i++)
        SHOW(CU(cuMemFree)(memory[i]));
    SHOW(CU(cuMemFree)(memory[0]));
    SHOW(CU(cuMemFreeAsync)(memory[3], NULL));
    SHOW(CU(cuMemFreeAsync)(memory[4], NULL));
    SHOW(CU(cuMemFreeHost)(pinned));
    SHOW(CU(cuMemHostUnregister)(own));
    use_card(1);
    SHOW(CU(cuMemAlloc)(&memory[0], 1000));
}

static void ipc(void)
{
    CUipcMemHandle handle;
    SHOW(CU(cuIpcGetMemHandle)(&handle, allocate(MIB)));
}

static const char *owner(void *function)
{
    Dl_info info;
    return !function                                                      ? "none"
           : dladdr(function, &info) && strstr(info.dli_fname, "libulms") ? "hook"
                                                                          : "driver";
}

static void look_ups(void)
{
    static const struct {
        const char *name;
        int version;
    } requests[] = {{"cuMemAlloc", 2000},  {"cuMemAlloc", 3020},     {"cuMemAlloc", 13000},
                    {"cuMemAlloc", 14000}, {"cuMemAlloc", 99000},    {"cuMemFree", 2000},
                    {"cuInit", 13000},     {"cuLaunchKernel", 4000}, {"cuLaunchKernel", 7000}};
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
        printf("%s@%d %s\n", requests[i].name, requests[i].version,
               owner(look_up(requests[i].name, requests[i].version)));
    static const char *const symbols[] = {"cuMemAlloc_v2", "cuMemAlloc_v", "cuLaunchKernel", "cuMemCreate"};
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++)
        printf("%s %s\n", symbols[i], owner(dlsym(mock, symbols[i])));
}

static void reset(void)
{
    for (int life = 0; life < 2; life++) {
        CUdeviceptr blocks[MOST_BLOCKS];
        allocate_blocks(blocks, number);
        go_round(load_kernel(&mix_kernel), NULL, blocks, number);
        print_result(NULL, blocks, number, BLOCK);
        OK(CU(cuDevicePrimaryCtxReset)(0));
    }
}

static void multiply(double *a, double *b, double *c, int n)
{
    void (*dgemm)(const char *, const char *, int *, int *, int *, double *, double *, int *, double *, int *,
                  double *, double *, int *) = dlsym(RTLD_DEFAULT, "dgemm_");
    EXPECT(dgemm);
    for (int i = 0; i < n * n; i++)
        a[i] = b[i] = 1;
    dgemm("N", "N", &n, &n, &n, &(double){1}, a, &n, b, &n, &(double){0}, c, &n);
    EXPECT(c[n * n - 1] == n);
}

/* After an offloaded call the library holds memory that it can give back; before one it has none. */
static void retry(void)
{
    static double a[32 * 32], b[32 * 32], c[32 * 32];
    EXPECT(dlopen("libblas.so.3", RTLD_NOW | RTLD_GLOBAL));
    void (*refuse)(void) = dlsym(mock, "mock_refuse_allocation");
    CUdeviceptr memory = 0;
    refuse();
    EXPECT(CU(cuMemAlloc)(&memory, MIB) == CUDA_ERROR_OUT_OF_MEMORY);
    multiply(a, b, c, 32);
    refuse();
    OK(CU(cuMemAlloc)(&memory, MIB));
}

/* A tiny call goes to the GPU only if an operand is device memory. */
static void tiny_call(void)
{
    static double a[4], b[4], c[4];
    EXPECT(dlopen("libblas.so.3", RTLD_NOW | RTLD_GLOBAL));
    CUdeviceptr memory = allocate(MIB);
    const struct sim_control *simulator = dlsym(dlopen(SIM_MODULE_PATH, RTLD_NOW), "ulms_sim_control");
    EXPECT(simulator);
    simulator->adopt((void *)memory, MIB, (struct placement){MEMORY_DEVICE, 0});
    multiply(a, b, c, 2);
    multiply(a, (double *)memory + 100, c, 2);
    pid_t child = fork();
    if (child == 0) {
        multiply(a, b, c, 2);
        _exit(0);
    }
    int status = 1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

/* A product on host memory, beside NUMBER MiB that the program has not used yet. */
static void crowded(void)
{
    static double a[200 * 200], b[200 * 200], c[200 * 200];
    EXPECT(dlopen("libblas.so.3", RTLD_NOW | RTLD_GLOBAL));
    allocate((size_t)number * MIB);
    multiply(a, b, c, 200);
}

/* The output is an input too. */
static void overlapping(void)
{
    EXPECT(dlopen("libblas.so.3", RTLD_NOW | RTLD_GLOBAL));
    void (*dtrmm)(const char *, const char *, const char *, const char *, int *, int *, double *, double *,
                  int *, double *, int *) = dlsym(RTLD_DEFAULT, "dtrmm_");
    double *x = (double *)allocate(MIB);
    int one = 1;
    *x = 3;
    dtrmm("L", "L", "N", "N", &one, &one, &(double){1}, x, &one, x, &one);
    EXPECT(*x == 9);
}

static void fill_body(const void *arguments, mock_touch *touch)
{
    double *to = *(double *const *)arguments;
    touch(to, sizeof *to);
    *to = 3;
}

/* BLAS reads what a kernel on card 1 has yet to write, while card NUMBER is current. */
static void pending(void)
{
    static const struct mock_kernel fill = {.body = fill_body, .count = 1, .parameters = {{0, 8}}};
    EXPECT(dlopen("libblas.so.3", RTLD_NOW | RTLD_GLOBAL));
    void (*dsyrk)(const char *, const char *, int *, int *, double *, double *, int *, double *, double *,
                  int *) = dlsym(RTLD_DEFAULT, "dsyrk_");
    double (*ddot)(int *, double *, int *, double *, int *) = dlsym(RTLD_DEFAULT, "ddot_");
    for (int level = 1; level <= 3; level += 2) {
        use_card(1);
        double *x = (double *)allocate(MIB), square = 0;
        OK(CU(cuLaunchKernel)(load_kernel(&fill), 1, 1, 1, 1, 1, 1, 0, new_stream(), (void *[]){&x}, NULL));
        use_card(number);
        int one = 1;
        errno = 0;
        if (level == 1)
            square = ddot(&one, x, &one, x, &one);
        else
            dsyrk("L", "N", &one, &one, &(double){1}, x, &one, &(double){0}, &square, &one);
        EXPECT(errno == 0);
        printf("%g\n", square);
    }
}

int main(int argc, char **argv)
{
#define SCENARIO(name) \
    { \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(loop),     SCENARIO(train),   SCENARIO(shared_block),  SCENARIO(threads),
                     SCENARIO(capture),  SCENARIO(calls),   SCENARIO(launch_styles), SCENARIO(ipc),
                     SCENARIO(look_ups), SCENARIO(reset),   SCENARIO(retry),         SCENARIO(tiny_call),
                     SCENARIO(pending),  SCENARIO(crowded), SCENARIO(overlapping)};
    number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    EXPECT(argc > 1 && number <= MOST_BLOCKS);
    program_start();
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
