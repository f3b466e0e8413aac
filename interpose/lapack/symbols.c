/* The LAPACK symbols and their size test. */
#include "dispatch/lapack/lapack.h"
#include "interpose/blas/level3.h"
#include "interpose/entry/entry.h"
#include "interpose/resolve/binding.h"

struct lapack_symbol {
    enum routine routine;
    enum element element;
};

static void *find_sibling(const void *binding, const char *routine)
{
    return binding_sibling(binding, routine);
}

static void invoke_sibling(const void *binding, void *routine, const struct call *call)
{
    level3_invoke(binding, routine, call);
}

__attribute__((noinline)) static bool handle(const struct binding *binding, const struct arguments *arguments,
                                             int count)
{
    const struct lapack_symbol *symbol = binding->symbol->data;
    if (!call_is_from_program())
        return false;
    struct lapack_call call = {.problem = {symbol->routine, symbol->element, binding->width == WIDTH_64,
                                           .tuned_library = binding_sibling(binding, "mkl_get_max_threads")},
                               .operation.threads = {binding_threads, binding},
                               .real = binding->real,
                               .library = binding->provider,
                               .pieces = {binding, find_sibling, invoke_sibling}};
    for (int place = 0; place < count; place++)
        call.arguments[place] = argument_pointer(arguments, place);
    return dispatch_lapack(&call);
}

static uint64_t size_at(const struct binding *binding, const struct arguments *arguments, int place,
                        uint64_t absent)
{
    return place == NO_PLACE ? absent : (uint64_t)argument_integer(arguments, place, false, binding->width);
}

/* lapack_multiplications in integers, which raise no flag. A negative dimension may count as large or as
 * small: invalid calls reach the real routine both ways. */
static bool handle_if_large(const struct binding *binding, struct arguments *arguments)
{
    const struct lapack_symbol *symbol = binding->symbol->data;
    const struct signature *signature = signature_of(symbol->routine, symbol->element);
    uint64_t n = size_at(binding, arguments, signature->n, 0),
             m = size_at(binding, arguments, signature->m, n);
    uint64_t k = size_at(binding, arguments, signature->k, 0), volume;
    uint64_t depth = signature->work == FACTORS ? (m < n ? m : n) + k : k > LEAST_SOLVES ? k : LEAST_SOLVES;
    uint64_t limit = atomic_load_explicit(&small_call_limit, memory_order_relaxed);
    /* Vectors keep their standard signs after the GPUs are lost, as they are in a forked child. */
    if (limit > SMALLEST_CANDIDATE && signature->has_values && may_ever_offload())
        limit = SMALLEST_CANDIDATE;
    bool small = !__builtin_mul_overflow(m, n, &volume) && !__builtin_mul_overflow(volume, depth, &volume) &&
                 volume / (signature->has_values ? 1 : DIRECT_METHOD_DISCOUNT) < limit;
    return !small && handle(binding, arguments, signature->count);
}

#define SYMBOL(SPELLINGS, name, routine, element) \
    static const struct lapack_symbol routine_##name = {ROUTINE_##routine, element}; \
    SPELLINGS(EXPORT_HANDLED, name, handle_if_large, &routine_##name)

#define X(real, complex, ...) \
    SYMBOL(FORTRAN_SPELLINGS, s##real, real, ELEMENT_S) \
    SYMBOL(FORTRAN_SPELLINGS, d##real, real, ELEMENT_D) \
    SYMBOL(FORTRAN_SPELLINGS, c##complex, real, ELEMENT_C) \
    SYMBOL(FORTRAN_SPELLINGS, z##complex, real, ELEMENT_Z)
LAPACK_ROUTINES(X)
#undef X

#define PLAIN_SPELLING(EXPORT, ...) EXPORT(SPELLING_FORTRAN, , _, __VA_ARGS__)
#define X(real, ...) SYMBOL(PLAIN_SPELLING, d##real, real, ELEMENT_D)
LINPACK_ROUTINES(X)
