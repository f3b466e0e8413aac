/* Computes a problem piece by piece. A piece that a GPU refuses, or fails at, goes to the program's library.
 */
#pragma once

#include "dispatch/lapack/split/cost.h"
#include "dispatch/route/route.h"

/* The library that the program would have reached. */
struct cpu_library {
    const void *handle;
    /* One of its routines, by a plain name in static storage, or NULL. */
    void *(*find)(const void *handle, const char *routine);
    /* Calls a level-3 routine that `find` gave. */
    void (*compute)(const void *handle, void *routine, const struct call *call);
};

/* Whether these operands, and this library, allow a problem that split_knows to be computed in pieces. */
bool split_can_run(const struct problem *problem, const struct cpu_library *library);

/* As an operation's run_on_gpus, but it always computes the problem and stores info. */
void split_run(struct operation *operation, const struct problem *problem, const struct cpu_library *library,
               const struct machine *machine, const struct budget *budget, const struct split_plan *plan);
