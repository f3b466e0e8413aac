#include "interpose/resolve/width.h"

#include "interpose/entry/arguments.h"
#include "interpose/resolve/search.h"

/* A length of 3 to a library that reads 32 bits. One that reads 64 finds it negative, which level 1 defines
 * as nothing to do. */
static const int64_t telltale = (int64_t)0xffffffff00000003;
static const int64_t unit_stride = 1;

static _Thread_local bool probing __attribute__((tls_model("initial-exec")));

bool width_probe_running(void)
{
    return probing;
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
        void *routine = search_library((uintptr_t)inside, spell(spelling, probes[i].routine).text).address;
        if (routine)
            return probes[i].run(routine, spelling_is_cblas(spelling), probes[i].x);
    }
    return WIDTH_UNKNOWN;
}

enum width width_of(const void *routine, enum spelling spelling)
{
    if (spelling_is_64(spelling))
        return WIDTH_64;
    if (probing)
        return WIDTH_UNKNOWN;
    probing = true;
    enum width width = probe(routine, spelling);
    if (width == WIDTH_UNKNOWN && spelling != spelling_fortran(spelling))
        width = probe(routine, spelling_fortran(spelling));
    probing = false;
    return width;
}
