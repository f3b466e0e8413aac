/* The names under which libraries export one routine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* X(spelling, prefix, suffix, ...): the symbol is the prefix, the routine and the suffix pasted together. */
#define FORTRAN_SPELLINGS(X, ...) \
    X(SPELLING_FORTRAN, , _, __VA_ARGS__) \
    X(SPELLING_FORTRAN_64, , _64_, __VA_ARGS__) \
    X(SPELLING_WHEEL_FORTRAN, scipy_, _, __VA_ARGS__) \
    X(SPELLING_WHEEL_FORTRAN_64, scipy_, _64_, __VA_ARGS__)

#define CBLAS_SPELLINGS(X, ...) \
    X(SPELLING_CBLAS, cblas_, , __VA_ARGS__) \
    X(SPELLING_CBLAS_64, cblas_, 64_, __VA_ARGS__) \
    X(SPELLING_WHEEL_CBLAS, scipy_cblas_, , __VA_ARGS__) \
    X(SPELLING_WHEEL_CBLAS_64, scipy_cblas_, 64_, __VA_ARGS__)

/* A spelling's value is the sum of its traits. */
enum spelling {
    SPELLING_FORTRAN = 0,
    SPELLING_FORTRAN_64 = 1,
    SPELLING_WHEEL_FORTRAN = 2,
    SPELLING_WHEEL_FORTRAN_64 = 3,
    SPELLING_CBLAS = 4,
    SPELLING_CBLAS_64 = 5,
    SPELLING_WHEEL_CBLAS = 6,
    SPELLING_WHEEL_CBLAS_64 = 7,
    SPELLING_BARE = 8, /* a vendor's own C routine, which has one name */
};

static inline bool spelling_is_cblas(enum spelling spelling)
{
    return spelling & SPELLING_CBLAS;
}

/* Whether the name promises 64-bit integers. The other names promise nothing. */
static inline bool spelling_is_64(enum spelling spelling)
{
    return spelling & SPELLING_FORTRAN_64;
}

/* The same interface without a vendor's prefix or a width's suffix. */
static inline enum spelling spelling_plain(enum spelling spelling)
{
    return spelling & (SPELLING_CBLAS | SPELLING_BARE);
}

/* The Fortran spelling that a library with this one would use. */
static inline enum spelling spelling_fortran(enum spelling spelling)
{
    return spelling & ~(SPELLING_CBLAS | SPELLING_BARE);
}

struct symbol_name {
    char text[64];
};

/* The symbol for a plain routine name such as "dgemm". */
struct symbol_name spell(enum spelling spelling, const char *routine);
