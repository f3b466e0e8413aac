/* The threads of the library that a binding leads to. */
#include "interpose/resolve/binding.h"
#include "interpose/resolve/search.h"

/* MKL opens Intel's OpenMP runtime itself, so that is not among its dependencies. */
static void *search_with_runtime(const struct binding *binding, const char *name)
{
    void *found = search_beside(binding->real, name);
    if (found || !search_beside(binding->real, "mkl_get_max_threads"))
        return found;
    return search_beside(search_for_caller("__kmpc_fork_call", (uintptr_t)binding->real).found.address, name);
}

struct blas_threads binding_threads(const void *binding)
{
#define FIND(name) binding_remember(binding, name, search_with_runtime)
    struct blas_threads own = {FIND("gotoblas_pthread"), .count = FIND("blas_cpu_number")};
    if (own.run && own.count)
        return own;
    struct blas_threads team = {.start_team = FIND("GOMP_parallel_start"),
                                FIND("GOMP_parallel_end"),
                                FIND("omp_get_max_threads"),
                                FIND("omp_in_parallel")};
    return team.start_team && team.end_team && team.team_size && team.in_team ? team
                                                                              : (struct blas_threads){0};
}
