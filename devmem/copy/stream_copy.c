#include "devmem/copy/stream_copy.h"

#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#endif

/* One core reads faster from four pages at once than from one: the hardware prefetcher follows each. */
enum { LINE = 64, STRANDS = 4, READ_AHEAD = 2048, WRITE_AHEAD = 512, SHORTEST_RUN = 4 * LINE };

struct strands {
    char *to[STRANDS]; /* aligned to a line */
    const char *from[STRANDS];
    size_t bytes, to_next_runs;
};

/* Adding one to an exponent field carries into the sign's place only for an infinity or a NaN. The copy
 * loops wait for memory, so they have time to gather these carries. */
struct exponents {
    uint64_t fields, ones;
};

static const struct exponents single_exponents = {0x7f8000007f800000, 0x0080000000800000},
                              double_exponents = {0x7ff0000000000000, 0x0010000000000000};

#if defined(__x86_64__)
/* Near the end of a run it looks into the next one. A store that has to fetch its line first would stall. */
__attribute__((target("prfchw"), always_inline)) static inline void
look_ahead(const struct strands *strands, int i, size_t at, enum stores stores)
{
    size_t ahead = at + READ_AHEAD;
    ahead += ahead < strands->bytes ? 0 : strands->to_next_runs - strands->bytes;
    _mm_prefetch(strands->from[i] + ahead, _MM_HINT_T1);
    if (stores == STORES_CACHED)
        __builtin_prefetch(strands->to[i] + at + WRITE_AHEAD, 1);
}

__attribute__((target("avx512f,prfchw"))) static uint64_t
copy_avx512(struct strands strands, enum stores stores, struct exponents exponents)
{
    __m512i fields = _mm512_set1_epi64((int64_t)exponents.fields),
            ones = _mm512_set1_epi64((int64_t)exponents.ones);
    __m512i carries = _mm512_setzero_si512();
    for (size_t at = 0; at < strands.bytes; at += LINE) {
#pragma GCC unroll 4
        for (int i = 0; i < STRANDS; i++) {
            look_ahead(&strands, i, at, stores);
            __m512i line = _mm512_loadu_si512(strands.from[i] + at);
            carries |= _mm512_add_epi64(line & fields, ones);
            if (stores == STORES_CACHED)
                _mm512_store_si512(strands.to[i] + at, line);
            else
                _mm512_stream_si512((void *)(strands.to[i] + at), line);
        }
    }
    return (uint64_t)_mm512_reduce_or_epi64(carries);
}

__attribute__((target("avx2,prfchw"))) static uint64_t copy_avx2(struct strands strands, enum stores stores,
                                                                 struct exponents exponents)
{
    __m256i fields = _mm256_set1_epi64x((int64_t)exponents.fields),
            ones = _mm256_set1_epi64x((int64_t)exponents.ones);
    __m256i carries = _mm256_setzero_si256();
    for (size_t at = 0; at < strands.bytes; at += LINE) {
#pragma GCC unroll 4
        for (int i = 0; i < STRANDS; i++) {
            look_ahead(&strands, i, at, stores);
            const __m256i_u *from = (const void *)(strands.from[i] + at);
            __m256i *to = (void *)(strands.to[i] + at);
            for (int half = 0; half < 2; half++) {
                __m256i words = _mm256_loadu_si256(from + half);
                carries |= _mm256_add_epi64(words & fields, ones);
                if (stores == STORES_CACHED)
                    _mm256_store_si256(to + half, words);
                else
                    _mm256_stream_si256(to + half, words);
            }
        }
    }
    return (uint64_t)(carries[0] | carries[1] | carries[2] | carries[3]);
}

static enum vector_width detect_vectors(void)
{
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE) || !__get_cpuid_count(7, 0, &a, &b, &c, &d))
        return VECTORS_PORTABLE;
    unsigned saved_by_kernel = 0;
    __asm__("xgetbv" : "=a"(saved_by_kernel), "=d"(d) : "c"(0));
    if ((b & bit_AVX512F) && (saved_by_kernel & 0xe6) == 0xe6)
        return VECTORS_AVX512;
    return (b & bit_AVX2) && (saved_by_kernel & 6) == 6 ? VECTORS_AVX2 : VECTORS_PORTABLE;
}

/* Intel's servers answer a device's reads from their one shared cache, which only they describe in this
 * leaf. It has to hold the slots that are in use. */
static bool detect_large_cache(void)
{
    const unsigned level_3_index = 3;
    const size_t enough = 64 << 20;
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (!__get_cpuid_count(4, level_3_index, &a, &b, &c, &d) || (a & 31) == 0)
        return false;
    size_t ways = (b >> 22) + 1, partitions = (b >> 12 & 1023) + 1, line = (b & 4095) + 1;
    return ways * partitions * line * ((size_t)c + 1) >= enough;
}
#else
static bool detect_large_cache(void)
{
    return false;
}

static enum vector_width detect_vectors(void)
{
    return VECTORS_PORTABLE;
}
#endif

