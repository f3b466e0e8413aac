/* The way from ?copy to devmem/host. */
#pragma once

#include "devmem/host/strided_copy.h"
#include "interpose/entry/entry.h"

/* A call_handler, given the routine's element. */
bool handle_strided_copy(const struct binding *binding, const struct arguments *arguments,
                         enum element element);

/* For a stub: shows the call to its handler if tuning has begun and the copy is long. The low half of the
 * length lies in the same place in either width. */
// clang-format off
#define TEXT_OF(value) #value
#define STUB_JUMP_IF_LONG_COPY(interface) \
    STUB_JUMP_IF_AT_LEAST("strided_copies_tuned", LENGTH_##interface, SHORTEST_SPREAD_COPY)
#if defined(__x86_64__)
#define LENGTH_FORTRAN "(%rdi)"
#define LENGTH_CBLAS "%edi"
#define STUB_JUMP_IF_AT_LEAST(flag, length, least) \
    "cmpb $0, " flag "(%rip)\n je 2f\n cmpl $" TEXT_OF(least) ", " length "\n jge entry_handle\n2:\n"
#else
#define LENGTH_FORTRAN "ldr w10, [x0]"
#define LENGTH_CBLAS "mov w10, w0"
#define STUB_JUMP_IF_AT_LEAST(flag, length, least) \
    "adrp x10, " flag "\n ldrb w10, [x10, :lo12:" flag "]\n cbz w10, 2f\n" length "\n" \
    "cmp w10, " TEXT_OF(least) "\n b.lt 2f\n b entry_handle\n2:\n"
#endif
// clang-format on
