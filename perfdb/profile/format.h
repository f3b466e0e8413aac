/* A profile as text. docs/calibration.md describes the format. */
#pragma once

#include "perfdb/profile/profile.h"

#include <stdio.h>

enum { PROFILE_PROBLEM_BYTES = 640 };

enum profile_verdict {
    PROFILE_GOOD,
    PROFILE_MISSING,
    PROFILE_DAMAGED, /* one of ours, but cut off or garbled: calibration may replace it */
    PROFILE_FOREIGN  /* unreadable, not a profile, too large, newer or for other hardware: it may not */
};

/* Reads `length` bytes, followed by a NUL, into an empty profile, and overwrites them as it goes. Unless
 * they are good, the profile stays empty and `problem` says why. */
enum profile_verdict profile_parse(char *text, size_t length, struct profile *profile,
                                   char problem[PROFILE_PROBLEM_BYTES]);

/* Errors show in ferror. */
void profile_print(const struct profile *profile, FILE *out);
