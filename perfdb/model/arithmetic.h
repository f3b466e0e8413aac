/* The little mathematics that the model needs, since the library does not link libm. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline double lesser(double a, double b)
{
    return a < b ? a : b;
}

static inline double greater(double a, double b)
{
    return a > b ? a : b;
}

/* For positive, finite values; good to about 1e-7. */
static inline double binary_log(double value)
{
    const uint64_t fraction_bits = (UINT64_C(1) << 52) - 1, one = UINT64_C(1023) << 52;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)(bits >> 52) - 1023;
    bits = (bits & fraction_bits) | one;
    memcpy(&value, &bits, sizeof value);
    /* ln x = 2 atanh z, with x centred on the square root of 2. */
    double z = (value - 1.4142135623730951) / (value + 1.4142135623730951), square = z * z;
    double atanh_z = z * (1 + square * (1.0 / 3 + square * (1.0 / 5 + square * (1.0 / 7))));
    return exponent + 0.5 + 2.8853900817779268 * atanh_z;
}

/* 2 to the given power, kept within 2^-500 and 2^500; good to about 1e-6. */
static inline double binary_power(double exponent)
{
    exponent = lesser(greater(exponent, -500), 500);
    int biased = (int)(exponent + 1023.5);
    double x = (exponent - (biased - 1023)) * 0.6931471805599453;
    uint64_t bits = (uint64_t)biased << 52;
    double whole;
    memcpy(&whole, &bits, sizeof whole);
    return whole * (1 + x * (1 + x * (1.0 / 2 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120 + x / 720))))));
}
