/* Has a CUDA back end open its libraries, which needs no GPU, and prints what is mapped afterwards. */
#include "devmem/backend/solver.h"
#include "devmem/backend/sparse.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    void *module = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!module)
        errx(2, "usage: load BACK-END");
    const struct device_table *device = dlsym(module, "ulms_device_table");
    const struct solver_table *solver = dlsym(module, SOLVER_TABLE_SYMBOL);
    const struct sparse_table *sparse = dlsym(module, SPARSE_TABLE_SYMBOL);
    if (device->load_kernels() != DEVICE_OK || solver->load() != DEVICE_OK)
        errx(1, "%s", device->error_text());
    /* This loads cuSPARSE, and then fails to select a card that no machine has. */
    struct {
        int card;
        void *blas;
    } absent = {MAX_GPUS * MAX_GPUS, NULL};
    if (sparse->prepare((struct device *)&absent) == DEVICE_OK ||
        !strstr(device->error_text(), "cudaSetDevice"))
        errx(1, "%s", device->error_text());

    FILE *maps = fopen("/proc/self/maps", "r");
    for (int letter; maps && (letter = getc(maps)) != EOF;)
        putchar(letter);
    return !maps || fclose(maps) != 0;
}
