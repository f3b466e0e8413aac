/* cmocka, with what it needs, and comparisons of doubles. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Within a fraction of what is expected. */
#define assert_near(actual, expected, fraction) check_near(actual, expected, fraction, __LINE__)

static inline void check_near(double actual, double expected, double fraction, int line)
{
    if (!(fabs(actual - expected) <= fraction * fabs(expected)))
        fail_msg("line %d: %g is not within %g%% of %g", line, actual, 100 * fraction, expected);
}
