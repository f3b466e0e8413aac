/* Has the CUDA back end open cuSPARSE or cuSOLVER, which needs no GPU, and prints how that failed.
 * Arguments: the back end, `sparse` or `solver`, and libraries that the program has loaded before. */
#include "devmem/backend/solver.h"
#include "devmem/backend/sparse.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

static void *open_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        errx(2, "%s", dlerror());
    return library;
}

int main(int argc, char **argv)
{
    for (int i = 3; i < argc; i++)
        open_library(argv[i]);
    void *module = open_library(argv[1]);
    const struct device_table *device = dlsym(module, "ulms_device_table");
    const struct solver_table *solver = dlsym(module, SOLVER_TABLE_SYMBOL);
    const struct sparse_table *sparse = dlsym(module, SPARSE_TABLE_SYMBOL);
    enum device_status status = strcmp(argv[2], "solver") == 0 ? solver->load() : sparse->prepare(NULL);
    fputs(device->error_text(), stderr);
    return status == DEVICE_OK;
}
