/* For a stub: shows a call to its handler if a dimension is long enough for its matrix to be kept on the GPU.
 * The dimension is an argument itself, or is at the address in one. Its low half lies in the same place in
 * either width. */
#pragma once

#include "dispatch/route/reuse.h"

_Static_assert(1024 * 1024 * 16 <= SMALLEST_KEPT_BYTES, "a matrix with shorter sides is never kept");

// clang-format off
#if defined(__x86_64__)
#define IF_LONG(length) "cmpl $1024, " length "\n jge entry_handle\n"
#define IF_EITHER_LONG(m, n) \
    "mov " m ", %r10d\n or " n ", %r10d\n cmp small_gemv_side(%rip), %r10d\n jae entry_handle\n"
#define FORTRAN_GEMV_TEST IF_EITHER_LONG("(%rsi)", "(%rdx)")
#define CBLAS_GEMV_TEST IF_EITHER_LONG("%edx", "%ecx")
#define FORTRAN_SYMV_TEST IF_LONG("(%rsi)")
#define CBLAS_SYMV_TEST IF_LONG("%edx")
#define FORTRAN_TRIANGULAR_TEST IF_LONG("(%rcx)")
#define CBLAS_TRIANGULAR_TEST IF_LONG("%r8d")
#else
#define IF_LONG(load) load "\n cmp w10, 1024\n b.lt 2f\n b entry_handle\n2:\n"
#define IF_EITHER_LONG(load) \
    load "\n adrp x11, small_gemv_side\n ldr w11, [x11, :lo12:small_gemv_side]\n" \
    "cmp w10, w11\n b.lo 2f\n b entry_handle\n2:\n"
#define FORTRAN_GEMV_TEST IF_EITHER_LONG("ldr w10, [x1]\n ldr w11, [x2]\n orr w10, w10, w11")
#define CBLAS_GEMV_TEST IF_EITHER_LONG("orr w10, w2, w3")
#define FORTRAN_SYMV_TEST IF_LONG("ldr w10, [x1]")
#define CBLAS_SYMV_TEST IF_LONG("mov w10, w2")
#define FORTRAN_TRIANGULAR_TEST IF_LONG("ldr w10, [x3]")
#define CBLAS_TRIANGULAR_TEST IF_LONG("mov w10, w4")
#endif
// clang-format on
