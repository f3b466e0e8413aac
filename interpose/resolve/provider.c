#include "interpose/resolve/provider.h"

#include "dispatch/report/log.h"
#include "interpose/resolve/loader.h"
#include "interpose/resolve/probe.h"
#include "interpose/resolve/trampoline.h"

#include <string.h>
#include <unistd.h>

enum { EXIT_UNDEFINED_SYMBOL = 127 /* as the loader's */ };

/* A library that we open ourselves, when first needed. */
struct library {
    const char *path;
    _Atomic uintptr_t inside;
    atomic_bool tried;
};

static uintptr_t library_open(struct library *library, const char *path, const char *setting)
{
    if (!library->tried) {
        library->inside = loader_open(path, setting);
        library->tried = true;
    }
    return library->inside;
}

/* The routine in that library, under the symbol's name or the plain one, provided that the width fits. */
static struct provider stand_in(uintptr_t library, const struct symbol *symbol, enum width width)
{
    const enum spelling spellings[] = {symbol->spelling, spelling_plain(symbol->spelling)};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        struct definition definition = search_library(library, spell(spellings[i], symbol->routine).text);
        if (!definition.address)
            continue;
        struct probe_result found = probe_library(definition.address, spellings[i]);
        if (!found.came_back &&
            (found.width == width || (found.width == WIDTH_UNKNOWN && spellings[i] == symbol->spelling)))
            return (struct provider){definition, spellings[i], .width = found.width};
    }
    return (struct provider){0};
}

/* cuDNN is no BLAS: it has no stand-in, and no width to probe. */
static bool is_cudnn(const struct symbol *symbol)
{
    return strncmp(symbol->routine, "cudnn", strlen("cudnn")) == 0;
}

/* No stand-in would share the program's MPI and grids. No name of the BLAS or LAPACK begins like these. */
static bool is_scalapack(const struct symbol *symbol)
{
    return symbol->routine[0] == 'p' || strstr(symbol->routine, "blacs_") ||
           strcmp(symbol->routine, "sl_init") == 0;
}

static enum width usual_width(const struct symbol *symbol)
{
    return spelling_is_64(symbol->spelling) ? WIDTH_64 : WIDTH_32;
}

/* `own` is what the caller was built for, if that is known. */
static struct provider users_choice(const struct symbol *symbol, const char *path, struct provider own)
{
    static struct library chosen;
    static atomic_bool warned;
    uintptr_t library = library_open(&chosen, path, "ULMS_CPU_BLAS");
    if (!library)
        return (struct provider){0};
    struct provider provider =
        stand_in(library, symbol, own.width == WIDTH_UNKNOWN ? usual_width(symbol) : own.width);
    const char *trouble = "has no such routine with the caller's integer width";
    if (provider.definition.address) {
        bool expects_f2c = own.definition.address && probe_returns_like_f2c(symbol, own.definition.address);
        if (probe_returns_like_f2c(symbol, provider.definition.address) == expects_f2c)
            return provider;
        trouble = "returns the result in another way than the caller expects";
    }
    if (!probe_running() && !atomic_exchange(&warned, true))
        log_message(LOG_LEVEL_WARN, "ULMS_CPU_BLAS is not used for %s: %s %s",
                    spell(symbol->spelling, symbol->routine).text, path, trouble);
    return (struct provider){0};
}

static struct provider last_resort(const struct symbol *symbol)
{
    enum { CHOICES = 4 };
    static struct library narrow[CHOICES] = {{.path = "libopenblas.so.0"},
                                             {.path = "libblas.so.3"},
                                             {.path = "libcblas.so.3"},
                                             {.path = "liblapack.so.3"}};
    static struct library wide[CHOICES] = {{.path = "libopenblas64_.so.0"},
                                           {.path = "libopenblas64.so.0"},
                                           {.path = "libblas64.so.3"},
                                           {.path = "liblapack64.so.3"}};
    struct library *libraries = spelling_is_64(symbol->spelling) ? wide : narrow;
    struct provider provider = {0};
    for (int i = 0; i < CHOICES && !provider.definition.address; i++)
        provider =
            stand_in(library_open(&libraries[i], libraries[i].path, NULL), symbol, usual_width(symbol));
    return provider;
}

