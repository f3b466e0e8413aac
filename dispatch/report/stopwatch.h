/* Timing a call for the report, with the reported calls that it makes on the same thread. */
#pragma once

#include "devmem/process/caller_state.h"
#include "dispatch/report/report.h"

struct stopwatch {
    bool running, inner;
    double began;
    struct spending before;
};

/* Whether a stopwatch is running on this thread, so that a call now is not the program's own. */
extern _Thread_local bool inside_timed_call __attribute__((tls_model("initial-exec")));

struct stopwatch stopwatch_start(void);

/* Fills in the times of an outcome whose other fields are final. */
void stopwatch_stop(struct stopwatch *watch, struct outcome *outcome);

/* For a call that is left by longjmp or an exception. Harmless if the stopwatch is zeroed or stopped. */
void stopwatch_abandon(struct stopwatch *watch);

/* Times `real`, as call_guarded would run it, in the caller's state. That is saved again afterwards. */
void time_real_routine(struct outcome *outcome, struct caller_state *state, void (*real)(void *),
                       void (*undo)(void *), void *context);
