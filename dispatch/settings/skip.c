#include "dispatch/settings/skip.h"

#include "dispatch/settings/settings.h"

#include <fnmatch.h>
#include <string.h>

bool (*_Atomic skip_matches_a_routine)(const char *pattern);

bool skip_next_pattern(const char **list, struct skip_pattern *pattern)
{
    static const char separators[] = ", \t";
    const char *at = *list ? *list + strspn(*list, separators) : "";
    size_t length = 0;
    /* Folded here, because the program's locale may have its own idea of I. */
    for (; *at && !strchr(separators, *at); at++)
        if (length < sizeof pattern->text - 1)
            pattern->text[length++] = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    pattern->text[length] = '\0';
    *list = at;
    return length > 0;
}

bool skip_has_pattern(const char *list, const struct skip_pattern *pattern)
{
    for (struct skip_pattern other; skip_next_pattern(&list, &other);)
        if (strcmp(other.text, pattern->text) == 0)
            return true;
    return false;
}

bool skip_next_idle_pattern(const char **list, struct skip_pattern *pattern)
{
    while (skip_matches_a_routine && skip_next_pattern(list, pattern))
        if (!skip_matches_a_routine(pattern->text) && !skip_has_pattern(*list, pattern))
            return true;
    return false;
}

bool settings_skips(const struct settings *settings, const char *routine)
{
    const char *list = settings->skip;
    for (struct skip_pattern pattern; skip_next_pattern(&list, &pattern);)
        if (fnmatch(pattern.text, routine, 0) == 0)
            return true;
    return false;
}
