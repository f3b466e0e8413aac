/* One level-3 operation, column-major and valid. The same struct describes the program's call, a
 * kernel on a device and a part that is left to the CPU. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum element { ELEMENT_S, ELEMENT_D, ELEMENT_C, ELEMENT_Z, ELEMENT_COUNT };

enum family {
    FAMILY_GEMM,
    FAMILY_SYMM,
    FAMILY_HEMM,
    FAMILY_SYRK,
    FAMILY_HERK,
    FAMILY_SYR2K,
    FAMILY_HER2K,
    FAMILY_TRMM,
    FAMILY_TRSM,
    /* One routine under two names. No device has it: there it is made of gemm kernels. */
    FAMILY_GEMMT,
    FAMILY_GEMMTR,
    FAMILY_COUNT,
    /* On devices only: C += A, both m x n. Joins the partial sums of a call split along k. */
    FAMILY_ADD = FAMILY_COUNT
};

enum operand { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_COUNT };

/* Wide enough to hold a scalar of any element type exactly. */
struct scalar {
    double real, imag;
};

struct matrix {
    void *data;
    int64_t ld;
};

struct region {
    int64_t row, col, rows, cols;
};

/* The output is always operands[OPERAND_C], m x n, and k is always the inner dimension:
 *   symm, hemm     k is the order of A (m on the left, n on the right);
 *   syrk ... her2k m equals n, and trans_a is the routine's trans; syrk and herk have no B;
 *   gemmt          m equals n;
 *   trmm, trsm     k is the order of A, the routine's B is C here, and there is no B or beta.
 * Options are upper-case BLAS letters, 0 where the family has none. Real calls never hold 'C'. */
struct call {
    enum family family;
    enum element element;
    char trans_a, trans_b, side, uplo, diag;
    int64_t m, n, k;
    struct scalar alpha, beta;
    struct matrix operands[OPERAND_COUNT];
};

static inline int64_t divide_up(int64_t value, int64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Of an option's letter, whatever the program's locale. */
static inline char in_upper_case(char letter)
{
    return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

static inline size_t element_size(enum element element)
{
    return element == ELEMENT_S ? 4 : element == ELEMENT_Z ? 16 : 8;
}

static inline bool element_is_complex(enum element element)
{
    return element >= ELEMENT_C;
}

/* The type of an element's real part. */
static inline enum element element_real(enum element element)
{
    return element == ELEMENT_S || element == ELEMENT_C ? ELEMENT_S : ELEMENT_D;
}

static inline double real_at(const void *values, enum element element, int64_t index)
{
    return element_real(element) == ELEMENT_S ? ((const float *)values)[index]
                                              : ((const double *)values)[index];
}

/* C and Fortran align a complex number only to half its size. */
static inline bool suits_kernels(const void *data, enum element element)
{
    return (uintptr_t)data % element_size(element) == 0;
}

static inline bool scalar_is_zero(struct scalar value)
{
    return value.real == 0 && value.imag == 0;
}

static inline bool family_is_gemmt(enum family family)
{
    return family == FAMILY_GEMMT || family == FAMILY_GEMMTR;
}

/* Whether the product is op(A) op(B), with a transpose of its own for each. */
static inline bool family_is_general(enum family family)
{
    return family == FAMILY_GEMM || family_is_gemmt(family);
}

static inline bool family_is_rank_update(enum family family)
{
    return family >= FAMILY_SYRK && family <= FAMILY_HER2K;
}

static inline bool family_has_triangular_output(enum family family)
{
    return family_is_rank_update(family) || family_is_gemmt(family);
}

static inline bool family_is_in_place(enum family family)
{
    return family == FAMILY_TRMM || family == FAMILY_TRSM;
}

static inline void *matrix_at(struct matrix matrix, enum element element, int64_t row, int64_t col)
{
    return (char *)matrix.data + (row + col * matrix.ld) * (int64_t)element_size(element);
}

/* The submatrix that starts at that element. */
static inline struct matrix matrix_from(struct matrix matrix, enum element element, int64_t row, int64_t col)
{
    return (struct matrix){matrix_at(matrix, element, row, col), matrix.ld};
}

/* The bytes from a region's first element to the end of its last. */
static inline size_t matrix_span_bytes(struct matrix matrix, enum element element, struct region region)
{
    return region.rows && region.cols ? ((region.cols - 1) * matrix.ld + region.rows) * element_size(element)
                                      : 0;
}

/* The plain routine name, such as "dgemm", in static storage; NULL for real hemm, herk and her2k. */
const char *routine_name(enum family family, enum element element);

/* Real floating-point operations. */
double call_flops(const struct call *call);

/* The stored extent of an operand; empty where the family has none. */
struct region call_extent(const struct call *call, enum operand operand);

/* Whether the result depends on what the output held before. */
bool call_reads_output(const struct call *call);

/* A packed call with no data, for planning and measuring: no transposes, left side, lower triangle,
 * alpha 1 and beta 0. Dimensions that the family ties together are taken from m (k = m for symm,
 * hemm, trmm and trsm; n = m for a triangular output). */
struct call call_of_shape(enum family family, enum element element, int64_t m, int64_t n, int64_t k);

/* A gemmt as the gemm of its whole square. Any other call is returned as it is. */
struct call gemmt_as_square(const struct call *call);

/* A gemmt as gemms that cover its triangle exactly, and may run in any order. */
int64_t gemmt_piece_count(const struct call *call);
struct call gemmt_piece(const struct call *call, int64_t index);
