/* An eigenvector or a pair of singular vectors may have any sign or phase, and a seeded program's draws
 * depend on the one it gets. So wherever either side may compute them, both turn each vector until its sum
 * under fixed random weights is positive. Unlike a rule about the largest element, this meets no tie in
 * symmetric data. */
#pragma once

#include "dispatch/lapack/steps/arrays.h"

/* `count` vectors in the program's memory: a matrix's columns, or the adjoints of its rows. */
struct host_vectors {
    struct matrix matrix;
    int64_t length, count;
    bool in_rows;
};

/* Whether a problem is large enough for its route to depend on timing. */
bool has_standard_signs(const struct problem *problem);

/* Turns the columns of `leaders`, and those of `followers` with them. Either may have more columns. */
void standardise_on_device(struct lapack_job *job, struct array leaders, struct array followers);

/* The same. With `signs_only`, a vector is negated or left alone. */
void standardise_on_host(enum element element, struct host_vectors leaders, struct host_vectors followers,
                         bool signs_only);
