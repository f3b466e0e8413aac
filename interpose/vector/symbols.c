/* gemv, symv, hemv, trmv, trsv, axpy, dot, scal, nrm2 and copy. They are plain jumps until the program gets
 * memory from CUDA, but for those of large matrices, and for long copies once host tuning has begun. */
#include "devmem/types/scalar.h"
#include "dispatch/vector/kept.h"
#include "dispatch/vector/vector.h"
#include "interpose/blas/level3.h"
#include "interpose/entry/entry.h"
#include "interpose/host/copy.h"
#include "interpose/resolve/binding.h"
#include "interpose/vector/long_calls.h"

enum { CBLAS_NO_TRANS = 111, CBLAS_UPPER = 121, CBLAS_NON_UNIT = 131 };

struct vector_routine {
    enum vector_operation operation;
    enum element element;
};

/* The argument lists, a letter for each parameter:
 *   l  layout, in CBLAS only     t  trans     m, n  dimensions     p, q  alpha, beta
 *   A, X, Y  operands            a, x, y  their leading dimension and steps     u  uplo     d  diag */
static const char *const signatures[VECTOR_OPERATION_COUNT] = {
    [VECTOR_GEMV] = "ltmnpAaXxqYy", [VECTOR_AXPY] = "npXxYy",    [VECTOR_DOT] = "nXxYy",
    [VECTOR_DOTC] = "nXxYy",        [VECTOR_SCAL] = "npYy",      [VECTOR_SCAL_REAL] = "npYy",
    [VECTOR_NRM2] = "nXx",          [VECTOR_COPY] = "nXxYy",     [VECTOR_SYMV] = "lunpAaXxqYy",
    [VECTOR_TRMV] = "lutdnAaYy",    [VECTOR_TRSV] = "lutdnAaYy",
};

struct reader {
    const struct arguments *arguments;
    bool cblas;
    enum width width;
    int word, floats; /* the next of each */
    int layout;
    bool scalar_missing;
};

static struct scalar read_scalar(struct reader *reader, const struct vector_call *call)
{
    enum element element = call->operation == VECTOR_SCAL_REAL ? element_real(call->element) : call->element;
    const void *from = reader->cblas && !element_is_complex(element)
                           ? &reader->arguments->floats[reader->floats++]
                           : argument_pointer(reader->arguments, reader->word++);
    reader->scalar_missing |= !from;
    return from ? scalar_load(from, element) : (struct scalar){0};
}

/* 0 for an option that the standard does not have. */
static char read_option(struct reader *reader, const char *letters, unsigned first_in_cblas)
{
    if (reader->cblas) {
        unsigned position = (unsigned)argument_word(reader->arguments, reader->word++) - first_in_cblas;
        return (char)(position < strlen(letters) ? letters[position] : 0);
    }
    char letter = argument_letter(reader->arguments, reader->word++);
    return (char)(strchr(letters, letter) ? letter : 0);
}

static int64_t *integer_of(struct vector_call *call, char parameter)
{
    return parameter == 'm'   ? &call->m
           : parameter == 'n' ? &call->n
           : parameter == 'a' ? &call->a.ld
           : parameter == 'x' ? &call->x.step
                              : &call->y.step;
}

static void read_parameter(struct reader *reader, char parameter, struct vector_call *call)
{
    switch (parameter) {
    case 'l':
        if (reader->cblas)
            reader->layout = (int)argument_word(reader->arguments, reader->word++);
        break;
    case 't':
        call->trans = read_option(reader, "NTCR", CBLAS_NO_TRANS); /* 'R' is OpenBLAS's CblasConjNoTrans */
        break;
    case 'u':
        call->uplo = read_option(reader, "UL", CBLAS_UPPER);
        break;
    case 'd':
        call->diag = read_option(reader, "NU", CBLAS_NON_UNIT);
        break;
    case 'p':
    case 'q':
        *(parameter == 'p' ? &call->alpha : &call->beta) = read_scalar(reader, call);
        break;
    case 'A':
    case 'X':
    case 'Y':
        *(parameter == 'A'   ? &call->a.data
          : parameter == 'X' ? &call->x.data
                             : &call->y.data) = argument_pointer(reader->arguments, reader->word++);
        break;
    default:
        *integer_of(call, parameter) =
            argument_integer(reader->arguments, reader->word++, reader->cblas, reader->width);
    }
}

static char transposed(char trans)
{
    return (char)(trans == 'N' ? 'T' : trans == 'T' ? 'N' : trans == 'C' ? 'R' : 'C');
}

/* Makes a call with a triangle column-major. False if the standard rejects it, or if it then needs the
 * matrix's conjugate, which cuBLAS cannot take. */
