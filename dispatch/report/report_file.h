/* Where a JSON report goes, such that the processes of one run keep each other's reports. */
#pragma once

/* How a report begins: with the name of its run, and then the id of its process. */
#define REPORT_HEADING "{\n  \"run\": \"%s\",\n  \"pid\": "

/* A report that another process of the same run left at the path moves to a name with that process's id,
 * so the last to end, usually the parent, has the plain name. Warns on failure. */
void report_file_write(const char *pattern, const char *report);
