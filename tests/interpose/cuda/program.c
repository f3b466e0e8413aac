#include "tests/interpose/cuda/program.h"

#include <stddef.h>

void *mock;

static __typeof__(&cuGetProcAddress) get_address;

void program_start(void)
{
    mock = mock_open();
    __typeof__(get_address) first = dlsym(mock, "cuGetProcAddress_v2");
    OK(first("cuGetProcAddress", (void **)&get_address, 12000, 0, NULL));
    OK(CU(cuInit)(0));
    use_card(0);
}

void *look_up(const char *name, int version)
{
    void *function = NULL;
    cuuint64_t flags = getenv("ULMSTEST_PER_THREAD") ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
    OK(get_address(name, &function, version, flags, NULL));
    return function;
}

void use_card(int card)
{
    CUcontext context = NULL;
    OK(CU(cuDevicePrimaryCtxRetain)(&context, card));
    OK(CU(cuCtxSetCurrent)(context));
}

CUstream new_stream(void)
{
    CUstream stream = NULL;
    OK(CU(cuStreamCreateWithPriority)(&stream, CU_STREAM_NON_BLOCKING, 0));
    return stream;
}

CUdeviceptr allocate(size_t bytes)
{
    CUdeviceptr memory = 0;
    if (getenv("ULMSTEST_PLAIN_MANAGED"))
        OK(CU(cuMemAllocManaged)(&memory, bytes, CU_MEM_ATTACH_GLOBAL));
    else
        OK(CU(cuMemAlloc)(&memory, bytes));
    return memory;
}

CUfunction load_kernel(const struct mock_kernel *kernel)
{
    CUmodule module = NULL;
    OK(CU(cuModuleLoadData)(&module, kernel));
    return (CUfunction)module;
}

static void mix_body(const void *arguments, mock_touch *touch)
{
    const struct mix *mix = arguments;
    const uint64_t *from = (const uint64_t *)mix->input.from;
    uint64_t *to = (uint64_t *)mix->to;
    touch(from, mix->input.bytes);
    touch(to, mix->input.bytes);
    for (size_t i = 0; i < mix->input.bytes / sizeof *to; i += MOCK_PAGE / sizeof *to)
        to[i] = to[i] * 31 + from[i] + (uint64_t)mix->salt;
}

const struct mock_kernel mix_kernel = {
    .body = mix_body,
    .count = 3,
    .parameters = {{0, sizeof(int)}, {offsetof(struct mix, input), 16}, {offsetof(struct mix, to), 8}}};

void launch_mix(CUfunction kernel, CUstream stream, CUdeviceptr from, CUdeviceptr to, size_t bytes)
{
    struct mix mix = {7, {bytes, from}, to};
    void *arguments[] = {&mix.salt, &mix.input, &mix.to};
    OK(CU(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
}

uint64_t checksum(CUdeviceptr memory, size_t bytes)
{
    uint64_t sum = 0;
    for (size_t at = 0; at < bytes; at += MOCK_PAGE)
        sum = sum * 33 + *(const uint64_t *)(memory + at);
    return sum;
}
