/* The entry code for x86-64. A stub arrives with its struct symbol in r11; only r10 and r11 are ours. */
#include "interpose/entry/layout.h"

#include <cet.h>

/* Leaves the caller's binding in r10. */
.macro find_binding
    mov %rax, -8(%rsp)
    mov (%rsp), %eax
    add %r11d, %eax
    imul $RECENT_MULTIPLIER, %eax, %eax
    shr $(32 - RECENT_BITS), %eax
    lea recent_bindings(%rip), %r10
    mov (%r10, %rax, 8), %r10
    test %r10, %r10
    jz 8f
    mov (%rsp), %rax
    sub BINDING_BEGIN(%r10), %rax
    cmp BINDING_SIZE(%r10), %rax
    jae 8f
    cmp BINDING_SYMBOL(%r10), %r11
    jne 8f
    mov -8(%rsp), %rax
9:
.endm

/* The out-of-line half of find_binding. */
.macro binding_missed
8:  mov -8(%rsp), %rax
    call resolve
    jmp 9b
.endm

.macro save_words at
    mov %rdi, \at(%rsp)
    mov %rsi, \at + 8(%rsp)
    mov %rdx, \at + 16(%rsp)
    mov %rcx, \at + 24(%rsp)
    mov %r8, \at + 32(%rsp)
    mov %r9, \at + 40(%rsp)
.endm

.macro restore_words at
    mov \at(%rsp), %rdi
    mov \at + 8(%rsp), %rsi
    mov \at + 16(%rsp), %rdx
    mov \at + 24(%rsp), %rcx
    mov \at + 32(%rsp), %r8
    mov \at + 40(%rsp), %r9
.endm

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text

function entry_forward
    find_binding
    jmp *BINDING_REAL(%r10)
    binding_missed
end_function entry_forward

/* The frame: xmm4 to xmm7, padding, the binding at 40, then struct arguments from 48 to its end. */
function entry_handle
    find_binding
    sub $136, %rsp
    .cfi_adjust_cfa_offset 136
    mov %r10, 40(%rsp)
    mov %rax, 48(%rsp)
    .irp i, 0, 1, 2, 3
    movq %xmm\i, 56 + 8 * \i(%rsp)
    .endr
    .irp i, 4, 5, 6, 7
    movq %xmm\i, 8 * (\i - 4)(%rsp)
    .endr
    save_words 88
    mov %r10, %rdi
    lea 48(%rsp), %rsi
    call *BINDING_HANDLER(%r10)
    test %al, %al
    mov 40(%rsp), %r10
    mov 48(%rsp), %rax
    .irp i, 0, 1, 2, 3
    movq 56 + 8 * \i(%rsp), %xmm\i
    .endr
    .irp i, 4, 5, 6, 7
    movq 8 * (\i - 4)(%rsp), %xmm\i
    .endr
    restore_words 88
    lea 136(%rsp), %rsp
    .cfi_adjust_cfa_offset -136
    jnz 1f
    jmp *BINDING_REAL(%r10)
1:  ret
    binding_missed
end_function entry_handle

/* Calls binding_resolve, keeping every argument register and the floating-point flags. */
function resolve
    sub $192, %rsp
    .cfi_adjust_cfa_offset 192
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\i, 16 * \i(%rsp)
    .endr
    save_words 128
    mov %rax, 176(%rsp)
    stmxcsr 184(%rsp)
    mov %r11, %rdi
    mov 200(%rsp), %rsi
    call binding_resolve
    mov %rax, %r10
    ldmxcsr 184(%rsp)
    mov 176(%rsp), %rax
    restore_words 128
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16 * \i(%rsp), %xmm\i
    .endr
    add $192, %rsp
    .cfi_adjust_cfa_offset -192
    ret
end_function resolve

    .section .note.GNU-stack, "", @progbits
