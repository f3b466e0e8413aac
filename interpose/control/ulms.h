/* Reading ULMS's report and changing its settings from inside a program. Link with -lulms, or find the
 * functions with dlsym. Each may be called from any thread, and acts on the whole process. */
#ifndef ULMS_H
#define ULMS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Forgets the calls so far, and counts every call from now on, whether or not ULMS_REPORT is set. */
void ulms_reset(void);

/* The report so far as JSON, which the caller frees with free(). NULL if memory is short, or if nothing is
 * counted because ULMS_REPORT is unset and ulms_reset has not been called. */
char *ulms_report(void);

/* The same as a table for people, as ULMS_REPORT=stderr prints it. */
char *ulms_report_text(void);

/* A setting's value as it was written, or else its default; valid for ever. NULL if there is no such setting.
 * Names are written as in the config file: "offload" or "ULMS_OFFLOAD". */
const char *ulms_get(const char *name);

/* Changes offload, skip or log_level for the calls that begin afterwards. A NULL value gives the setting back
 * the one that the program began with. Returns 0, or -1 with nothing changed for a bad value or another
 * setting. */
int ulms_set(const char *name, const char *value);

/* Promises that these bytes stay allocated and unchanged until ulms_constant_end, so that matrices within
 * them may stay on the GPU even where ULMS could not see a change. Promises may nest. Returns 0, or -1 for an
 * empty or impossible range or if memory is short. */
int ulms_constant_begin(const void *start, size_t bytes);

/* Ends a promise that was made with the same arguments. Returns 0, or -1 if there is none. */
int ulms_constant_end(const void *start, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
