/* Writing from inside someone else's process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Writes everything or returns false. A closed pipe or a file size limit raises no signal. */
bool output_write(int file, const char *bytes, size_t count);

/* Whether the path leads to something that may only be added to: a pipe, a device, or a file that the
 * process has open for its own output, by whatever name. */
bool output_is_stream(const char *path);

/* A new descriptor for adding to such a stream; -1 with errno set. */
int output_open_stream(const char *path);

/* Processes that are forked after the first call of this count as children for output_path. */
void output_note_process(void);

/* The file that this process should write for a path setting, to be freed; NULL without memory.
 * %p becomes the process id and %h the host name. Without %p, ranks and torchrun's workers above 0, and
 * forked children, get a name of their own: report.rank2.json, report.worker1.json, report.1234.json. */
char *output_path(const char *pattern);

/* `path` with ".mark" before its extension, to be freed; NULL without memory. */
char *output_path_marked(const char *path, const char *mark);
