/* ULMS_PREDICT: route() decides as it would with the card, on a clock that runs as it would with the card.
 * The real routine computes every call, and for one that the card would have had, the clock moves on by the
 * predicted time instead of the real one. So starts, set-ups, trials and steps follow the usual rules. */
#pragma once

#include "dispatch/report/savings.h"
#include "dispatch/route/routing.h"

enum { MOST_LOADING = 16 };

/* Times are on the rehearsal's clock, in seconds. */
struct rehearsal {
    struct router router;
    const struct platform *real;
    struct savings savings;    /* how far the clock is behind the real one */
    _Atomic int64_t submitted; /* nanoseconds of work, ever */
    bool forked;               /* from a process that had started the card */

    /* Under tables_lock. */
    bool started, start_reported;
    double start_began, ready_at;
    double hindrance, hindered_until; /* what the start has cost calls on the CPU */
    struct alarm {
        bool set;
        double at, ready_at;
        struct preparation preparation;
    } alarm;
    struct loading {
        struct setup *setup; /* NULL in a free place */
        double seconds, done_at;
    } loading[MOST_LOADING];
};

/* The router that is to have the call in place of the real one; NULL without memory. */
struct router *rehearsal_enter(struct router *real, struct act *act);

/* In place of run_on_gpus. Returns the reason to report. */
const char *rehearse_offload(struct operation *operation, const struct machine *machine);

/* However the call ends. Harmless if the act is zeroed or has been left. */
void rehearsal_leave(struct act *act);

void rehearsal_resume_in_child(struct rehearsal *rehearsal);
