/* Sends calls through dispatch_level3, with the reference as the program's BLAS. */
#pragma once

#include "dispatch/report/report.h"
#include "tests/dispatch/level3/cases.h"
#include "tests/support/problem.h"
#include "tests/support/simulator.h"

#include <pthread.h>

/* Zeroes mean one linked device, every call offloaded, the planner's tile and an H100's memory. */
struct rig {
    int devices;
    bool no_peers;
    int64_t tile;
    size_t memory_bytes; /* of each card; the whole of it may be used */
    int threads;
    uint64_t seed;
    bool automatic; /* ULMS_OFFLOAD=auto */
};

/* Before the first call of the process. Real GPUs take the place of `devices`, and are held to
 * `memory_bytes` by the memory factor. Returns a generator with the same seed. */
struct rng rig_set_up(struct rig rig);

void set_number(const char *variable, double value);

/* ROUTE_HYBRID if the CPU computed parts, whether by plan or after a failure. */
enum route run_call(const struct call *call);

/* Requires the exact result and the route. */
void solve(const struct problem *problem, enum route route);

/* The same for a new problem of this shape. */
void solve_shape(struct rng *rng, struct call shape, enum route route);

/* Makes the problem's operands count as the program's own memory of this kind, on the simulated device. */
void adopt_operands(const struct problem *problem, enum memory_kind kind);

/* Occupies the engine from a new thread, which it returns, so that calls queue until `released`. */
pthread_t hold_engine(bool (*released)(void));

/* Zeroed pages that nothing else shares, and that cost nothing until they are touched. */
char *map_pages(size_t bytes);

/* Copies what `from` reads to the same places in `to`, the same call on other memory. */
void copy_inputs(const struct call *to, const struct call *from);

/* Copies back what the call writes. */
void copy_output(const struct call *to, const struct call *from);
