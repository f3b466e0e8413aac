#include "dispatch/distributed/signature.h"

#include "dispatch/lapack/job/problem.h"

#include <pthread.h>
#include <string.h>

enum { MATRIX_ARGUMENTS = 4 }; /* the local part, the first row and column, and the descriptor */

// clang-format off
static const struct row {
    const char *names[ELEMENT_COUNT];
    bool is_product;
    int local;
    const char *arguments;
} rows[DISTRIBUTED_COUNT] = {
#define X(real, complex, ...) {{"ps" #real, "pd" #real, "pc" #complex, "pz" #complex}, false, __VA_ARGS__},
    DISTRIBUTED_SOLVERS(X)
#undef X
#define X(real, complex, ...) {{"ps" #real, "pd" #real, "pc" #complex, "pz" #complex}, true, __VA_ARGS__},
    DISTRIBUTED_PRODUCTS(X)
#undef X
#define X(real, complex, ...) {{NULL, NULL, "pc" #complex, "pz" #complex}, true, __VA_ARGS__},
    HERMITIAN_PRODUCTS(X)
#undef X
};
// clang-format on

static struct distributed_signature signatures[DISTRIBUTED_COUNT][ELEMENT_COUNT];

static enum argument_role role_named(const char *name, size_t length)
{
#define X(role) #role,
    static const char *const names[] = {ARGUMENT_ROLES(X)};
#undef X
    enum argument_role role = 0;
    while (role < ARG_unused && (strncmp(names[role], name, length) != 0 || names[role][length]))
        role++;
    return role;
}

static struct distributed_signature parse(const struct row *row, enum element element)
{
    struct distributed_signature signature = {row->names[element], element, row->is_product,
                                              .local = row->local};
    const char *arguments = row->arguments;
    for (struct row_word word; (word = next_row_word(&arguments, element)).name;) {
        enum argument_role role = role_named(word.name, word.length);
        signature.places[role] = (struct argument_place){true, .index = (uint8_t)signature.count};
        if (word.letters)
            memcpy(signature.places[role].letters, word.letters, strcspn(word.letters, " "));
        signature.count += role <= ARG_C ? MATRIX_ARGUMENTS : 1;
    }
    return signature;
}

static void parse_all(void)
{
    for (enum distributed_routine routine = 0; routine < DISTRIBUTED_COUNT; routine++)
        for (enum element element = 0; element < ELEMENT_COUNT; element++)
            signatures[routine][element] = parse(&rows[routine], element);
}

const struct distributed_signature *distributed_signature(enum distributed_routine routine,
                                                          enum element element)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse_all);
    return &signatures[routine][element];
}

const struct distributed_signature *distributed_by_name(const char *name)
{
    for (enum distributed_routine routine = 0; routine < DISTRIBUTED_COUNT; routine++)
        for (enum element element = 0; element < ELEMENT_COUNT; element++)
            if (rows[routine].names[element] && strcmp(name, rows[routine].names[element]) == 0)
                return distributed_signature(routine, element);
    return NULL;
}
