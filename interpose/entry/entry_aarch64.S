/* The entry code for AArch64. A stub arrives with its struct symbol in x9; x9 to x17 are ours. */
#include "interpose/entry/layout.h"

/* Leaves the caller's binding in x10. The later loads depend on the first, which orders them. */
.macro find_binding
    add w10, w30, w9
    mov w11, #(RECENT_MULTIPLIER & 0xffff)
    movk w11, #(RECENT_MULTIPLIER >> 16), lsl #16
    mul w10, w10, w11
    lsr w10, w10, #(32 - RECENT_BITS)
    adrp x11, recent_bindings
    add x11, x11, :lo12:recent_bindings
    ldr x10, [x11, x10, lsl #3]
    cbz x10, 8f
    ldr x11, [x10, #BINDING_SYMBOL]
    ldr x12, [x10, #BINDING_BEGIN]
    ldr x13, [x10, #BINDING_SIZE]
    sub x12, x30, x12
    cmp x11, x9
    ccmp x12, x13, #2, eq
    b.hs 8f
9:
.endm

.macro words operation, at
    \operation x0, x1, [sp, #\at]
    \operation x2, x3, [sp, #\at + 16]
    \operation x4, x5, [sp, #\at + 32]
    \operation x6, x7, [sp, #\at + 48]
.endm

.macro vectors operation, at
    \operation q0, q1, [sp, #\at]
    \operation q2, q3, [sp, #\at + 32]
    \operation q4, q5, [sp, #\at + 64]
    \operation q6, q7, [sp, #\at + 96]
.endm

.macro push_frame size
    stp x29, x30, [sp, #-\size]!
    .cfi_adjust_cfa_offset \size
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
.endm

.macro pop_frame size
    ldp x29, x30, [sp], #\size
    .cfi_adjust_cfa_offset -\size
    .cfi_restore x29
    .cfi_restore x30
.endm

/* The out-of-line half of find_binding: calls binding_resolve, keeping every argument register and the
 * floating-point flags. */
.macro binding_missed
8:  push_frame 224
    words stp, 16
    vectors stp, 80
    mrs x10, fpsr
    stp x8, x10, [sp, #208]
    mov x0, x9
    mov x1, x30
    bl binding_resolve
    mov x10, x0
    ldp x8, x11, [sp, #208]
    msr fpsr, x11
    vectors ldp, 80
    words ldp, 16
    pop_frame 224
    b 9b
.endm

.macro function name
    .globl \name
    .hidden \name
    .type \name, %function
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
    ldr x16, [x10, #BINDING_REAL]
    br x16
    binding_missed
end_function entry_forward

.macro floats operation
    \operation d4, d5, [sp, #32]
    \operation d6, d7, [sp, #48]
    \operation d0, d1, [sp, #80]
    \operation d2, d3, [sp, #96]
.endm

/* The frame: x29 and x30, the binding and x8 at 16, d4 to d7, then struct arguments from 72 to its end. */
function entry_handle
    find_binding
    push_frame 176
    stp x10, x8, [sp, #16]
    floats stp
    words stp, 112
    mov x0, x10
    add x1, sp, #72
    ldr x16, [x10, #BINDING_HANDLER]
    blr x16
    tst w0, #0xff
    ldp x10, x8, [sp, #16]
    ldr x11, [sp, #72]
    floats ldp
    words ldp, 112
    pop_frame 176
    b.ne 1f
    ldr x16, [x10, #BINDING_REAL]
    br x16
1:  mov x0, x11
    ret
    binding_missed
end_function entry_handle

    .section .note.GNU-stack, "", %progbits