enum vector_width widest_vectors(void)
{
    static _Atomic int detected = -1;
    if (detected < 0)
        detected = (int)detect_vectors();
    return (enum vector_width)detected;
}

enum stores stores_for_uploads(double bytes)
{
    /* Less would still lie in the cores' own caches, which the GPU reads more slowly than memory. */
    const double least_cached_bytes = 28 << 20;
    static _Atomic int detected = -1;
    if (detected < 0)
        detected = detect_large_cache();
    return detected && bytes > least_cached_bytes ? STORES_CACHED : STORES_STREAMING;
}

/* For the ends of runs, and for processors without the wide loops. */
static uint64_t copy_plainly(char *to, const char *from, size_t bytes, struct exponents exponents)
{
    typedef uint64_t pair __attribute__((vector_size(16)));
    pair carries = {0}, words;
#pragma GCC unroll 4
    for (; bytes >= sizeof words; to += sizeof words, from += sizeof words, bytes -= sizeof words) {
        memcpy(&words, from, sizeof words);
        memcpy(to, &words, sizeof words);
        carries |= (words & exponents.fields) + exponents.ones;
    }
    memcpy(to, from, bytes);
    for (size_t at = 0; at + sizeof(uint32_t) <= bytes; at += sizeof(uint32_t)) {
        uint32_t half = 0;
        memcpy(&half, from + at, sizeof half);
        carries[0] |= ((uint64_t)half << at % 8 * 8 & exponents.fields) + exponents.ones;
    }
    return carries[0] | carries[1];
}

struct method {
    enum vector_width vectors;
    enum stores stores;
    struct exponents exponents;
};

/* Four runs of `width` bytes. Lines that a run shares with its neighbours get ordinary stores. */
static uint64_t copy_four_runs(const struct copy *runs, const struct method *method)
{
    struct strands strands;
    size_t heads[STRANDS], longest_head = 0;
    for (int i = 0; i < STRANDS; i++) {
        char *to = (char *)runs->to + i * runs->to_pitch;
        heads[i] = -(uintptr_t)to % LINE;
        longest_head = heads[i] > longest_head ? heads[i] : longest_head;
        strands.to[i] = to + heads[i];
        strands.from[i] = (const char *)runs->from + i * runs->from_pitch + heads[i];
    }
    size_t body = (runs->width - longest_head) / LINE * LINE;
    uint64_t carries = 0;
#if defined(__x86_64__)
    strands.bytes = body;
    strands.to_next_runs = STRANDS * runs->from_pitch;
    carries = (method->vectors == VECTORS_AVX512 ? copy_avx512 : copy_avx2)(strands, method->stores,
                                                                            method->exponents);
#else
    body = 0;
#endif
    for (int i = 0; i < STRANDS; i++) {
        carries |=
            copy_plainly(strands.to[i] - heads[i], strands.from[i] - heads[i], heads[i], method->exponents);
        carries |= copy_plainly(strands.to[i] + body, strands.from[i] + body, runs->width - heads[i] - body,
                                method->exponents);
    }
    return carries;
}

static uint64_t copy_one_run(char *to, const char *from, size_t bytes, const struct method *method)
{
    size_t quarter = bytes / STRANDS / LINE * LINE;
    size_t streamed = 0;
    uint64_t carries = 0;
    if (method->vectors != VECTORS_PORTABLE && quarter >= SHORTEST_RUN) {
        carries = copy_four_runs(&(struct copy){to, from, quarter, quarter, quarter, STRANDS}, method);
        streamed = STRANDS * quarter;
    }
    return carries | copy_plainly(to + streamed, from + streamed, bytes - streamed, method->exponents);
}

bool stream_copy_numbers(const struct copy *copy, enum element element, enum vector_width vectors,
                         enum stores stores)
{
    enum element real = element_real(element);
    struct method method = {vectors, stores, real == ELEMENT_S ? single_exponents : double_exponents};
    struct copy rest = *copy;
    if (rest.to_pitch == rest.width && rest.from_pitch == rest.width) {
        rest.width *= rest.height;
        rest.height = 1;
    }
    bool wide = vectors != VECTORS_PORTABLE && rest.width >= SHORTEST_RUN;
    uint64_t carries = 0;
    while (rest.height > 0) {
        size_t runs = wide && rest.height >= STRANDS ? STRANDS : 1;
        carries |= runs == STRANDS ? copy_four_runs(&rest, &method)
                                   : copy_one_run(rest.to, rest.from, rest.width, &method);
        rest.to = (char *)rest.to + runs * rest.to_pitch;
        rest.from = (const char *)rest.from + runs * rest.from_pitch;
        rest.height -= runs;
    }
    bool straddles_lines = (uintptr_t)copy->to % element_size(real) != 0;
    return straddles_lines || (carries & (method.exponents.fields + method.exponents.ones));
}

void stream_copy_finish(void)
{
#if defined(__x86_64__)
    _mm_sfence();
#endif
}
