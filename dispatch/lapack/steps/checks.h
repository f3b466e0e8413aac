/* A solver's answer is a proposal. It stands if it does to a few probe vectors what the input did, within
 * rounding. That takes a few passes over the matrices, on the device. */
#pragma once

#include "dispatch/lapack/steps/factors.h"

extern const char wrong_factors[], extreme_input[], pivot_near_zero[];

/* These bracket a check's work; arrays made in between are freed. */
size_t check_begin(struct lapack_job *job);
void check_end(struct lapack_job *job, size_t mark);

/* A matrix's product with the probes, to be taken before a solver overwrites it. */
struct array image_of(struct lapack_job *job, struct array a);
struct array image_of_symmetric(struct lapack_job *job, enum family family, struct array a);

/* Whether LAPACK would work on numbers of this size without rescaling them first. */
bool is_moderate(enum element element, double size);

/* Refuses an image that is not finite, or not moderate. Returns its size. */
double expect_moderate(struct lapack_job *job, struct array image);

/* Refuses unless the two differ by no more than rounding does in numbers of this size. Overwrites `actual`.
 */
void expect_close(struct lapack_job *job, struct array actual, struct array expected, double size,
                  const char *reason);

/* That the factors multiply to the matrix with this image. */
void check_factors(struct lapack_job *job, const struct factors *factors, struct array image);

void check_orthonormal(struct lapack_job *job, struct array columns);

/* The growth of elimination with pivoting. */
double pivoting_growth(int64_t order);

/* The share of its row that rounding may leave of a pivot which another library finds to be zero. */
double pivot_rounding(enum element element, int64_t order);

/* Refuses if a pivot, on the host, is no more than this share of the same row of an image. */
void expect_clear_pivots(struct lapack_job *job, struct array pivots, struct array image, double share,
                         const char *reason);

/* In an inspection: refuses if the program's triangular A has a zero on its diagonal. */
void expect_non_zero_diagonal(struct lapack_job *job);
