#include "devmem/types/scalar.h"
#include "interpose/blas/level3.h"

/* The argument lists, a letter for each parameter:
 *   t, T  trans_a, trans_b     s, u, d  side, uplo, diag     m, n, k  dimensions
 *   x, y  alpha, beta          A, B, C  matrices             a, b, c  their leading dimensions
 * CBLAS puts the layout first. */
static const char *signature_of(enum family family)
{
    switch (family) {
    case FAMILY_GEMM:
        return "tTmnkxAaBbyCc";
    case FAMILY_SYMM:
    case FAMILY_HEMM:
        return "sumnxAaBbyCc";
    case FAMILY_SYRK:
    case FAMILY_HERK:
        return "utnkxAayCc";
    case FAMILY_SYR2K:
    case FAMILY_HER2K:
        return "utnkxAaBbyCc";
    case FAMILY_GEMMT:
    case FAMILY_GEMMTR:
        return "utTnkxAaBbyCc";
    default:
        return "sutdmnxAaCc";
    }
}

/* An option's letters, in the order of their CBLAS codes. */
struct option {
    const char *letters;
    int first_code;
    size_t offset;
};

static const struct option *option_of(char parameter)
{
    static const char parameters[] = "tTuds";
    static const struct option options[] = {
        {"NTC", 111, offsetof(struct call, trans_a)},    {"NTC", 111, offsetof(struct call, trans_b)},
        {"UL", 121, offsetof(struct call, uplo)},        {"NU", 131, offsetof(struct call, diag)},
        {"LR", CBLAS_LEFT, offsetof(struct call, side)},
    };
    const char *found = strchr(parameters, parameter);
    return found ? &options[found - parameters] : NULL;
}

static int64_t *integer_of(struct call *call, char parameter)
{
    if (parameter >= 'a' && parameter <= 'c')
        return &call->operands[parameter - 'a'].ld;
    return parameter == 'm' ? &call->m : parameter == 'n' ? &call->n : parameter == 'k' ? &call->k : NULL;
}

static bool is_scalar(char parameter)
{
    return parameter == 'x' || parameter == 'y';
}

/* Hermitian updates take real scalars, all but her2k's alpha. */
static enum element scalar_element(const struct call *call, char parameter)
{
    bool real = call->family == FAMILY_HERK || (call->family == FAMILY_HER2K && parameter == 'y');
    return !real ? call->element : element_real(call->element);
}

/* The option's letter, or 0 if it has no such value. */
static char read_option(const struct option *option, const struct arguments *arguments, int index, bool cblas)
{
    if (cblas) {
        unsigned position = (unsigned)argument_word(arguments, index) - option->first_code;
        return (char)(position < strlen(option->letters) ? option->letters[position] : 0);
    }
    char letter = argument_letter(arguments, index);
    return (char)(strchr(option->letters, letter) ? letter : 0);
}

/* Returns the number of words read, or 0 for a bad option or a scalar that is not there. */
static int read_arguments(const struct binding *binding, const struct arguments *arguments, struct call *call)
{
    bool cblas = spelling_is_cblas(binding->spelling);
    int word = cblas, floats = 0;
    for (const char *parameter = signature_of(call->family); *parameter; parameter++) {
        const struct option *option = option_of(*parameter);
        int64_t *integer = integer_of(call, *parameter);
        if (option) {
            char letter = read_option(option, arguments, word++, cblas);
            if (!letter)
                return 0;
            ((char *)call)[option->offset] = letter;
        } else if (integer) {
            *integer = argument_integer(arguments, word++, cblas, binding->width);
        } else if (is_scalar(*parameter)) {
            enum element element = scalar_element(call, *parameter);
            const void *from = cblas && !element_is_complex(element) ? &arguments->floats[floats++]
                                                                     : argument_pointer(arguments, word++);
            if (!from)
                return 0;
            *(*parameter == 'x' ? &call->alpha : &call->beta) = scalar_load(from, element);
        } else {
            call->operands[*parameter - 'A'].data = argument_pointer(arguments, word++);
        }
    }
    return word;
}

/* The letter that a rank-k update takes besides 'N'. */
static char rank_k_transpose(enum family family)
{
    return family == FAMILY_HERK || family == FAMILY_HER2K ? 'C' : 'T';
}

