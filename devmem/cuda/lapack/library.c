#include "devmem/cuda/lapack/library.h"

#include <dlfcn.h>
#include <stdio.h>

struct solver_library cusolver;

struct search {
    void *library;
    bool incomplete;
};

static void *find(struct search *search, const char *prefix, const char *type, const char *name)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "%s%s%s", prefix, type, name);
    void *entry = dlsym(search->library, symbol);
    if (!entry) {
        cuda_fail("the CUDA libraries lack %s", symbol);
        search->incomplete = true;
    }
    return entry;
}

enum device_status solver_library_load(void)
{
    /* cuSOLVER needs it, and the loader would take any toolkit's that it finds first. */
    cuda_library_open(CUSPARSE_SONAME);
    /* Its major version is not the toolkit's: 11 in CUDA 12, and 12 in CUDA 13. */
    char soname[32];
    snprintf(soname, sizeof soname, "libcusolver.so.%d", CUSOLVER_VER_MAJOR);
    struct search solver = {.library = cuda_library_open(soname)};
    struct search blas = {.library = cuda_blas_library()};
    if (!solver.library)
        return DEVICE_FAILED;

#define FIND(name) cusolver.name = find(&solver, "cusolverDn", "", #name);
    CUSOLVER_ENTRIES(FIND)
#undef FIND
    cusolver.Xgeev_bufferSize = dlsym(solver.library, "cusolverDnXgeev_bufferSize");
    cusolver.Xgeev = dlsym(solver.library, "cusolverDnXgeev");

#define IN_CUSOLVER(name) .name = find(&solver, "cusolverDn", type, #name),
#define IN_CUBLAS(name, suffix) .name = find(&blas, "cublas", type, #name #suffix),
    static const char *const types[ELEMENT_COUNT] = {"S", "D", "C", "Z"};
    for (enum element element = 0; element < ELEMENT_COUNT; element++) {
        const char *type = types[element];
        bool real = !element_is_complex(element);
        cusolver.typed[element] = (struct typed_entries){
            .asum = real ? find(&blas, "cublas", type, "asum_v2_64") : NULL,
            .iamax = real ? find(&blas, "cublasI", element == ELEMENT_S ? "s" : "d", "amax_v2_64") : NULL,
            TYPED_CUSOLVER_ENTRIES(IN_CUSOLVER) TYPED_CUBLAS_ENTRIES(IN_CUBLAS)};
    }
    return solver.incomplete || blas.incomplete ? DEVICE_FAILED : DEVICE_OK;
}

enum device_status cusolver_check(cusolverStatus_t status, const char *what)
{
    if (status == CUSOLVER_STATUS_SUCCESS)
        return DEVICE_OK;
    cuda_fail("%s: cuSOLVER status %d", what, (int)status);
    return status == CUSOLVER_STATUS_ALLOC_FAILED ? DEVICE_NO_MEMORY : DEVICE_FAILED;
}
