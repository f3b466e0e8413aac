/* framework HOW: a loop over tensors carved from one pool of 1.5 cards, on the mock driver. HOW says what
 * is known about them: nothing, parts, active, or cudnn. */
#include "devmem/managed/ulms_managed.h"
#include "tests/interpose/cuda/program.h"
#include "tests/support/mock/cudnn.h"

#include <inttypes.h>

enum { TENSORS = 48, TENSOR_BYTES = 32 << 20, ROUNDS = 12 };

static CUfunction kernel;

static void launch(void *from, void *to)
{
    launch_mix(kernel, NULL, (uintptr_t)from, (uintptr_t)to, TENSOR_BYTES);
}

static void convolve(int step, void *from, void *to)
{
    convolution *const routines[] = {cudnnConvolutionBackwardData, cudnnConvolutionForward,
                                     cudnnConvolutionBackwardFilter};
    struct descriptor descriptors[3];
    for (int i = 0; i < 3; i++)
        descriptors[i] = (struct descriptor){i == step % 3, TENSOR_BYTES};
    EXPECT(routines[step % 3](launch, NULL, &descriptors[0], from, &descriptors[1], from, NULL, step, NULL, 0,
                              NULL, &descriptors[2], to) == step);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    program_start();
    const struct ulms_managed *ulms = ulms_managed_connect();
    kernel = load_kernel(&mix_kernel);
    char *pool = (char *)allocate((size_t)TENSORS * TENSOR_BYTES);
    for (size_t i = 0; ulms && strcmp(argv[1], "parts") == 0 && i < TENSORS; i++)
        ulms->suballocated(pool + i * TENSOR_BYTES, TENSOR_BYTES);

    for (int step = 0; step < ROUNDS * TENSORS; step++) {
        char *from = pool + (size_t)(step * 7 % TENSORS) * TENSOR_BYTES;
        char *to = pool + (size_t)((step + 1) * 7 % TENSORS) * TENSOR_BYTES;
        if (ulms && strcmp(argv[1], "active") == 0)
            ulms->active((struct ulms_extent[]){{from, TENSOR_BYTES}, {to, TENSOR_BYTES}}, 2);
        if (strcmp(argv[1], "cudnn") == 0)
            convolve(step, from, to);
        else
            launch(from, to);
    }
    OK(CU(cuStreamSynchronize)(NULL));
    printf("result %" PRIu64 "\n", checksum((uintptr_t)pool, (size_t)TENSORS * TENSOR_BYTES));
    if (ulms) {
        ulms->released(pool);
        ulms->active(NULL, 0);
    }
    return 0;
}
