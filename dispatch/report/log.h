/* Messages to stderr, prefixed [ulms]. */
#pragma once

#include "dispatch/settings/settings.h"

bool log_enabled(enum log_level level);

/* Writes one line with a single write, and leaves errno alone. */
void log_message(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