/* What the loader would have found, passing by any switcher whose back end we are. */
static struct provider search_past_switchers(const struct symbol *symbol, uintptr_t return_address,
                                             struct search_result *search)
{
    struct symbol_name name = spell(symbol->spelling, symbol->routine);
    const void *switcher = search_trying_switcher(name.text, return_address);
    if (switcher && !search_exclude(switcher))
        return (struct provider){0};
    for (;;) {
        *search = search_for_caller(name.text, return_address);
        struct probe_result probed = {WIDTH_UNKNOWN, false};
        if (search->found.address && !is_cudnn(symbol))
            probed = probe_library(search->found.address, symbol->spelling);
        void *trampoline = trampoline_of(search->found.address);
        if (!probed.came_back && !(trampoline && trampoline_leads_to_us(trampoline, symbol, probed.width)))
            return (struct provider){search->found, symbol->spelling, .width = probed.width};
        if (!search_exclude(search->found.library))
            return (struct provider){0};
    }
}

static struct provider callers_own(const struct symbol *symbol, const struct search_result *search,
                                   struct provider provider)
{
    /* A caller that links to no BLAS expects the usual width, whatever some other library brought. */
    if (search->by_scan && provider.width != usual_width(symbol) && provider.width != WIDTH_UNKNOWN)
        return (struct provider){0};
    if (search->rival.address &&
        probe_library(search->rival.address, symbol->spelling).width != provider.width) {
        log_message(LOG_LEVEL_WARN,
                    "%s was reached by a tail call, and the libraries that may have made it use different "
                    "integer widths; it goes to the BLAS of the first. Build them with "
                    "-fno-optimize-sibling-calls, or open them with RTLD_DEEPBIND",
                    spell(symbol->spelling, symbol->routine).text);
        provider.width = WIDTH_UNKNOWN;
    }
    return provider;
}

static struct provider choose_blas(const struct symbol *symbol, const struct search_result *search,
                                   struct provider own)
{
    const char *chosen = settings_get()->cpu_blas;
    struct provider provider = {0};
    if (chosen)
        provider = users_choice(symbol, chosen, search->by_scan ? (struct provider){0} : own);
    if (!provider.definition.address && own.definition.address)
        provider = callers_own(symbol, search, own);
    return provider.definition.address ? provider : last_resort(symbol);
}

static bool is_gemmt(const struct symbol *symbol)
{
    return strncmp(symbol->routine + 1, "gemmt", strlen("gemmt")) == 0;
}

/* A program may ask whether gemmt exists, and find ours alone. Its gemm says which integers it uses. */
static struct provider provider_of_gemm(const struct symbol *symbol, uintptr_t return_address)
{
    const char name[] = {symbol->routine[0], 'g', 'e', 'm', 'm', '\0'};
    const struct symbol gemm = {.routine = name, .spelling = symbol->spelling};
    struct search_result search = {0};
    struct provider own = search_past_switchers(&gemm, return_address, &search);
    struct provider provider = choose_blas(&gemm, &search, own);
    void *routine =
        search_beside(provider.definition.address, spell(provider.spelling, symbol->routine).text);
    provider.lacks_routine = !routine;
    if (routine || provider.width == WIDTH_UNKNOWN)
        provider.definition.address = routine;
    return provider;
}

void end_without_provider(const struct symbol *symbol)
{
    log_message(LOG_LEVEL_ERROR,
                "the program called %s, but no library that provides it is loaded or installed; install "
                "OpenBLAS or name a library in ULMS_CPU_BLAS",
                spell(symbol->spelling, symbol->routine).text);
    _exit(EXIT_UNDEFINED_SYMBOL);
}

struct provider provider_choose(const struct symbol *symbol, uintptr_t return_address,
                                struct search_result *search)
{
    *search = (struct search_result){0};
    void *end_of_probe = probe_intercept(symbol);
    if (end_of_probe)
        return (struct provider){.definition.address = end_of_probe};
    struct provider own = search_past_switchers(symbol, return_address, search);
    if (own.definition.address && is_cudnn(symbol))
        return (struct provider){own.definition, symbol->spelling, .width = WIDTH_32};
    if (own.definition.address && is_scalapack(symbol))
        return own;
    if (is_scalapack(symbol)) {
        log_message(LOG_LEVEL_ERROR,
                    "the program called %s, but it has loaded no ScaLAPACK; link or preload one",
                    spell(symbol->spelling, symbol->routine).text);
        _exit(EXIT_UNDEFINED_SYMBOL);
    }
    struct provider provider = is_gemmt(symbol) && (!own.definition.address || search->by_scan)
                                   ? provider_of_gemm(symbol, return_address)
                                   : choose_blas(symbol, search, own);
    if (!provider.definition.address)
        end_without_provider(symbol);
    return provider;
}
