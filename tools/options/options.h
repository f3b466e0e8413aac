/* What the commands' argument parsers share. `command` is a word such as "run", and `help` the text that it
 * prints for --help, from which its own options are known. */
#pragma once

#include <stdbool.h>

enum { STATUS_USAGE = 2 };

bool asks_for_help(const char *argument);

/* Prints the message and where to find help. Returns STATUS_USAGE. */
int usage_error(const char *command, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The option in `help` that a mistyped one most likely means, or NULL. Settings count if it has "--SETTING".
 * Valid until the next call. */
const char *nearest_option(const char *typed, const char *help);

/* A usage error that suggests the nearest option. */
int unknown_option(const char *command, const char *help, const char *typed);

/* Takes --NAME=VALUE, --NAME VALUE or a bare switch into the environment. Returns the arguments used, or 0
 * after a usage error. */
int take_setting(const char *command, const char *help, char **argv);
