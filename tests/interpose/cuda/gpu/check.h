/* What the programs for a real GPU share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* For calls of the runtime and its libraries, which all return 0 on success. */
#define CHECK(call) check_status((int)(call), #call, __FILE__, __LINE__)

static inline void check_status(int status, const char *call, const char *file, int line)
{
    if (status != 0) {
        fprintf(stderr, "%s:%d: %s returned %d\n", file, line, call, status);
        exit(1);
    }
}

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A workload runs one slice for each line of its input, and answers with the seconds that it took. */
static inline void serve_slices(double (*slice)(void))
{
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout))
        printf("seconds %.9f\n", slice());
}
