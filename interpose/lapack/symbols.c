/* The LAPACK symbols and their size test. */
#include "dispatch/route/gate.h"
#include "interpose/entry/entry.h"
#include "interpose/lapack/signature.h"

/* Like a level-3 call's m * n * k. A negative dimension may count as either: invalid calls reach the real
 * routine both ways. */
static bool size_test(const struct binding *binding, struct arguments *arguments)
{
    const struct signature *signature = ((const struct lapack_symbol *)binding->symbol->data)->signature;
    uint64_t n = argument_integer(arguments, signature->n - 1, false, binding->width), m = n, k = 0, volume;
    if (signature->m)
        m = argument_integer(arguments, signature->m - 1, false, binding->width);
    if (signature->b)
        k = argument_integer(arguments, signature->k - 1, false, binding->width);
    bool small = !__builtin_mul_overflow(m, n, &volume) &&
                 !__builtin_mul_overflow(volume, (m < n ? m : n) + k, &volume) &&
                 volume < atomic_load_explicit(&small_call_limit, memory_order_relaxed);
    return !small && lapack_handle(binding, arguments);
}

#define ROUTINE(name, signature, element) \
    static const struct lapack_symbol routine_##name = {&signature, element}; \
    FORTRAN_SPELLINGS(EXPORT_HANDLED, name, size_test, &routine_##name)

#define ROUTINES(real, complex, ...) \
    static const struct signature signature_##real = {__VA_ARGS__}; \
    ROUTINE(s##real, signature_##real, ELEMENT_S) \
    ROUTINE(d##real, signature_##real, ELEMENT_D) \
    ROUTINE(c##complex, signature_##real, ELEMENT_C) \
    ROUTINE(z##complex, signature_##real, ELEMENT_Z)

ROUTINES(getrf, getrf, LAPACK_GETRF, .m = 1, .n = 2, .a = 3, .vector = 5, .info = 6)
ROUTINES(getrs, getrs, LAPACK_GETRS, .trans = 1, .n = 2, .k = 3, .a = 4, .vector = 6, .b = 7, .info = 9)
ROUTINES(gesv, gesv, LAPACK_GESV, .n = 1, .k = 2, .a = 3, .vector = 5, .b = 6, .info = 8)
ROUTINES(potrf, potrf, LAPACK_POTRF, .uplo = 1, .n = 2, .a = 3, .info = 5)
ROUTINES(potrs, potrs, LAPACK_POTRS, .uplo = 1, .n = 2, .k = 3, .a = 4, .b = 6, .info = 8)
ROUTINES(posv, posv, LAPACK_POSV, .uplo = 1, .n = 2, .k = 3, .a = 4, .b = 6, .info = 8)
ROUTINES(potri, potri, LAPACK_POTRI, .uplo = 1, .n = 2, .a = 3, .info = 5)
ROUTINES(trtrs, trtrs, LAPACK_TRTRS, .uplo = 1, .trans = 2, .diag = 3, .n = 4, .k = 5, .a = 6, .b = 8,
         .info = 10)
ROUTINES(geqrf, geqrf, LAPACK_GEQRF, .m = 1, .n = 2, .a = 3, .vector = 5, .work = 6, .info = 8)
ROUTINES(orgqr, ungqr, LAPACK_ORGQR, .m = 1, .n = 2, .k = 3, .a = 4, .vector = 6, .work = 7, .info = 9)
ROUTINES(syev, heev, LAPACK_SYEV, .job = 1, .uplo = 2, .n = 3, .a = 4, .left = 4, .vector = 6, .work = 7,
         .info = 9, .complex_extra = 1)
ROUTINES(syevd, heevd, LAPACK_SYEVD, .job = 1, .uplo = 2, .n = 3, .a = 4, .left = 4, .vector = 6, .work = 7,
         .info = 11, .complex_extra = 2)
ROUTINES(syevr, heevr, LAPACK_SYEVR, .job = 1, .uplo = 3, .n = 4, .a = 5, .vector = 13, .left = 14,
         .work = 17, .info = 21, .complex_extra = 2)
ROUTINES(gesvd, gesvd, LAPACK_GESVD, .job = 1, .right_job = 2, .m = 3, .n = 4, .a = 5, .vector = 7, .left = 8,
         .right = 10, .work = 12, .info = 14, .complex_extra = 1)
ROUTINES(gesdd, gesdd, LAPACK_GESDD, .job = 1, .right_job = 1, .m = 2, .n = 3, .a = 4, .vector = 6, .left = 7,
         .right = 9, .work = 11, .info = 14, .complex_extra = 1)
