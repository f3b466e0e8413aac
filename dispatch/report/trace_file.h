/* The file that ULMS_TRACE names. It is whole JSON after every addition; a stream is, once the process ends.
 */
#pragma once

#include <stddef.h>

/* Adds events, each with a comma before it. Failure gives one warning and ends the trace, whose "complete" is
 * then false; so does NULL, which stands for events that were lost. For one thread at a time. */
void trace_file_add(const char *events, size_t size);
