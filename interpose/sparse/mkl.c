/* mkl_sparse_?_mm. We keep nothing about handles and ask MKL for the arrays at every product: after
 * mkl_sparse_optimize it works on a private copy, which alone receives later updates. */
#include "devmem/types/scalar.h"
#include "dispatch/sparse/sparse.h"
#include "interpose/entry/entry.h"
#include "interpose/resolve/binding.h"

/* Where the System V convention puts the arguments. The descriptor is three ints, of which we need the
 * first; alpha and beta are in floating-point registers. */
enum { OPERATION, HANDLE, MATRIX_TYPE, DIAGONAL, LAYOUT, B, WIDTH, LDB, C, LDC, WORD_COUNT };

enum {
    MKL_SUCCESS = 0,
    MKL_NON_TRANSPOSE = 10,
    MKL_GENERAL = 20,
    MKL_ROW_MAJOR = 101,
    MKL_COLUMN_MAJOR = 102
};

struct mkl_routine {
    enum element element;
    const char *name, *export_csr;
};

struct mkl_call {
    struct spmm_call call;
    const struct binding *binding;
    struct arguments *arguments;
};

/* False unless the handle holds a CSR matrix. */
static bool export_matrix(const struct binding *binding, void *handle, struct spmm_call *call)
{
    const struct mkl_routine *routine = binding->symbol->data;
    int (*export_csr)(void *handle, int *base, void *rows, void *cols, void **starts, const void **ends,
                      void **columns, void **values) = binding_sibling(binding, routine->export_csr);
    /* With 32-bit integers MKL leaves the upper halves negative, which shows the width of the indices. */
    struct csr *s = &call->product.s;
    s->rows = s->cols = -1;
    if (!export_csr || !handle ||
        export_csr(handle, &s->base, &s->rows, &s->cols, &s->offsets, &call->row_ends, &s->columns,
                   &s->values) != MKL_SUCCESS)
        return false;
    s->wide = s->rows >= 0;
    if (!s->wide) {
        s->rows = (int32_t)s->rows;
        s->cols = (int32_t)s->cols;
    }
    return s->rows > 0 && s->cols > 0 && (s->base == 0 || s->base == 1) && s->offsets && call->row_ends &&
           s->columns && s->values;
}

static bool is_valid_dense(const struct sparse_kernel *product, struct matrix matrix, int64_t rows)
{
    return matrix.data && matrix.ld >= sparse_stored(product, rows).rows;
}

/* False for anything but a valid, non-empty product with a general CSR matrix. */
static bool decode(const struct binding *binding, const struct arguments *arguments, struct spmm_call *call)
{
    struct sparse_kernel *product = &call->product;
    unsigned operation = (unsigned)argument_word(arguments, OPERATION) - MKL_NON_TRANSPOSE;
    int layout = (int)argument_word(arguments, LAYOUT);
    if (operation > 2 || (int)argument_word(arguments, MATRIX_TYPE) != MKL_GENERAL ||
        (layout != MKL_ROW_MAJOR && layout != MKL_COLUMN_MAJOR) ||
        !export_matrix(binding, argument_pointer(arguments, HANDLE), call))
        return false;
    enum width width = product->s.wide ? WIDTH_64 : WIDTH_32;
    product->trans = (element_is_complex(product->element) ? "NTC" : "NTT")[operation];
    product->row_major = layout == MKL_ROW_MAJOR;
    product->width = argument_integer(arguments, WIDTH, true, width);
    product->b =
        (struct matrix){argument_pointer(arguments, B), argument_integer(arguments, LDB, true, width)};
    product->c =
        (struct matrix){argument_pointer(arguments, C), argument_integer(arguments, LDC, true, width)};
    product->alpha = scalar_load(&arguments->floats[0], product->element);
    product->beta = scalar_load(&arguments->floats[product->element == ELEMENT_Z ? 2 : 1], product->element);
    return product->width > 0 && is_valid_dense(product, product->b, sparse_b_rows(product)) &&
           is_valid_dense(product, product->c, sparse_c_rows(product));
}

static void compute(struct spmm_call *call, int64_t first)
{
    const struct mkl_call *mkl = (const struct mkl_call *)call;
    const struct sparse_kernel *product = &call->product;
    struct outgoing outgoing = outgoing_copy(mkl->arguments, WORD_COUNT);
    const double *f = outgoing.floats;
    const uintptr_t *w = outgoing.words;
    int (*real)(double, double, double, double, ...) = mkl->binding->real;
    mkl->arguments->result =
        real(f[0], f[1], f[2], f[3], w[OPERATION], w[HANDLE], w[MATRIX_TYPE], w[DIAGONAL], w[LAYOUT],
             sparse_column(product, product->b, first), product->width - first, w[LDB],
             sparse_column(product, product->c, first), w[LDC]);
}

static bool is_small(const struct spmm_call *call)
{
    const struct csr *s = &call->product.s;
    uint64_t entries = (uint64_t)index_at(call->row_ends, s->wide, s->rows - 1), volume;
    return !__builtin_mul_overflow(entries, call->product.width, &volume) &&
           volume < small_call_limit / SPARSE_WEIGHT;
}

static bool handle_mm(const struct binding *binding, struct arguments *arguments)
{
    const struct mkl_routine *routine = binding->symbol->data;
    struct mkl_call mkl = {
        .call = {.operation = {&spmm_kind, .outcome.routine = routine->name,
                               .threads = {binding_threads, binding}},
                 .library = binding->provider,
                 .product.element = routine->element,
                 .compute = compute},
        .binding = binding,
        .arguments = arguments,
    };
    if (!call_is_from_program() || !decode(binding, arguments, &mkl.call) || is_small(&mkl.call))
        return false;
    arguments->result = MKL_SUCCESS;
    route(&mkl.call.operation);
    return true;
}

#define EXPORT_ONE(letter, element, suffix) \
    static const struct mkl_routine routine_##letter##suffix = { \
        element, "mkl_sparse_" #letter "_mm", "mkl_sparse_" #letter "_export_csr" #suffix}; \
    EXPORT_HANDLED(SPELLING_BARE, , , mkl_sparse_##letter##_mm##suffix, handle_mm, &routine_##letter##suffix)
#define EXPORT_MM(letter, element) EXPORT_ONE(letter, element, ) EXPORT_ONE(letter, element, _64)

EXPORT_MM(s, ELEMENT_S)
EXPORT_MM(d, ELEMENT_D)
EXPORT_MM(c, ELEMENT_C)
EXPORT_MM(z, ELEMENT_Z)
