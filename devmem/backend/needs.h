/* What a library's file says that it depends on. Reading it loads nothing, and takes none of the loader's
 * locks. */
#pragma once

#include <stdbool.h>

/* Whether a direct dependency's name matches the pattern, which is fnmatch's with FNM_EXTMATCH. False for a
 * file that cannot be read as a library. */
bool library_needs(const char *path, const char *pattern);
