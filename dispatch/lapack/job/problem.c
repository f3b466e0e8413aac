#include "dispatch/lapack/job/problem.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum role_kind { ROLE_UNUSED, ROLE_OPTION, ROLE_INTEGER, ROLE_REAL, ROLE_POINTER };

struct role {
    const char *name;
    enum role_kind kind;
    size_t offset;
    int64_t least; /* of a valid integer */
};

// clang-format off
#define ROLE(name, kind, field, least) {name, kind, offsetof(struct problem, field), least}
#define OPTION(field) ROLE(#field, ROLE_OPTION, field, 0)
#define INTEGER(field, least) ROLE(#field, ROLE_INTEGER, field, least)
#define POINTER(field) ROLE(#field, ROLE_POINTER, field, 0)
#define MATRIX(name, field) ROLE(name, ROLE_POINTER, field.data, 0), ROLE("ld" #field, ROLE_INTEGER, field.ld, 1)

/* A workspace's length is -1 in a query, which only the real routine answers. */
static const struct role roles[] = {
    {"unused", ROLE_UNUSED, 0, 0},
    OPTION(job), OPTION(left_job), OPTION(right_job), OPTION(range), OPTION(uplo), OPTION(trans),
    OPTION(diag), OPTION(side), OPTION(norm), OPTION(balance), OPTION(sense),
    INTEGER(m, 0), INTEGER(n, 0), INTEGER(k, 0), INTEGER(type, 1),
    INTEGER(lwork, 1), INTEGER(lrwork, 1), INTEGER(liwork, 1),
    ROLE("anorm", ROLE_REAL, anorm, 0), ROLE("cutoff", ROLE_REAL, cutoff, 0),
    MATRIX("A", a), MATRIX("B", b), MATRIX("Z", z), MATRIX("V", v),
    POINTER(pivots), POINTER(tau), POINTER(values), POINTER(imaginary), POINTER(work), POINTER(info),
    POINTER(lower), POINTER(upper), POINTER(first), POINTER(last), POINTER(found), POINTER(support),
    POINTER(failed), POINTER(rank), POINTER(rcond), POINTER(ilo), POINTER(ihi), POINTER(scale), POINTER(abnrm),
};

static const struct row {
    const char *names[ELEMENT_COUNT];
    enum work work;
    const char *arguments;
} rows[ROUTINE_COUNT] = {
#define X(real, complex, ...) {{"s" #real, "d" #real, "c" #complex, "z" #complex}, __VA_ARGS__},
    LAPACK_ROUTINES(X)
#undef X
#define X(real, complex, ...) {{[ELEMENT_D] = "d" #real}, __VA_ARGS__},
    LINPACK_ROUTINES(X)
#undef X
};
// clang-format on

static struct signature signatures[ROUTINE_COUNT][2];

static const struct role *role_named(const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof roles / sizeof *roles; i++)
        if (strncmp(roles[i].name, name, length) == 0 && !roles[i].name[length])
            return &roles[i];
    return NULL;
}

static uint8_t place_of(const struct signature *signature, const char *name)
{
    const struct role *role = role_named(name, strlen(name));
    for (uint8_t place = 0; place < signature->count; place++)
        if (signature->parameters[place].role == role)
            return place;
    return NO_PLACE;
}

struct row_word next_row_word(const char **row, enum element element)
{
    while (**row) {
        const char *word = *row, *name = word[1] == ':' ? word + 2 : word;
        size_t length = strcspn(name, "= ");
        *row += strcspn(word, " ");
        *row += **row == ' ';
        if (name == word || *word == (element_is_complex(element) ? 'c' : 'r'))
            return (struct row_word){name, length, name[length] == '=' ? name + length + 1 : NULL};
    }
    return (struct row_word){0};
}

void signature_parse(const char *row, enum element element, struct signature *signature)
{
    *signature = (struct signature){0};
    for (struct row_word word; (word = next_row_word(&row, element)).name;) {
        const struct role *role = role_named(word.name, word.length);
        for (long count = role ? 1 : strtol(word.name, NULL, 10); count > 0; count--)
            signature->parameters[signature->count++] = (struct parameter){role ? role : roles, word.letters};
    }
    signature->has_values = place_of(signature, "values") != NO_PLACE;
    signature->packed = place_of(signature, "lda") == NO_PLACE;
    signature->m = place_of(signature, "m");
    signature->n = place_of(signature, "n");
    signature->k = place_of(signature, "k");
    signature->lwork = place_of(signature, "lwork");
}

static void parse_all(void)
{
    for (enum routine routine = 0; routine < ROUTINE_COUNT; routine++) {
        for (int is_complex = 0; is_complex < 2; is_complex++) {
            signature_parse(rows[routine].arguments, is_complex ? ELEMENT_Z : ELEMENT_D,
                            &signatures[routine][is_complex]);
            signatures[routine][is_complex].work = rows[routine].work;
        }
    }
}

const struct signature *signature_of(enum routine routine, enum element element)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse_all);
    return &signatures[routine][element_is_complex(element)];
}

const char *lapack_name(enum routine routine, enum element element)
{
    return rows[routine].names[element];
}

