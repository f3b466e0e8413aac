/* Tells the settings which routines can be offloaded. Part of the library and of the `ulms` command. */
#include "dispatch/distributed/signature.h"
#include "dispatch/lapack/job/problem.h"
#include "dispatch/settings/skip.h"
#include "dispatch/vector/vector.h"

#include <fnmatch.h>

#define IN_EACH_PRECISION(before, after) \
    { \
        before "s" after, before "d" after, before "c" after, before "z" after \
    }

static bool matches(const char *pattern, const char *name)
{
    return name && fnmatch(pattern, name, 0) == 0;
}

static bool matches_in_precision(const char *pattern, enum element element)
{
    static const char *const others[][ELEMENT_COUNT] = {IN_EACH_PRECISION("", "gemm_batch"),
                                                        IN_EACH_PRECISION("", "gemm_batch_strided"),
                                                        IN_EACH_PRECISION("mkl_sparse_", "_mm")};
    bool found = false;
    for (enum family family = 0; family < FAMILY_ADD; family++)
        found |= matches(pattern, routine_name(family, element));
    for (enum routine routine = 0; routine < ROUTINE_COUNT; routine++)
        found |= matches(pattern, lapack_name(routine, element));
    for (enum distributed_routine routine = 0; routine < DISTRIBUTED_COUNT; routine++)
        found |= matches(pattern, distributed_signature(routine, element)->name);
    for (struct vector_call call = {.element = element}; call.operation < VECTOR_OPERATION_COUNT;
         call.operation++)
        found |= matches(pattern, vector_name(&call));
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        found |= matches(pattern, others[i][element]);
    return found;
}

static bool matches_a_routine(const char *pattern)
{
    for (enum element element = 0; element < ELEMENT_COUNT; element++)
        if (matches_in_precision(pattern, element))
            return true;
    return false;
}

__attribute__((constructor(101))) static void make_routines_known(void)
{
    skip_matches_a_routine = matches_a_routine;
}
