#include "interpose/entry/spelling.h"

#include <string.h>

#define AFFIXES(spelling, prefix, suffix, unused) [spelling] = {#prefix, #suffix},

struct symbol_name spell(enum spelling spelling, const char *routine)
{
    static const struct {
        const char *prefix, *suffix;
    } affixes[] = {FORTRAN_SPELLINGS(AFFIXES, ) CBLAS_SPELLINGS(AFFIXES, ) AFFIXES(SPELLING_BARE, , , )};
    const char *parts[] = {affixes[spelling].prefix, routine, affixes[spelling].suffix};
    struct symbol_name name = {""};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        strncat(name.text, parts[i], sizeof name.text - 1 - strlen(name.text));
    return name;
}
