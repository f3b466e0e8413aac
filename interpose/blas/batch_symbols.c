/* The batched symbols. Many libraries lack them, and a program that asks whether they exist will find ours.
 * So these are C functions and no stubs: where there is nothing to jump to, the caller's gemm stands in. */
#include "interpose/blas/batch.h"
#include "interpose/resolve/probe.h"
#include "interpose/resolve/search.h"

#include <errno.h>

struct batch_symbol {
    struct symbol batched;
    struct symbol gemm, plain_gemm; /* in the same spelling, and in the one that every library has */
    bool wide;                      /* the name promises 64-bit integers */
};

static const struct binding *known_binding(const struct symbol *symbol, uintptr_t caller)
{
    const struct binding *binding = symbol->bindings;
    while (binding && caller - binding->begin >= binding->size)
        binding = binding->next_of_symbol;
    return binding;
}

/* Whether binding_resolve would find the symbol in a loaded library. */
static bool is_provided(const struct symbol *symbol, uintptr_t caller)
{
    int saved_errno = errno;
    struct search_result search = search_for_caller(spell(symbol->spelling, symbol->routine).text, caller);
    enum width usual = spelling_is_64(symbol->spelling) ? WIDTH_64 : WIDTH_32;
    bool provided = search.found.address &&
                    (!search.by_scan || probe_library(search.found.address, symbol->spelling).width == usual);
    errno = saved_errno;
    return provided;
}

static struct batch_provider provider_for(struct batch_symbol *symbol, uintptr_t caller)
{
    struct symbol *choices[] = {&symbol->batched, &symbol->gemm, &symbol->plain_gemm};
    const size_t count = sizeof choices / sizeof(struct symbol *);
    const struct binding *binding = NULL;
    for (size_t i = 0; !binding && i < count; i++)
        binding = known_binding(choices[i], caller);
    if (!binding)
        binding = binding_resolve(is_provided(&symbol->batched, caller) ? &symbol->batched
                                  : is_provided(&symbol->gemm, caller)  ? &symbol->gemm
                                                                        : &symbol->plain_gemm,
                                  caller);
    bool batched = binding->symbol == &symbol->batched;
    enum width width = symbol->wide ? WIDTH_64 : binding->width;
    return (struct batch_provider){binding, batched, !batched && width == WIDTH_UNKNOWN ? WIDTH_32 : width};
}

static void enter(struct batch_symbol *symbol, const void *caller, const struct outgoing *arguments)
{
    batch_handle(&symbol->batched, provider_for(symbol, (uintptr_t)caller), arguments);
}

/* Words and floating-point numbers travel apart, so a prototype needs only the right number of words. The
 * Fortran forms end with the options' hidden lengths. */
// clang-format off
#define WORDS_15(T) T w0, T w1, T w2, T w3, T w4, T w5, T w6, T w7, T w8, T w9, T w10, T w11, T w12, T w13, T w14
#define WORDS_16(T) WORDS_15(T), T w15
#define WORDS_17(T) WORDS_16(T), T w16
#define WORDS_18(T) WORDS_17(T), T w17
// clang-format on

#define EXPORT_AS(name, spelling, routine, gemm, description, WORDS, wide) \
    __attribute__((visibility("default"))) void name(double alpha, double beta, WORDS(uintptr_t)); \
    void name(double alpha, double beta, WORDS(uintptr_t)) \
    { \
        static struct batch_symbol symbol = {{#routine, spelling, .data = &(description)}, \
                                             {#gemm, spelling, .data = NULL}, \
                                             {#gemm, SPELLING_CBLAS & (spelling), .data = NULL}, \
                                             (wide) || SPELLING_FORTRAN_64 & (spelling)}; \
        enter(&symbol, __builtin_return_address(0), &(struct outgoing){{alpha, beta}, {WORDS(), 1, 1}}); \
    }

#define EXPORT_SPELLED(spelling, prefix, suffix, routine, gemm, WORDS) \
    EXPORT_AS(prefix##routine##suffix, spelling, routine, gemm, routine##_description, WORDS, false)

/* MKL spells its 64-bit CBLAS routines in its own way. */
#define EXPORT_FORM(routine, gemm, element, strided, FORTRAN_WORDS, CBLAS_WORDS) \
    static const struct batch_routine routine##_description = {{FAMILY_GEMM, element}, #routine, strided}; \
    FORTRAN_SPELLINGS(EXPORT_SPELLED, routine, gemm, FORTRAN_WORDS) \
    CBLAS_SPELLINGS(EXPORT_SPELLED, routine, gemm, CBLAS_WORDS) \
    EXPORT_AS(cblas_##routine##_64, SPELLING_CBLAS, routine##_64, gemm, routine##_description, CBLAS_WORDS, \
              true)

#define EXPORT_BATCHES(gemm, element, STRIDED_CBLAS_WORDS) \
    EXPORT_FORM(gemm##_batch, gemm, element, false, WORDS_15, WORDS_16) \
    EXPORT_FORM(gemm##_batch_strided, gemm, element, true, WORDS_17, STRIDED_CBLAS_WORDS)

EXPORT_BATCHES(sgemm, ELEMENT_S, WORDS_16)
EXPORT_BATCHES(dgemm, ELEMENT_D, WORDS_16)
EXPORT_BATCHES(cgemm, ELEMENT_C, WORDS_18)
EXPORT_BATCHES(zgemm, ELEMENT_Z, WORDS_18)