bool lapack_by_name(const char *name, enum routine *routine, enum element *element)
{
    for (*routine = 0; *routine < ROUTINE_COUNT; ++*routine)
        for (*element = 0; *element < ELEMENT_COUNT; ++*element)
            if (lapack_name(*routine, *element) && strcmp(name, lapack_name(*routine, *element)) == 0)
                return true;
    return false;
}

double lapack_multiplications(const struct problem *problem)
{
    const struct signature *signature = signature_of(problem->routine, problem->element);
    double k = (double)problem->k;
    double depth = signature->work == FACTORS ? (double)problem_order(problem) + k
                   : k > LEAST_SOLVES         ? k
                                              : LEAST_SOLVES;
    return (double)problem->m * (double)problem->n * depth /
           (signature->has_values ? 1 : DIRECT_METHOD_DISCOUNT);
}

static void *field_of(struct problem *problem, const struct role *role)
{
    return (char *)problem + role->offset;
}

static bool set_option(struct problem *problem, const struct parameter *parameter, char letter)
{
    letter = in_upper_case(letter);
    *(char *)field_of(problem, parameter->role) = letter;
    return memchr(parameter->letters, letter, strcspn(parameter->letters, " "));
}

static bool decode_argument(struct problem *problem, const struct parameter *parameter, void *argument)
{
    void *field = field_of(problem, parameter->role);
    switch (parameter->role->kind) {
    case ROLE_OPTION:
        return set_option(problem, parameter, *(const char *)argument);
    case ROLE_INTEGER:
        return (*(int64_t *)field = problem_integer(problem, argument, 0)) >= parameter->role->least;
    case ROLE_REAL:
        *(double *)field = real_at(argument, problem->element, 0);
        break;
    case ROLE_POINTER:
        *(void **)field = argument;
        break;
    case ROLE_UNUSED:
        break;
    }
    return true;
}

bool problem_decode(struct problem *problem, void *const *arguments)
{
    const struct signature *signature = signature_of(problem->routine, problem->element);
    for (int place = 0; place < signature->count; place++)
        if (!decode_argument(problem, &signature->parameters[place], arguments[place]))
            return false;
    if (signature->m == NO_PLACE)
        problem->m = problem->n;
    if (signature->packed)
        problem->a.ld = problem->n;
    if (signature->packed && signature->k == NO_PLACE) /* B is a triangle too, not right-hand sides */
        problem->b.ld = problem->n;
    return true;
}

void problem_encode(struct problem *problem, void **arguments, int32_t *integers, void *const *spares)
{
    const struct signature *signature = signature_of(problem->routine, problem->element);
    for (int place = 0; place < signature->count; place++) {
        const struct role *role = signature->parameters[place].role;
        void *field = field_of(problem, role);
        if (role->kind == ROLE_INTEGER)
            integers[place] = (int32_t) * (int64_t *)field;
        arguments[place] = role->kind == ROLE_INTEGER   ? &integers[place]
                           : role->kind == ROLE_POINTER ? *(void **)field
                           : role->kind == ROLE_UNUSED  ? *spares++
                                                        : field;
    }
}

struct problem problem_of_shape(enum routine routine, enum element element, int64_t m, int64_t n, int64_t k)
{
    const struct signature *signature = signature_of(routine, element);
    struct problem problem = {routine,
                              element,
                              .m = signature->m == NO_PLACE ? n : m,
                              .n = n,
                              .k = signature->k == NO_PLACE ? 0 : k,
                              .type = 1,
                              .anorm = 1};
    problem.a.ld = problem.b.ld = problem.z.ld = problem.v.ld = problem.m > n ? problem.m : n;
    for (int place = 0; place < signature->count; place++)
        if (signature->parameters[place].letters)
            set_option(&problem, &signature->parameters[place], signature->parameters[place].letters[0]);
    return problem;
}

bool problem_set_option(struct problem *problem, const char *role, char letter)
{
    const struct signature *signature = signature_of(problem->routine, problem->element);
    uint8_t place = place_of(signature, role);
    return place != NO_PLACE && set_option(problem, &signature->parameters[place], letter);
}

struct call_shape shape_of_problem(const struct problem *problem)
{
    const struct signature *signature = signature_of(problem->routine, problem->element);
    struct call_shape shape = {.sizes = {signature->m == NO_PLACE ? 0 : problem->m, problem->n, problem->k}};
    if (problem->job && problem->job != signature->parameters[place_of(signature, "job")].letters[0])
        shape.job = problem->job;
    if (problem->side == 'R')
        shape.side = 'R';
    return shape;
}

void fortran_call(void *routine, void *const *arguments, int count)
{
    enum { MOST_OPTIONS = 4 /* of the routine with the most arguments */ };
    uintptr_t w[MOST_ARGUMENTS + MOST_OPTIONS];
    for (int i = 0; i < MOST_ARGUMENTS + MOST_OPTIONS; i++)
        w[i] = i < count ? (uintptr_t)arguments[i] : 1;
    /* On Linux a variadic call fills the same registers and stack slots as a prototyped one, and surplus
     * arguments are harmless. */
    void (*call)(uintptr_t, ...) = routine;
    call(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15],
         w[16], w[17], w[18], w[19], w[20], w[21], w[22], w[23], w[24], w[25], w[26], w[27], w[28], w[29],
         w[30], w[31], w[32]);
}