static bool normalise_triangle(struct vector_call *call, int layout)
{
    bool triangular = vector_call_is_triangular(call), complex_elements = element_is_complex(call->element);
    if (!call->uplo || (triangular && (!call->trans || !call->diag)) ||
        (layout != CBLAS_ROW_MAJOR && layout != CBLAS_COLUMN_MAJOR))
        return false;
    call->m = call->n;
    if (call->trans == 'C' && !complex_elements)
        call->trans = 'T';
    if (layout == CBLAS_ROW_MAJOR) {
        if (complex_elements && (!triangular || call->trans == 'C'))
            return false;
        call->uplo = call->uplo == 'U' ? 'L' : 'U';
        call->trans = (char)(triangular ? transposed(call->trans) : 0);
    }
    if (triangular)
        call->alpha.real = 1;
    return call->a.ld >= call->n && (triangular || call->x.step != 0) && call->y.step != 0;
}

/* Makes a gemv column-major. False if the standard rejects it. */
static bool normalise_gemv(struct vector_call *call, int layout)
{
    if (!call->trans || (layout != CBLAS_ROW_MAJOR && layout != CBLAS_COLUMN_MAJOR))
        return false;
    if (layout == CBLAS_ROW_MAJOR) {
        int64_t rows = call->m;
        call->m = call->n;
        call->n = rows;
        call->trans = transposed(call->trans);
    }
    if (!element_is_complex(call->element))
        call->trans = vector_call_transposes(call) ? 'T' : 'N';
    return call->m > 0 && call->a.ld >= call->m && call->x.step != 0 && call->y.step != 0;
}

/* gfortran returns a complex value in registers; Intel's convention and f2c's write it through a hidden
 * first argument. Either way this call has a length of -1, and only the second kind clears that word. */
static bool has_hidden_result(void *routine)
{
    int64_t first[2] = {-1, -1}, rest[2] = {-1, -1};
    void (*dot)(void *, void *, void *, void *, void *, void *) = routine;
    dot(first, rest, rest, rest, rest, rest);
    return first[0] != -1;
}

static void return_in_registers(struct arguments *arguments, enum element element, struct scalar value)
{
#ifdef __aarch64__
    /* Each part has a register of its own; x86-64 packs two floats into one. */
    if (element == ELEMENT_C) {
        arguments->floats[0] = register_of_float((float)value.real);
        arguments->floats[1] = register_of_float((float)value.imag);
        return;
    }
#endif
    scalar_store(arguments->floats, element, value);
}

/* False if the call is empty or lacks a scalar. A hidden result takes the first word. */
static bool read_call(const struct binding *binding, const struct arguments *arguments, bool hidden_result,
                      struct vector_call *call, struct reader *reader)
{
    *reader = (struct reader){.arguments = arguments,
                              .cblas = spelling_is_cblas(binding->spelling),
                              .width = binding->width,
                              .word = hidden_result,
                              .layout = CBLAS_COLUMN_MAJOR};
    for (const char *parameter = signatures[call->operation]; *parameter; parameter++)
        read_parameter(reader, *parameter, call);
    return call->n > 0 && !reader->scalar_missing;
}

static bool handle_vector(const struct binding *binding, struct arguments *arguments)
{
    if (!call_is_from_program())
        return false;
    const struct vector_routine *routine = binding->symbol->data;
    struct vector_call call = {.operation = routine->operation, .element = routine->element};
    bool cblas = spelling_is_cblas(binding->spelling);
    enum element result_element = call.operation == VECTOR_NRM2 ? element_real(call.element) : call.element;
    bool complex_result = vector_call_reduces(&call) && element_is_complex(result_element);
    bool hidden_result = complex_result && !cblas && has_hidden_result(binding->real);

    struct reader reader;
    struct scalar result = {0};
    if (!read_call(binding, arguments, hidden_result, &call, &reader) ||
        (call.operation == VECTOR_GEMV && !normalise_gemv(&call, reader.layout)) ||
        !dispatch_vector(&call, &result))
        return false;

    if (complex_result && (cblas || hidden_result)) {
        void *to = argument_pointer(arguments, cblas ? reader.word : 0);
        scalar_store(to, result_element, result);
        arguments->result = (uintptr_t)to;
    } else if (vector_call_reduces(&call)) {
        return_in_registers(arguments, result_element, result);
    }
    return true;
}

struct callers_routine {
    struct real_vector_routine real;
    const struct binding *binding;
    const struct reader *reader;
};

static void forward(const struct real_vector_routine *real)
{
    const struct callers_routine *routine = (const struct callers_routine *)real;
    struct outgoing outgoing = outgoing_copy(routine->reader->arguments, routine->reader->word);
    outgoing_call(routine->binding->real, &outgoing);
}

/* Only the real routine knows whether it takes 'R'. */
static bool handle_host_matrix(const struct binding *binding, struct arguments *arguments)
{
    const struct vector_routine *routine = binding->symbol->data;
    struct vector_call call = {.operation = routine->operation, .element = routine->element};
    struct reader reader;
    if (!call_is_from_program() || !read_call(binding, arguments, false, &call, &reader) ||
        call.trans == 'R' ||
        !(call.operation == VECTOR_GEMV ? normalise_gemv : normalise_triangle)(&call, reader.layout))
        return false;
    struct callers_routine callers = {
        {binding->provider, forward, {binding_threads, binding}}, binding, &reader};
    return dispatch_kept_vector(&call, &callers.real);
}

