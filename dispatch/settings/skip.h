/* The patterns of ULMS_SKIP. */
#pragma once

#include <stdbool.h>

struct skip_pattern {
    char text[64]; /* in lower case, for fnmatch */
};

/* Takes the next pattern off a list, which may be NULL. False at its end. */
bool skip_next_pattern(const char **list, struct skip_pattern *pattern);

/* The routines are defined above this folder, so they are made known from there, in a constructor of priority
 * 101. Until then no pattern counts as idle. */
extern bool (*_Atomic skip_matches_a_routine)(const char *pattern);

/* Like skip_next_pattern, but takes only those that match no routine, and each of them once. */
bool skip_next_idle_pattern(const char **list, struct skip_pattern *pattern);

bool skip_has_pattern(const char *list, const struct skip_pattern *pattern);

#define SKIP_IDLE_WARNING "\"%s\" in ULMS_SKIP matches no routine that ULMS offloads"
