/* route()'s own state, which the kinds of operation do not see. */
#pragma once

#include "dispatch/route/route.h"

/* Of one call. */
struct routing {
    struct router *router;
    struct caller_state caller;
    enum { NO_TRIAL, TRIAL_OF_CPU, TRIAL_OF_GPUS } trial;
    bool learning, computed;
    bool untimed; /* this run includes a set-up, or the upload of a matrix that is to be kept */
    bool counted; /* among the router's callers */
    bool outer_inside_real_routine;
    const void *outer_lapack_matrix;
    const struct machine *cold_machine; /* set if the call is to count towards a start */
    bool awaits_start, alarm_is_set;    /* the former: the GPUs would have had it otherwise */
    int64_t evidence_before;            /* the router's, when the real routine began */
    double refused_seconds;             /* that the GPUs took to refuse the call */
    int64_t queued_nanoseconds;         /* its part of the router's */
    int retries;
};

/* All that route() remembers. A process has one; a test makes its own, zeroed but for the platform. */
struct router {
    const struct platform *platform;
    struct timings timings;
    _Atomic int64_t queued_nanoseconds;
    _Atomic int callers;        /* threads that are in a call which the GPUs might have */
    _Atomic int64_t evidence;   /* the missed gains, as a share of a start; see admission.c */
    _Atomic int64_t started_at; /* nanoseconds on the clock, as expected */
};

struct router *process_router(void);

bool route_with(struct router *router, struct operation *operation);
