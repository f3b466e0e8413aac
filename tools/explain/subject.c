#include "tools/explain/subject.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

bool complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("ulms explain: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\nTry 'ulms explain --help'.\n", stderr);
    va_end(arguments);
    return false;
}

bool expect_sizes(const struct subject *subject, const char *names)
{
    int count = 1;
    for (const char *letter = names; *letter; letter++)
        count += *letter == ' ';
    return subject->size_count == count ||
           complain("%s takes the size%s %s", subject->name, count > 1 ? "s" : "", names);
}

bool expect_options(const struct subject *subject, const char *allowed)
{
    const struct call_options *options = &subject->options;
    const struct {
        const char *name;
        bool given;
    } all[] = {{"--transa", options->trans_a}, {"--transb", options->trans_b}, {"--side", options->side},
               {"--uplo", options->uplo},      {"--job", options->job},        {"--beta", options->has_beta},
               {"--grid", options->grid_rows}, {"--nodes", options->nodes}};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (all[i].given && !strstr(allowed, all[i].name))
            return complain("%s has no %s", subject->name, all[i].name);
    return true;
}

void set_sizes(const struct subject *subject, struct explanation *explanation, int64_t m, int64_t n,
               int64_t k)
{
    explanation->routine = subject->name;
    explanation->m = m;
    explanation->n = n;
    explanation->k = k;
    snprintf(explanation->title, sizeof explanation->title, "%s m=%" PRId64 " n=%" PRId64 " k=%" PRId64,
             subject->name, m, n, k);
}

bool has_gpus(const struct budget *budget)
{
    for (int gpu = 0; gpu < MAX_GPUS; gpu++)
        if (budget->memory[gpu])
            return true;
    return false;
}

bool element_of_letter(char letter, enum element *element)
{
    static const char letters[] = "sdcz";
    const char *found = letter ? strchr(letters, letter) : NULL;
    *element = found ? (enum element)(found - letters) : 0;
    return found;
}
