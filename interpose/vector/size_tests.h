/* For a stub: shows a call to its handler if a dimension is long enough for its matrix to be kept on the GPU.
 * The dimension is an argument itself, or is at the address in one. Its low half lies in the same place in
 * either width. */
#pragma once

#include "dispatch/route/reuse.h"

_Static_assert(1024 * 1024 * 16 <= SMALLEST_KEPT_BYTES, "a matrix with shorter sides is never kept");

// clang-format off
#if defined(__x86_64__)
#define WORD_1 ("%rsi", "%esi")
#define WORD_2 ("%rdx", "%edx")
#define WORD_3 ("%rcx", "%ecx")
#define WORD_4 ("%r8", "%r8d")
#define TEST_VALUE(whole, low) "cmpl $1024, " low "\n jge entry_handle\n"
#define TEST_REFERENCE(whole, low) TEST_VALUE(, "(" whole ")")
#else
#define WORD_1 ("x1", "w1")
#define WORD_2 ("x2", "w2")
#define WORD_3 ("x3", "w3")
#define WORD_4 ("x4", "w4")
#define TEST_VALUE(whole, low) "cmp " low ", 1024\n b.lt 2f\n b entry_handle\n2:\n"
#define TEST_REFERENCE(whole, low) "ldr w10, [" whole "]\n" TEST_VALUE(, "w10")
#endif
#define IF_LONG(word) TEST_VALUE word
#define IF_LONG_AT(word) TEST_REFERENCE word
// clang-format on
