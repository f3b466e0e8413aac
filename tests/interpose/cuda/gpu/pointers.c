/* pointers mix: level-3 calls on every mix of memory kinds, against the CPU's BLAS. Device operands are
 * still being filled when the call is made.
 * pointers context: the same in a context from cuCtxCreate, which is not the one that the library uses.
 * pointers speed: dgemm_ on cudaMalloc pointers beside cublasDgemm. */
#include "tests/interpose/cuda/gpu/check.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum kind { PAGEABLE, PINNED, DEVICE, POOL, MANAGED };
#ifdef WITH_MANAGED_MEMORY
enum { KINDS = 5 };
#else
enum { KINDS = 4 };
#endif

enum { PADDING = 3 };

static const char *const routines[] = {"dgemm_", "dsyrk_", "dtrsm_", "dsymm_"};
static void *cpu_blas;
static cudaStream_t stream;

static void call(void *library, int routine, int n, int ld, double *const operand[3])
{
    typedef const void *in;
    void *function = dlsym(library, routines[routine]);
    double alpha = 0.5;
    double beta = ld == n ? 0 : 2;
    CHECK(!function);
    if (routine == 0)
        ((void (*)(in, in, in, in, in, in, in, in, in, in, in, void *, in))function)(
            "N", "N", &n, &n, &n, &alpha, operand[0], &ld, operand[1], &ld, &beta, operand[2], &ld);
    else if (routine == 1)
        ((void (*)(in, in, in, in, in, in, in, in, void *, in))function)("U", "T", &n, &n, &alpha, operand[0],
                                                                         &ld, &beta, operand[2], &ld);
    else if (routine == 2)
        ((void (*)(in, in, in, in, in, in, in, in, in, void *, in))function)(
            "L", "L", "N", "N", &n, &n, &alpha, operand[0], &ld, operand[2], &ld);
    else
        ((void (*)(in, in, in, in, in, in, in, in, in, in, void *, in))function)(
            "R", "L", &n, &n, &alpha, operand[0], &ld, operand[1], &ld, &beta, operand[2], &ld);
}

static void *allocate(enum kind kind, size_t bytes)
{
    void *memory = kind == PAGEABLE ? malloc(bytes) : NULL;
    if (kind == PINNED)
        CHECK(cudaMallocHost(&memory, bytes));
    if (kind == DEVICE)
        CHECK(cudaMalloc(&memory, bytes));
    if (kind == POOL)
        CHECK(cudaMallocAsync(&memory, bytes, stream));
#ifdef WITH_MANAGED_MEMORY
    if (kind == MANAGED)
        CHECK(cudaMallocManaged(&memory, bytes, cudaMemAttachGlobal));
#endif
    CHECK(!memory);
    return memory;
}

static void dawdle(void *unused)
{
    (void)unused;
    usleep(1000);
}

struct workspace {
    int n, ld;
    size_t bytes;
    double *inputs[3], *expected, *result;
    double *operands[KINDS][3];
};

static bool is_right(const struct workspace *space, int routine, const enum kind kinds[3])
{
    double *operands[3];
    for (int i = 0; i < 3; i++) {
        operands[i] = space->operands[kinds[i]][i];
        if (kinds[i] < DEVICE)
            memcpy(operands[i], space->inputs[i], space->bytes);
    }
    for (int i = 0; i < 3; i++) {
        if (kinds[i] < DEVICE)
            continue;
        CHECK(cudaMemsetAsync(operands[i], 0xff, space->bytes, stream));
        CHECK(cudaLaunchHostFunc(stream, dawdle, NULL));
        CHECK(cudaMemcpyAsync(operands[i], space->inputs[i], space->bytes, cudaMemcpyDefault, stream));
    }
    /* The program's last error is its own to collect. */
    cudaError_t pending = routine % 2 ? cudaSetDevice(-1) : cudaSuccess;
    call(RTLD_DEFAULT, routine, space->n, space->ld, operands);
    CHECK(cudaGetLastError() != pending);
    CHECK(cudaMemcpy(space->result, operands[2], space->bytes, cudaMemcpyDefault));
    for (size_t i = 0; i < space->bytes / sizeof(double); i++) {
        if (!(fabs(space->result[i] - space->expected[i]) <= 1e-9 * (1 + fabs(space->expected[i])))) {
            printf(
                "wrong: %s n=%d kinds %d %d %d (pageable, pinned, device, pool, managed): element %zu is %g, "
                "not %g\n",
                routines[routine], space->n, kinds[0], kinds[1], kinds[2], i, space->result[i],
                space->expected[i]);
            return false;
        }
    }
    return true;
}

