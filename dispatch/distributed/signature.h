/* Where a ScaLAPACK routine has each of its arguments. */
#pragma once

#include "devmem/types/call.h"
#include "dispatch/distributed/routines.h"

enum { MOST_DISTRIBUTED_ARGUMENTS = 36 };

/* C is a product's output, or the eigenvectors. The first five are what travels between the ranks. */
// clang-format off
#define ARGUMENT_ROLES(X) \
    X(A) X(B) X(C) X(pivots) X(values) \
    X(job) X(range) X(uplo) X(trans) X(trans_b) X(side) X(diag) \
    X(m) X(n) X(k) X(type) X(alpha) X(beta) X(lower) X(upper) X(first) X(last) X(tolerance) \
    X(work) X(lwork) X(rwork) X(lrwork) X(iwork) X(liwork) \
    X(found) X(computed) X(failed) X(clusters) X(gaps) X(scale) X(info) X(unused)
// clang-format on

enum argument_role {
#define X(name) ARG_##name,
    ARGUMENT_ROLES(X)
#undef X
        ARG_COUNT
};

struct distributed_signature {
    const char *name; /* such as "pzheevd"; NULL if the routine lacks that precision */
    enum element element;
    bool is_product;
    int local; /* an enum family if so, and else an enum routine */
    int count;
    struct argument_place {
        bool present;
        uint8_t index;
        char letters[4];
    } places[ARG_COUNT];
};

const struct distributed_signature *distributed_signature(enum distributed_routine routine,
                                                          enum element element);

/* NULL if there is none. */
const struct distributed_signature *distributed_by_name(const char *name);
