/* Arithmetic on a job's device arrays. */
#pragma once

#include "dispatch/lapack/job/job.h"

#include <complex.h>

static inline struct array part_of(struct array a, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    /* In a dry run addresses begin at 0, where C allows no pointer arithmetic. */
    uintptr_t data =
        (uintptr_t)a.matrix.data + (uintptr_t)(row + col * a.matrix.ld) * element_size(a.element);
    return (struct array){
        {(void *)data, a.matrix.ld}, a.element, rows, cols}; // NOLINT(performance-no-int-to-ptr)
}

static inline struct array rows_of(struct array a, int64_t row, int64_t rows)
{
    return part_of(a, row, 0, rows, a.cols);
}

static inline struct array columns_of(struct array a, int64_t col, int64_t cols)
{
    return part_of(a, 0, col, a.rows, cols);
}

/* As a row. */
static inline struct array diagonal_of(struct array a)
{
    return (struct array){{a.matrix.data, a.matrix.ld + 1}, a.element, 1, smaller(a.rows, a.cols)};
}

static inline struct matrix host_vector(void *data, int64_t length)
{
    return (struct matrix){data, length};
}

/* The masks of the problem's triangle. */
unsigned triangle_mask(const struct problem *problem);
unsigned hermitian_mask(const struct problem *problem);

/* An element of the program's A, or of a triangular B. */
double complex given_entry(const struct problem *problem, struct matrix matrix, int64_t row, int64_t col);

/* A new array that holds one of the program's inputs. */
struct array uploaded(struct lapack_job *job, struct matrix host, int64_t rows, int64_t cols, unsigned mask);

static inline struct array uploaded_triangle(struct lapack_job *job, struct matrix host, unsigned mask)
{
    return uploaded(job, host, job->problem->n, job->problem->n, mask);
}

/* Throughout, `trans` is 'N', 'T' or 'C', and 'C' serves for real arrays too. */
void copy_into(struct lapack_job *job, struct array from, char trans, struct array to);
struct array copy_of(struct lapack_job *job, struct array a, char trans);
void add_into(struct lapack_job *job, double alpha, struct array from, char trans, struct array to);
void clear(struct lapack_job *job, struct array a);
void set_identity(struct lapack_job *job, struct array a);
struct array new_identity(struct lapack_job *job, int64_t order);

/* `a` over rows of zeros. */
struct array padded_copy(struct lapack_job *job, struct array a, int64_t rows);

/* to = diag(factors) from, or from diag(factors) if `side` is 'R'. They may be the same array. */
void scale_into(struct lapack_job *job, char side, struct array factors, struct array from, struct array to);

/* c = alpha trans(a) b + beta c */
void product_into(struct lapack_job *job, double alpha, struct array a, char trans, struct array b,
                  double beta, struct array c);
struct array product_of(struct lapack_job *job, struct array a, char trans, struct array b);

/* A matrix of which only one triangle counts, and of that perhaps not the diagonal. */
struct triangle {
    struct array a;
    char uplo, diag;
};

/* to = trans(t) from */
void triangle_product_into(struct lapack_job *job, struct triangle t, char trans, struct array from,
                           struct array to);

/* With zeros in the other triangle. */
void copy_triangle(struct lapack_job *job, struct triangle t, struct array to);

/* b becomes the solution of trans(t) x = b. */
void solve_triangle(struct lapack_job *job, struct triangle t, char trans, struct array b);

/* The product of b with a matrix that is stored as one triangle: FAMILY_SYMM or FAMILY_HEMM. */
struct array symmetric_product(struct lapack_job *job, enum family family, struct array a, char uplo,
                               struct array b);

/* These return arrays in host memory, which have no data unless the job is live. */
struct array new_host_array(struct lapack_job *job, enum element element, int64_t rows, int64_t cols);
struct array fetch(struct lapack_job *job, struct array a);
struct array fetch_into(struct lapack_job *job, struct array a, void *memory);
struct array fetch_diagonal(struct lapack_job *job, struct array a);
struct array fetch_squared_lengths(struct lapack_job *job, struct array columns);

void put_into(struct lapack_job *job, struct array host, struct array to);
struct array put(struct lapack_job *job, struct array host);

double complex entry(struct array host, int64_t row, int64_t col);
void set_entry(struct array host, int64_t row, int64_t col, double complex value);
double modulus(double complex value);

/* The largest real or imaginary part of an array with a few columns; not finite if one is not. */
double largest(struct lapack_job *job, struct array a);

/* PROBES columns of fixed pseudo-random numbers, between 1 and 2 in size. Not to be written. */
struct array probes(struct lapack_job *job, int64_t rows);

/* A column like those, but positive. */
struct array weights(struct lapack_job *job, int64_t rows);

static inline double probe_value(int64_t row, int64_t col)
{
    uint64_t bits = (uint64_t)(row * PROBES + col + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93U;
    bits ^= bits >> 32;
    /* Few enough digits to be the same number in single precision. */
    return (1 - (double)(bits >> 39 & 2)) * (1 + (double)(bits & 0x3fffff) * 0x1p-22);
}

static inline double weight_value(int64_t row)
{
    return __builtin_fabs(probe_value(row, 0));
}

/* The gap between 1 and the next number. */
static inline double precision_of(enum element element)
{
    return element_real(element) == ELEMENT_S ? 0x1p-23 : 0x1p-52;
}
