/* What the assembly entry code and the C code must agree on. binding.c checks the offsets. */
#pragma once

#define BINDING_SYMBOL 0
#define BINDING_BEGIN 8
#define BINDING_SIZE 16
#define BINDING_REAL 24
#define BINDING_HANDLER 32

/* A call site's slot in recent_bindings: the top bits of (return address + symbol) * multiplier, in 32 bits.
 */
#define RECENT_BITS 12
#define RECENT_MULTIPLIER 0x61c88647
