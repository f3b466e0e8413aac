#include "interpose/resolve/probe.h"

#include "interpose/entry/arguments.h"
#include "interpose/resolve/search.h"

/* A length of 3 to a library that reads 32 bits. One that reads 64 finds it negative, which level 1 defines
 * as nothing to do. */
static const int64_t telltale = (int64_t)0xffffffff00000003;
static const int64_t unit_stride = 1;

static _Thread_local struct {
    const char *routine; /* NULL between probes */
    enum spelling spelling;
    bool came_back;
} running __attribute__((tls_model("initial-exec")));

bool probe_running(void)
{
    return running.routine;
}

static int answer_nothing(void)
{
    return 0;
}

void *probe_intercept(const struct symbol *symbol)
{
    if (!running.routine || running.spelling != symbol->spelling ||
        strcmp(running.routine, symbol->routine) != 0)
        return NULL;
    running.came_back = true;
    return answer_nothing;
}

static uintptr_t integer_word(const int64_t *integer, bool cblas)
{
    return cblas ? (uintptr_t)*integer : (uintptr_t)integer;
}

static enum width probe_amax(void *routine, bool cblas, const void *x)
{
    int (*amax)(uintptr_t, const void *, uintptr_t) = routine;
    int index = amax(integer_word(&telltale, cblas), x, integer_word(&unit_stride, cblas));
    return index == (cblas ? 1 : 2) ? WIDTH_32 : index == 0 ? WIDTH_64 : WIDTH_UNKNOWN;
}

static enum width probe_copy(void *routine, bool cblas, const void *x)
{
    void (*copy)(uintptr_t, const void *, uintptr_t, void *, uintptr_t) = routine;
    uint64_t y[3] = {0};
    uintptr_t stride = integer_word(&unit_stride, cblas);
    copy(integer_word(&telltale, cblas), x, stride, y, stride);
    return y[0] ? WIDTH_32 : WIDTH_64;
}

/* Statically linked libraries keep only some routines, so there are several to try. */
static enum width probe(const void *inside, enum spelling spelling)
{
    static const float floats[] = {1, 2, 1};
    static const double doubles[] = {1, 2, 1};
    static const struct {
        const char *routine;
        enum width (*run)(void *routine, bool cblas, const void *x);
        const void *x;
    } probes[] = {{"isamax", probe_amax, floats},
                  {"idamax", probe_amax, doubles},
                  {"scopy", probe_copy, floats},
                  {"dcopy", probe_copy, doubles}};
    for (size_t i = 0; i < sizeof probes / sizeof *probes; i++) {
        void *routine = search_beside(inside, spell(spelling, probes[i].routine).text);
        if (!routine)
            continue;
        running.routine = probes[i].routine;
        running.spelling = spelling;
        enum width width = probes[i].run(routine, spelling_is_cblas(spelling), probes[i].x);
        running.routine = NULL;
        return width;
    }
    return WIDTH_UNKNOWN;
}

struct probe_result probe_library(const void *routine, enum spelling spelling)
{
    if (spelling_is_64(spelling))
        return (struct probe_result){WIDTH_64, false};
    if (probe_running())
        return (struct probe_result){WIDTH_UNKNOWN, false};
    running.came_back = false;
    enum width width = probe(routine, spelling);
    if (width == WIDTH_UNKNOWN && spelling != spelling_fortran(spelling))
        width = probe(routine, spelling_fortran(spelling));
    return (struct probe_result){width, running.came_back};
}

/* In either convention this call has a length of -1, and only a hidden result clears that word. */
static bool has_hidden_result(void *routine)
{
    int64_t first[2] = {-1, -1}, rest[2] = {-1, -1};
    void (*dot)(void *, void *, void *, void *, void *, void *) = routine;
    dot(first, rest, rest, rest, rest, rest);
    return first[0] != -1;
}

/* The result is 1 or 2, and the low half of such a double reads as a float 0. `parameters` has n for an
 * integer and x for a number. */
static bool returns_double(void *routine, const char *parameters)
{
    static const float one[2] = {1, 0};
    const void *words[6] = {0};
    for (int i = 0; parameters[i]; i++)
        words[i] = parameters[i] == 'n' ? (const void *)&unit_stride : one;
    float (*call)(const void *, const void *, const void *, const void *, const void *, const void *) =
        routine;
    return call(words[0], words[1], words[2], words[3], words[4], words[5]) == 0;
}

bool probe_returns_like_f2c(const struct symbol *symbol, void *routine)
{
    static const struct {
        const char *name, *float_parameters; /* NULL for a complex result */
    } functions[] = {{"cdotu", NULL},   {"cdotc", NULL},      {"zdotu", NULL},  {"zdotc", NULL},
                     {"sdot", "nxnxn"}, {"sdsdot", "nxxnxn"}, {"sasum", "nxn"}, {"scasum", "nxn"},
                     {"snrm2", "nxn"},  {"scnrm2", "nxn"},    {"scabs1", "x"}};
    if (spelling_is_cblas(symbol->spelling))
        return false;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(symbol->routine, functions[i].name) == 0)
            return functions[i].float_parameters ? returns_double(routine, functions[i].float_parameters)
                                                 : has_hidden_result(routine);
    return false;
}
