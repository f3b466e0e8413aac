/* The program's errno and floating-point environment, which our own work must leave as they were. */
#pragma once

#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <stdbool.h>
#include <stdint.h>

struct caller_state {
    int error_number;
    uint64_t control, status;
};

/* Saves the state, and turns floating-point traps off for our own arithmetic. */
static inline struct caller_state caller_state_save(void)
{
    struct caller_state state = {.error_number = errno};
#if defined(__x86_64__)
    uint32_t saved = 0;
    const uint32_t quiet = 0x1f80;
    __asm__ volatile("stmxcsr %0; ldmxcsr %1" : "=m"(saved) : "m"(quiet) : "memory");
    state.control = saved;
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr; msr fpcr, xzr"
                     : "=r"(state.control), "=r"(state.status)::"memory");
#endif
    return state;
}

static inline void caller_state_restore(const struct caller_state *state)
{
#if defined(__x86_64__)
    uint32_t saved = (uint32_t)state->control;
    __asm__ volatile("ldmxcsr %0" ::"m"(saved) : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0; msr fpsr, %1" ::"r"(state->control), "r"(state->status) : "memory");
#endif
    errno = state->error_number;
}

/* Interval arithmetic depends on directed rounding, which a GPU's BLAS does not offer. */
static inline bool caller_rounds_to_nearest(const struct caller_state *state)
{
#if defined(__x86_64__)
    return (state->control & 3U << 13) == 0;
#else
    return (state->control & 3U << 22) == 0;
#endif
}

/* The same modes, with no trap enabled and no flag raised. */
static inline struct caller_state caller_state_without_traps(struct caller_state state)
{
#if defined(__x86_64__)
    state.control = (state.control | 0x1f80) & ~UINT64_C(0x3f);
#else
    state.control &= ~UINT64_C(0x9f00);
    state.status = 0;
#endif
    return state;
}

/* As FE_ bits. */
static inline unsigned caller_state_flags(const struct caller_state *state)
{
#if defined(__x86_64__)
    return state->control & FE_ALL_EXCEPT;
#else
    return state->status & FE_ALL_EXCEPT;
#endif
}

/* Raises them by arithmetic, so that enabled traps fire. feraiseexcept would need libm. */
static inline void raise_exceptions(unsigned flags)
{
    volatile double zero = 0, huge = DBL_MAX, tiny = DBL_MIN, result = 0;
    if (flags & FE_INVALID)
        result = zero / zero;
    if (flags & FE_DIVBYZERO)
        result = huge / zero;
    if (flags & FE_OVERFLOW)
        result = huge * huge;
    if (flags & FE_UNDERFLOW)
        result = tiny * tiny;
    (void)result;
}
