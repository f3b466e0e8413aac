/* Exporting a routine. Each symbol is a stub of a few instructions that names its struct symbol and jumps
 * to the entry code, which finds the caller's binding and then either jumps to the real routine or asks
 * a handler first. A handler begins with its size test and keeps the rest in a noinline function:
 *
 *     static bool getrf(const struct binding *binding, struct arguments *arguments);
 *     FORTRAN_SPELLINGS(EXPORT_HANDLED, dgetrf, getrf, &description)
 */
#pragma once

#include "devmem/process/threads.h"
#include "dispatch/route/route.h"
#include "interpose/entry/arguments.h"

/* After its size test, a handler declines every call for which this is false. */
static inline bool call_is_from_program(void)
{
    return !inside_real_routine && !on_library_thread;
}

// clang-format off
#if defined(__x86_64__)
#define STUB_START(symbol) "endbr64\n lea " symbol "(%rip), %r11\n"
#define STUB_JUMP(target) "jmp " target "\n"
#define STUB_JUMP_IF(flag, target) "cmpb $0, " flag "(%rip)\n jne " target "\n"
#elif defined(__aarch64__)
#define STUB_START(symbol) "hint 34\n adrp x9, " symbol "\n add x9, x9, :lo12:" symbol "\n"
#define STUB_JUMP(target) "b " target "\n"
#define STUB_JUMP_IF(flag, target) \
    "adrp x10, " flag "\n ldrb w10, [x10, :lo12:" flag "]\n cbz w10, 1f\n b " target "\n1:\n"
#else
#error "ULMS has entry code for x86-64 and AArch64 only"
#endif

#define EXPORT_STUB(name, spelling, routine, handler, data, jumps) \
    __attribute__((used)) struct symbol symbol_##name = {#routine, spelling, handler, data, NULL}; \
    __asm__(".pushsection .text\n .globl " #name "\n .type " #name ", %function\n .p2align 4\n" \
            #name ":\n .cfi_startproc\n" STUB_START("symbol_" #name) jumps \
            ".cfi_endproc\n .size " #name ", . - " #name "\n .popsection");

/* Every call goes to the real routine. */
#define EXPORT_FORWARDED(spelling, prefix, suffix, routine) \
    EXPORT_STUB(prefix##routine##suffix, spelling, routine, NULL, NULL, STUB_JUMP("entry_forward"))

/* Every call is shown to `handler`, which finds `data` in binding->symbol. */
#define EXPORT_HANDLED(spelling, prefix, suffix, routine, handler, data) \
    EXPORT_STUB(prefix##routine##suffix, spelling, routine, handler, data, STUB_JUMP("entry_handle"))

/* Forwarded while the global bool `flag` is false, and handled once it is true. */
#define EXPORT_HANDLED_IF(spelling, prefix, suffix, routine, handler, data, flag) \
    EXPORT_STUB(prefix##routine##suffix, spelling, routine, handler, data, \
                STUB_JUMP_IF(#flag, "entry_handle") STUB_JUMP("entry_forward"))
// clang-format on
