/* Runs each case in a child of its own, because a process has one engine and reads its settings once.
 * It does without cmocka so that the same cases run on GPU hosts that lack it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define REQUIRE(condition) ((condition) ? (void)0 : case_fail(__FILE__, __LINE__, #condition))
#define REQUIRE_THAT(left, relation, right) \
    do { \
        double left_value = (double)(left), right_value = (double)(right); \
        if (!(left_value relation right_value)) \
            comparison_fail(__FILE__, __LINE__, #left " " #relation " " #right, left_value, right_value); \
    } while (0)
/* The sanitizers' allocators can deadlock in the child of a fork made while other threads run. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#else
#define SANITIZED false
#endif

#define LENGTH(array) (sizeof(array) / sizeof *(array))

_Noreturn void case_fail(const char *file, int line, const char *condition);
_Noreturn void comparison_fail(const char *file, int line, const char *condition, double left, double right);

struct test_case {
    const char *name;
    void (*body)(int variant);
    int variants;     /* on simulated devices */
    int gpu_variants; /* on real ones */
};

#define CASE(body, variants, gpu_variants) \
    { \
#body, body, variants, gpu_variants \
    }

/* ULMSTEST_DEVICES, such as "0,0", when the cases are to use real GPUs; else NULL. */
const char *real_devices(void);

/* ULMSTEST_DIVISOR, which thins out a slow run; else 1. */
int divisor(void);

/* A count over the divisor and times ULMSTEST_FACTOR, rounded up. */
int repetitions(int usual);

/* A child that hangs is ended by an alarm. */
pid_t child_start(void (*body)(int variant), int variant);
bool child_passed(pid_t child);

/* The whole of main. The arguments may name one case, and one variant of it. */
int run_cases(int argc, char **argv, const struct test_case *cases, size_t count);
