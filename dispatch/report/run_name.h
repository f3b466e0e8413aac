/* Tells a file of this run's other processes, which must be kept, from one of an earlier run. */
#pragma once

enum { RUN_NAME_BYTES = 64 };

/* A run is named after its first process: the oldest ancestor that was started with this variable. */
void run_name(const char *variable, char name[RUN_NAME_BYTES]);
