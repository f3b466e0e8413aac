/* A call's arguments, read where the calling convention put them. Handlers need no signatures, and what
 * they do not read (hidden string lengths, for one) stays untouched. */
#pragma once

#include "devmem/types/call.h"
#include "interpose/entry/symbol.h"

#include <string.h>

#ifdef __x86_64__
enum { WORD_REGISTERS = 6, WORDS_SKIPPED = 1 /* the return address */ };
#else
enum { WORD_REGISTERS = 8, WORDS_SKIPPED = 0 };
#endif

enum { FLOAT_REGISTERS = 4, MAX_WORDS = 26 };

/* Pointers, integers and enumerations are words; floats and doubles passed by value are counted apart.
 * Both count from 0. The saved registers lie just below the caller's stack arguments. */
struct arguments {
    uint64_t result; /* returned as the integer or pointer result if the handler does the call */
    double floats[FLOAT_REGISTERS];
    uintptr_t words[];
};

static inline uintptr_t argument_word(const struct arguments *arguments, int index)
{
    return arguments->words[index < WORD_REGISTERS ? index : index + WORDS_SKIPPED];
}

static inline void *argument_pointer(const struct arguments *arguments, int index)
{
    return (void *)argument_word(arguments, index); // NOLINT(performance-no-int-to-ptr)
}

static inline int64_t integer_at(const void *integer, enum width width)
{
    return width == WIDTH_64 ? *(const int64_t *)integer : *(const int32_t *)integer;
}

/* A BLAS integer: by reference in Fortran, by value in CBLAS. */
static inline int64_t argument_integer(const struct arguments *arguments, int index, bool cblas,
                                       enum width width)
{
    if (!cblas)
        return integer_at(argument_pointer(arguments, index), width);
    uintptr_t word = argument_word(arguments, index);
    return width == WIDTH_64 ? (int64_t)word : (int32_t)word;
}

/* A Fortran option, in upper case. */
static inline char argument_letter(const struct arguments *arguments, int index)
{
    return in_upper_case(*(const char *)argument_pointer(arguments, index));
}

/* A float fills the low half of its register. */
static inline double register_of_float(float value)
{
    double bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

/* A handler that does the call returns a double, or register_of_float, by storing it in floats[0]. */

/* The arguments of a call that we make. */
struct outgoing {
    double floats[FLOAT_REGISTERS];
    uintptr_t words[MAX_WORDS];
};

/* The first `count` words and the floats. Every later word is 1, which serves as the hidden length of
 * each Fortran option. */
struct outgoing outgoing_copy(const struct arguments *arguments, int count);

/* Calls a routine that returns nothing. Surplus arguments are harmless in both calling conventions. */
void outgoing_call(void *routine, const struct outgoing *outgoing);