static struct workspace prepare(int n)
{
    struct workspace space = {.n = n, .ld = n + PADDING, .bytes = sizeof(double) * n * (n + PADDING)};
    space.expected = allocate(PAGEABLE, space.bytes);
    space.result = allocate(PINNED, space.bytes);
    for (int i = 0; i < 3; i++) {
        space.inputs[i] = allocate(PINNED, space.bytes);
        for (size_t at = 0; at < space.bytes / sizeof(double); at++)
            space.inputs[i][at] = drand48() - 0.5 + (i == 0 && at % (space.ld + 1) == 0 ? n + 1 : 0);
        for (int kind = 0; kind < KINDS; kind++) /* interior pointers */
            space.operands[kind][i] = (double *)allocate(kind, space.bytes + sizeof(double)) + 1;
    }
    return space;
}

/* Tries every `stride`th mix. Counts, for each routine, the calls that only a GPU can do. */
static int try_mixes(int n, int stride, int on_device[])
{
    struct workspace space = prepare(n);
    int wrong = 0;
    for (int routine = 0; routine < 4; routine++) {
        memcpy(space.expected, space.inputs[2], space.bytes);
        call(cpu_blas, routine, n, space.ld, (double *[]){space.inputs[0], space.inputs[1], space.expected});
        for (int mix = 0; mix < KINDS * KINDS * KINDS; mix += stride) {
            enum kind kinds[] = {mix % KINDS, mix / KINDS % KINDS, mix / KINDS / KINDS};
            if (routine == 1 || routine == 2)
                kinds[1] = PAGEABLE; /* these have no B */
            bool resident = false;
            for (int i = 0; i < 3; i++)
                resident |= kinds[i] == DEVICE || kinds[i] == POOL;
            on_device[routine] += resident;
            wrong += !is_right(&space, routine, kinds);
        }
    }
    return wrong;
}

static int mix(void)
{
    int on_device[4] = {0};
    int wrong = try_mixes(3, 1, on_device) + try_mixes(200, 1, on_device) + try_mixes(1100, 7, on_device);
    for (int routine = 0; routine < 4; routine++)
        printf("on_device %.5s %d\n", routines[routine], on_device[routine]);

    /* A reset takes the library's streams and pinned memory with it. */
    fflush(stdout);
    CHECK(cudaDeviceReset());
    enum { N = 1100 };
    static double ones[N * N], product[N * N];
    for (int i = 0; i < N * N; i++)
        ones[i] = 1;
    call(RTLD_DEFAULT, 0, N, N, (double *[]){ones, ones, product});
    CHECK(product[N * N - 1] != N * 0.5);
    return wrong > 0;
}

static void *driver_function(const char *name)
{
    void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    CHECK(!function);
    return function;
}

static int own_context(void)
{
    /* The runtime works in whichever context is current. */
    void *context = NULL, *current = NULL;
    CHECK(((int (*)(unsigned))driver_function("cuInit"))(0));
    CHECK(((int (*)(void **, unsigned, int))driver_function("cuCtxCreate_v2"))(&context, 0, 0));
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    int on_device[4] = {0};
    int wrong = try_mixes(200, 1, on_device);
    for (int routine = 0; routine < 4; routine++)
        printf("on_device %.5s %d\n", routines[routine], on_device[routine]);
    CHECK(((int (*)(void **))driver_function("cuCtxGetCurrent"))(&current));
    CHECK(current != context);

    /* The library outlives the program's context. */
    CHECK(((int (*)(void *))driver_function("cuCtxDestroy_v2"))(context));
    double three = 3, product = 0;
    call(RTLD_DEFAULT, 0, 1, 1, (double *[]){&three, &three, &product});
    CHECK(product != 4.5);
    return wrong > 0;
}

static int speed(void)
{
    enum { N = 4096, WARM_UPS = 3, REPEATS = 40 };
    size_t bytes = sizeof(double) * N * N;
    double *host = allocate(PAGEABLE, bytes);
    for (int i = 0; i < N * N; i++)
        host[i] = drand48();
    double *operands[3];
    for (int i = 0; i < 3; i++) {
        operands[i] = allocate(DEVICE, bytes);
        CHECK(cudaMemcpy(operands[i], host, bytes, cudaMemcpyHostToDevice));
    }
    free(host);
    cublasHandle_t handle = NULL;
    CHECK(cublasCreate(&handle));
    for (int i = -WARM_UPS; i < REPEATS; i++) {
        double start = seconds_now();
        CHECK(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &(double){0.5}, operands[0], N,
                          operands[1], N, &(double){0}, operands[2], N));
        CHECK(cudaDeviceSynchronize());
        double middle = seconds_now();
        call(RTLD_DEFAULT, 0, N, N, operands);
        if (i >= 0)
            printf("pair %.9f %.9f\n", middle - start, seconds_now() - middle);
    }
    return 0;
}

int main(int argc, char **argv)
{
    cpu_blas = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_GLOBAL);
    if (!cpu_blas)
        cpu_blas = dlopen("libblas.so.3", RTLD_NOW | RTLD_GLOBAL);
    CHECK(!cpu_blas);
    if (argc > 1 && strcmp(argv[1], "context") == 0)
        return own_context();
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return argc > 1 && strcmp(argv[1], "speed") == 0 ? speed() : mix();
}