static bool handle_gemv(const struct binding *binding, struct arguments *arguments)
{
    return (watching_allocations && handle_vector(binding, arguments)) ||
           handle_host_matrix(binding, arguments);
}

static bool handle_host_copy(const struct binding *binding, struct arguments *arguments)
{
    const struct vector_routine *routine = binding->symbol->data;
    return handle_strided_copy(binding, arguments, routine->element);
}

static bool handle_copy(const struct binding *binding, struct arguments *arguments)
{
    return (watching_allocations && handle_vector(binding, arguments)) ||
           handle_host_copy(binding, arguments);
}

// clang-format off
#define EXPORT(spelling, prefix, suffix, name, data) \
    EXPORT_HANDLED_IF(spelling, prefix, suffix, name, handle_vector, data, watching_allocations)
#define NAMED(fortran, cblas, operation, element) \
    static const struct vector_routine routine_##fortran = {VECTOR_##operation, ELEMENT_##element}; \
    EXPORT(SPELLING_FORTRAN, , _, fortran, &routine_##fortran) \
    EXPORT(SPELLING_FORTRAN_64, , _64_, fortran, &routine_##fortran) \
    EXPORT(SPELLING_CBLAS, cblas_, , cblas, &routine_##fortran) \
    EXPORT(SPELLING_CBLAS_64, cblas_, 64_, cblas, &routine_##fortran)
#define ONE(name, operation, element) NAMED(name, name, operation, element)
#define ALL(name, operation) \
    ONE(s##name, operation, S) ONE(d##name, operation, D) ONE(c##name, operation, C) ONE(z##name, operation, Z)

/* The wheels' copies are of NumPy's own arrays, which are in host memory. */
#define EXPORT_COPY(interface, width, prefix, suffix, name) \
    EXPORT_STUB(prefix##name##suffix, SPELLING_##interface##width, name, handle_copy, &routine_##name, \
                STUB_JUMP_IF("watching_allocations", "entry_handle") STUB_JUMP_IF_LONG_COPY(interface) \
                STUB_JUMP("entry_forward")) \
    EXPORT_STUB(scipy_##prefix##name##suffix, SPELLING_WHEEL_##interface##width, name, handle_host_copy, \
                &routine_##name, STUB_JUMP_IF_LONG_COPY(interface) STUB_JUMP("entry_forward"))
#define COPY(name, element) \
    static const struct vector_routine routine_##name = {VECTOR_COPY, ELEMENT_##element}; \
    EXPORT_COPY(FORTRAN, , , _, name) EXPORT_COPY(FORTRAN, _64, , _64_, name) \
    EXPORT_COPY(CBLAS, , cblas_, , name) EXPORT_COPY(CBLAS, _64, cblas_, 64_, name)

#define EXPORT_MATRIX(spelling, prefix, suffix, name, handler, tests) \
    EXPORT_STUB(prefix##name##suffix, spelling, name, handler, &routine_##name, tests STUB_JUMP("entry_forward"))
#define MATRIX(name, operation, element, handler, shape) \
    static const struct vector_routine routine_##name = {VECTOR_##operation, ELEMENT_##element}; \
    FORTRAN_SPELLINGS(EXPORT_MATRIX, name, handler, FORTRAN_##shape##_TEST) \
    CBLAS_SPELLINGS(EXPORT_MATRIX, name, handler, CBLAS_##shape##_TEST)
#define LEVEL_2(letter, symmetric, element) \
    MATRIX(letter##gemv, GEMV, element, handle_gemv, GEMV) \
    MATRIX(letter##symmetric, SYMV, element, handle_host_matrix, SYMV) \
    MATRIX(letter##trmv, TRMV, element, handle_host_matrix, TRIANGULAR) \
    MATRIX(letter##trsv, TRSV, element, handle_host_matrix, TRIANGULAR)

LEVEL_2(s, symv, S) LEVEL_2(d, symv, D) LEVEL_2(c, hemv, C) LEVEL_2(z, hemv, Z)
ALL(axpy, AXPY) ALL(scal, SCAL)
COPY(scopy, S) COPY(dcopy, D) COPY(ccopy, C) COPY(zcopy, Z)
ONE(csscal, SCAL_REAL, C) ONE(zdscal, SCAL_REAL, Z)
ONE(snrm2, NRM2, S) ONE(dnrm2, NRM2, D) ONE(scnrm2, NRM2, C) ONE(dznrm2, NRM2, Z)
ONE(sdot, DOT, S) ONE(ddot, DOT, D)
NAMED(cdotu, cdotu_sub, DOT, C) NAMED(cdotc, cdotc_sub, DOTC, C)
NAMED(zdotu, zdotu_sub, DOT, Z) NAMED(zdotc, zdotc_sub, DOTC, Z)
    // clang-format on
