/* Where a JSON report goes, such that the processes of one run keep each other's reports. */
#pragma once

#include <stddef.h>

/* Writes a JSON object of which `members` is all but the opening brace; "pid" and "run" are put first.
 * A report that another process of the same run left at the path moves to a name with that process's id,
 * so the last to end, usually the parent, has the plain name. Warns on failure. */
void report_file_write(const char *pattern, const char *members, size_t size);
