/* A short stand-in for some bytes, by which ranks compare them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define EMPTY_DIGEST UINT64_C(0xcbf29ce484222325)

/* FNV-1a. */
static inline uint64_t digest_add(uint64_t digest, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        digest = (digest ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return digest;
}

/* Once every rank's has been joined by bitwise or, it shows whether they were all the same. */
struct comparison {
    uint64_t ones, zeros;
};

static inline struct comparison comparison_of(uint64_t digest)
{
    return (struct comparison){digest, ~digest};
}

static inline int comparison_differs(struct comparison joined)
{
    return (joined.ones & joined.zeros) != 0;
}
