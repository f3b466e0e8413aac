/* Writing from inside someone else's process. */
#pragma once

#include <locale.h>
#include <stdbool.h>
#include <stddef.h>

/* Gives this thread the C locale; pass the result to uselocale afterwards. */
locale_t c_locale_enter(void);

/* Writes everything or returns false. A closed pipe or a file size limit raises no signal. */
bool output_write(int file, const char *bytes, size_t count);

/* The file that this process should write for a path setting, to be freed; NULL without memory.
 * %p becomes the process id and %h the host name. Without %p, ranks above 0 and forked children get
 * a name of their own: report.rank2.json, report.1234.json. */
char *output_path(const char *pattern);

/* `path` with ".mark" before its extension, to be freed; NULL without memory. */
char *output_path_marked(const char *path, const char *mark);