#define SWAP(a, b) \
    do { \
        __typeof__(a) held = (a); \
        (a) = (b); \
        (b) = held; \
    } while (0)

/* A row-major matrix is its transpose in column-major order, so transpose the whole equation. */
static void make_column_major(struct call *call)
{
    if (call->uplo)
        call->uplo = call->uplo == 'U' ? 'L' : 'U';
    if (call->side)
        call->side = call->side == 'L' ? 'R' : 'L';
    SWAP(call->m, call->n);
    if (family_is_general(call->family)) {
        SWAP(call->trans_a, call->trans_b);
        SWAP(call->operands[OPERAND_A], call->operands[OPERAND_B]);
    }
    if (family_is_rank_update(call->family))
        call->trans_a = (char)(call->trans_a == 'N' ? rank_k_transpose(call->family) : 'N');
    if (call->family == FAMILY_HER2K)
        call->alpha.imag = -call->alpha.imag;
}

static bool dimensions_are_valid(const struct call *call)
{
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        int64_t ld = call->operands[operand].ld;
        if (ld < 1 || ld < call_extent(call, operand).rows)
            return false;
    }
    return call->m >= 0 && call->n >= 0 && call->k >= 0;
}

bool level3_decode(const struct binding *binding, const struct arguments *arguments, struct call *call,
                   int *word_count)
{
    const struct level3_routine *routine = binding->symbol->data;
    int layout = level3_layout(binding, arguments);
    *call = (struct call){.family = routine->family, .element = routine->element};
    call->operands[OPERAND_B].ld = 1; /* for routines without a B */
    *word_count = read_arguments(binding, arguments, call);
    if (!*word_count || (layout != CBLAS_ROW_MAJOR && layout != CBLAS_COLUMN_MAJOR))
        return false;

    if (!element_is_complex(call->element)) {
        call->trans_a = (char)(call->trans_a == 'C' ? 'T' : call->trans_a);
        call->trans_b = (char)(call->trans_b == 'C' ? 'T' : call->trans_b);
    }
    if (family_is_rank_update(call->family) && call->trans_a != 'N' &&
        call->trans_a != rank_k_transpose(call->family))
        return false;
    if (family_has_triangular_output(call->family))
        call->m = call->n;
    if (call->side)
        call->k = call->side == 'L' ? call->m : call->n;
    if (layout == CBLAS_ROW_MAJOR)
        make_column_major(call);
    return dimensions_are_valid(call);
}

void level3_invoke(const struct binding *binding, void *routine, const struct call *call)
{
    /* Fortran gets pointers into this copy. Its integers also serve as 32-bit ones, being little-endian. */
    struct call held = *call;
    struct element_slot scalars[2];
    bool cblas = spelling_is_cblas(binding->spelling);
    struct outgoing outgoing = {.words = {CBLAS_COLUMN_MAJOR}};
    uintptr_t *word = outgoing.words + cblas;
    double *floats = outgoing.floats;
    for (const char *parameter = signature_of(call->family); *parameter; parameter++) {
        const struct option *option = option_of(*parameter);
        const int64_t *integer = integer_of(&held, *parameter);
        if (option) {
            const char *letter = (const char *)&held + option->offset;
            *word++ =
                cblas ? option->first_code + (uintptr_t)(strchr(option->letters, *letter) - option->letters)
                      : (uintptr_t)letter;
        } else if (integer) {
            *word++ = cblas ? (uintptr_t)*integer : (uintptr_t)integer;
        } else if (is_scalar(*parameter)) {
            enum element element = scalar_element(call, *parameter);
            struct element_slot *scalar = &scalars[*parameter - 'x'];
            *scalar = scalar_slot(*parameter == 'x' ? call->alpha : call->beta, element);
            if (cblas && !element_is_complex(element))
                *floats++ = scalar->parts[0];
            else
                *word++ = (uintptr_t)scalar;
        } else {
            *word++ = (uintptr_t)call->operands[*parameter - 'A'].data;
        }
    }
    while (word < outgoing.words + MAX_WORDS)
        *word++ = 1; /* the options' hidden lengths */
    outgoing_call(routine, &outgoing);
}
