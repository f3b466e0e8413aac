/* Keeps exit and fork from catching the library's threads inside CUDA. */
#pragma once

#include <stdbool.h>

/* What the owner of those threads does, so that they take no new work. */
struct lifetime_events {
    bool (*main_thread_exits)(void); /* before any exit handler; false if there is nothing to stop */
    void (*exit_handlers_run)(void);
    void (*forked)(void); /* in the child */
};

/* At load, and before the first thread starts, which another library's constructor can bring earlier. */
void lifetime_watch(const struct lifetime_events *events);

/* At load only. */
void lifetime_watch_main_thread(void);

/* Has exit_handlers_run called before the exit handlers that exist now. Within an activity only. */
void lifetime_precede_exit_handlers(void);

/* Exit and fork wait for activities, and a new activity waits for a fork. A child would otherwise inherit a
 * half-loaded library, or a lock that its own exit needs, such as the one that atexit holds. */
enum activity { ACTIVITY_WORKING, ACTIVITY_OPENING };

void activity_begin(enum activity activity);
void activity_end(enum activity activity);
void lifetime_await_opening(void);

/* The thread that is ending the process, or 0. */
int lifetime_exiting_thread(void);
