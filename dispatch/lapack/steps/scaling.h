/* LAPACK's eigenvalue and singular value routines often keep the digits of small values when a matrix is
 * small only because of its units. cuSOLVER's do not, and no residual shows it. These screens look at one of
 * the program's matrices before it is sent. */
#pragma once

#include "dispatch/lapack/job/job.h"

extern const char badly_scaled[];

enum { HARMLESS_SPREAD = 32 };

/* How far apart the sizes of rows may be: at most two fifths of the digits are lost. */
double widest_spread(enum element element);

/* Less, for a routine whose singular values and vectors are the answer. */
double widest_for_singular_values(enum element element);

void screen_hermitian(struct lapack_job *job);
/* Returns what is_unevenly_scaled would. */
bool screen_rectangular(struct lapack_job *job, double widest);

/* Whether rows or columns differ enough in size for the order of elimination to matter. */
bool is_unevenly_scaled(struct lapack_job *job);

/* Refuses a matrix that gebal would change much. */
void screen_balance(struct lapack_job *job);

/* A's norm: the largest sum of a column, or of a row if `norm` is 'I'. 0 unless the job is live. */
double matrix_norm(struct lapack_job *job, unsigned mask, char norm);
