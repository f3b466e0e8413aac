/* The level-3 symbols and their size tests. */
#include "interpose/blas/level3.h"

#include "dispatch/route/gpus.h"
#include "interpose/blas/gemmt.h"
#include "interpose/entry/entry.h"

#define INLINE static inline __attribute__((always_inline))

/* A negative dimension may count as either: invalid calls reach the real routine both ways. */
INLINE bool is_small(uint64_t m, uint64_t n, uint64_t k)
{
    uint64_t volume;
    return !__builtin_mul_overflow(m, n, &volume) && !__builtin_mul_overflow(volume, k, &volume) &&
           volume < atomic_load_explicit(&small_call_limit, memory_order_relaxed);
}

/* `first` is the position of the first dimension in the Fortran argument list. */
INLINE bool handle_if_large(const struct binding *binding, struct arguments *arguments, enum family family,
                            int first, bool cblas)
{
    uint64_t m = argument_integer(arguments, cblas + first, cblas, binding->width);
    uint64_t n = argument_integer(arguments, cblas + first + 1, cblas, binding->width);
    uint64_t k = m;
    if (family == FAMILY_GEMM)
        k = argument_integer(arguments, cblas + first + 2, cblas, binding->width);
    else if (!family_has_triangular_output(family) &&
             (cblas ? (int)argument_word(arguments, 1) != CBLAS_LEFT : argument_letter(arguments, 0) != 'L'))
        k = n;
    return (!is_small(m, n, k) && level3_handle(binding, arguments)) ||
           (family == FAMILY_GEMMT && gemmt_stand_in(binding, arguments));
}

#define SIZE_TESTS(shape, family, first) \
    static bool shape##_fortran(const struct binding *binding, struct arguments *arguments) \
    { \
        return handle_if_large(binding, arguments, family, first, false); \
    } \
    static bool shape##_cblas(const struct binding *binding, struct arguments *arguments) \
    { \
        return handle_if_large(binding, arguments, family, first, true); \
    }

SIZE_TESTS(general, FAMILY_GEMM, 2)
SIZE_TESTS(symmetric, FAMILY_SYMM, 2)
SIZE_TESTS(rank_k, FAMILY_SYRK, 2)
SIZE_TESTS(triangular, FAMILY_TRMM, 4)
SIZE_TESTS(half_general, FAMILY_GEMMT, 3)

#define ROUTINE(name, family, element, shape) \
    static const struct level3_routine routine_##name = {family, element}; \
    FORTRAN_SPELLINGS(EXPORT_HANDLED, name, shape##_fortran, &routine_##name) \
    CBLAS_SPELLINGS(EXPORT_HANDLED, name, shape##_cblas, &routine_##name)

#define COMPLEX_ROUTINES(name, family, shape) \
    ROUTINE(c##name, family, ELEMENT_C, shape) \
    ROUTINE(z##name, family, ELEMENT_Z, shape)

#define ALL_ROUTINES(name, family, shape) \
    ROUTINE(s##name, family, ELEMENT_S, shape) \
    ROUTINE(d##name, family, ELEMENT_D, shape) \
    COMPLEX_ROUTINES(name, family, shape)

ALL_ROUTINES(gemm, FAMILY_GEMM, general)
ALL_ROUTINES(symm, FAMILY_SYMM, symmetric)
COMPLEX_ROUTINES(hemm, FAMILY_HEMM, symmetric)
ALL_ROUTINES(syrk, FAMILY_SYRK, rank_k)
COMPLEX_ROUTINES(herk, FAMILY_HERK, rank_k)
ALL_ROUTINES(syr2k, FAMILY_SYR2K, rank_k)
COMPLEX_ROUTINES(her2k, FAMILY_HER2K, rank_k)
ALL_ROUTINES(trmm, FAMILY_TRMM, triangular)
ALL_ROUTINES(trsm, FAMILY_TRSM, triangular)
ALL_ROUTINES(gemmt, FAMILY_GEMMT, half_general)
ALL_ROUTINES(gemmtr, FAMILY_GEMMTR, half_general)
