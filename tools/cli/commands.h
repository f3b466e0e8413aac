/* The commands of `ulms`. Each gets its own name as argv[0] and returns the exit status. */
#pragma once

#include "tools/options/options.h"

int run_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int config_main(int argc, char **argv);
int kernel_main(int argc, char **argv);
int bench_main(int argc, char **argv);
