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

    static const char *const types[ELEMENT_COUNT] = {"S", "D", "C", "Z"};
    for (enum element element = 0; element < ELEMENT_COUNT; element++) {
        const char *type = types[element];
        bool real = !element_is_complex(element);
        cusolver.typed[element] = (struct typed_entries){
            .potri_size = find(&solver, "cusolverDn", type, "potri_bufferSize"),
            .potri = find(&solver, "cusolverDn", type, "potri"),
            .sytrf_size = find(&solver, "cusolverDn", type, "sytrf_bufferSize"),
            .sytrf = find(&solver, "cusolverDn", type, "sytrf"),
            .laswp = find(&solver, "cusolverDn", type, "laswp"),
            .trmm = find(&blas, "cublas", type, "trmm_v2_64"),
            .geam = find(&blas, "cublas", type, "geam_64"),
            .dgmm = find(&blas, "cublas", type, "dgmm_64"),
            .swap = find(&blas, "cublas", type, "swap_v2_64"),
            .asum = real ? find(&blas, "cublas", type, "asum_v2_64") : NULL,
            .iamax = real ? find(&blas, "cublasI", element == ELEMENT_S ? "s" : "d", "amax_v2_64") : NULL,
        };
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
