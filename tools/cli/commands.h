/* The commands of `ulms`. Each gets its own name as argv[0] and returns the exit status. */
#pragma once

#include <stdbool.h>

enum { STATUS_USAGE = 2 };

int run_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int config_main(int argc, char **argv);
int kernel_main(int argc, char **argv);
int bench_main(int argc, char **argv);

/* Takes --NAME=VALUE, --NAME VALUE or a bare switch into the environment. Returns the arguments used, or 0
 * after a usage error. */
int take_setting(const char *command, char **argv);

bool asks_for_help(const char *argument);

/* Prints the message and where to find help. Returns STATUS_USAGE. */
int usage_error(const char *command, const char *format, ...) __attribute__((format(printf, 2, 3)));
