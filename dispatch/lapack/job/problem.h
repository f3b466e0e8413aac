/* One LAPACK call, with its arguments by role. */
#pragma once

#include "devmem/types/call.h"
#include "dispatch/lapack/job/routines.h"
#include "dispatch/report/report.h"

enum { MOST_ARGUMENTS = 29 };

/* What a routine does not have is 0, except that m is n then. Options are upper-case letters. */
struct problem {
    enum routine routine;
    enum element element;
    bool wide_integers; /* of 64 bits */
    bool tuned_library; /* the real routine is a vendor's own */
    char job, left_job, right_job, range, uplo, trans, diag, side, norm, balance, sense;
    int64_t m, n;
    int64_t k;    /* right-hand sides, or reflectors */
    int64_t type; /* of a generalised eigenproblem */
    int64_t lwork, lrwork, liwork;
    double anorm;
    double cutoff; /* below which a relative singular value or column counts as zero */
    struct matrix a, b;
    struct matrix z;      /* eigenvectors, or U */
    struct matrix v;      /* the adjoint of V, or left eigenvectors */
    bool a_is_kept;       /* on the GPU, where the recipe may only read it, and only its own triangle */
    struct matrix kept_a; /* known once the job is under way */
    void *pivots, *tau, *values, *imaginary, *work, *info;
    void *lower, *upper, *first, *last; /* of a subset of eigenvalues; read only if the range says so */
    void *found, *support, *failed, *rank, *rcond, *ilo, *ihi, *scale, *abnrm;
};

/* A routine's arguments. Places count from 0, and are NO_PLACE for what the routine lacks. */
enum { NO_PLACE = MOST_ARGUMENTS };
struct signature {
    uint8_t count, m, n, k, lwork;
    enum work work;
    bool has_values; /* eigenvalues or singular values */
    bool packed;
    struct parameter {
        const struct role *role;
        const char *letters; /* of an option, up to a space or the end */
    } parameters[MOST_ARGUMENTS];
};

/* One of a row's arguments, as in "uplo=LU". */
struct row_word {
    const char *name; /* NULL after the last */
    size_t length;
    const char *letters; /* or NULL */
};

/* Moves `*row` past the next argument that the routine has in this precision. */
struct row_word next_row_word(const char **row, enum element element);

/* All but its `work`. */
void signature_parse(const char *row, enum element element, struct signature *signature);

const struct signature *signature_of(enum routine routine, enum element element);

/* The plain name, such as "zheevd", in static storage; NULL if the routine lacks that precision. */
const char *lapack_name(enum routine routine, enum element element);

bool lapack_by_name(const char *name, enum routine *routine, enum element *element);

/* Fills in a problem that has its routine, element and width. False if an argument is invalid by itself. */
bool problem_decode(struct problem *problem, void *const *arguments);

/* The reverse, for a library with 32-bit integers, which are kept in `integers`. Unused arguments become
 * `spares`, in turn. */
void problem_encode(struct problem *problem, void **arguments, int32_t *integers, void *const *spares);

/* A problem with the usual options, packed matrices and no data, for planning and measuring. */
struct problem problem_of_shape(enum routine routine, enum element element, int64_t m, int64_t n, int64_t k);

/* Sets an option by the name of its role. False if the routine does not take that letter there. */
bool problem_set_option(struct problem *problem, const char *role, char letter);

struct call_shape shape_of_problem(const struct problem *problem);

/* Calls a Fortran routine, and gives each option a hidden length of 1. */
void fortran_call(void *routine, void *const *arguments, int count);

/* A condition estimate takes this many, and fewer take hardly less time. */
enum { LEAST_SOLVES = 8 };

/* Only a routine that iterates has enough to do at the orders where products begin to gain. The others'
 * multiplications count this many times less. */
enum { DIRECT_METHOD_DISCOUNT = 4 };

/* The counterpart of a level-3 call's m * n * k. */
double lapack_multiplications(const struct problem *problem);

static inline int64_t problem_order(const struct problem *problem)
{
    return smaller(problem->m, problem->n);
}

static inline bool problem_is_empty(const struct problem *problem)
{
    return problem_order(problem) == 0 ||
           (signature_of(problem->routine, problem->element)->k != NO_PLACE && problem->k == 0);
}

static inline bool problem_is_packed(const struct problem *problem)
{
    return signature_of(problem->routine, problem->element)->packed;
}

static inline int64_t problem_integer(const struct problem *problem, const void *integers, int64_t index)
{
    return problem->wide_integers ? ((const int64_t *)integers)[index] : ((const int32_t *)integers)[index];
}

static inline void problem_store(const struct problem *problem, void *integers, int64_t index, int64_t value)
{
    if (problem->wide_integers)
        ((int64_t *)integers)[index] = value;
    else
        ((int32_t *)integers)[index] = (int32_t)value;
}
