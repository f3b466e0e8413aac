/* Starting programs under the library. Failures end the command with a message. */
#pragma once

#include "dispatch/report/tally.h"

enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };

/* Files of the installed tree or the build tree that this command lies in; NULL if missing. */
const char *library_path(void);
const char *sample_path(void);
const char *calibrate_path(void);

/* A script that is shipped with the library, such as "ulms.jl". Valid until the next call. */
const char *script_path(const char *name);

/* Adds the library to LD_PRELOAD, keeping what is there. */
void preload_library(void);

/* Replaces this process. If it cannot, exits with 126 or 127 as a shell would. */
_Noreturn void execute(char *const argv[]);

/* Makes a tally in which programs started from now on count their calls. */
struct tally *shared_tally_begin(void);

/* Removes its file; the mapping stays valid. Safe in a signal handler. */
void shared_tally_end(void);
