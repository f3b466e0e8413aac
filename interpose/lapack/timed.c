#include "interpose/lapack/timed.h"

#include "devmem/process/exits.h"
#include "dispatch/route/route.h"
#include "interpose/entry/entry.h"

/* With the hidden lengths of the options. */
enum { MOST_WORDS = 34 };

struct timed_routine {
    int argument_count, lwork_position;
};

struct timed_call {
    const struct binding *binding;
    const struct arguments *arguments;
};

_Atomic bool timing_forwarded_routines = true;

static _Thread_local bool inside_timed_routine __attribute__((tls_model("initial-exec")));

/* As outgoing_call, for more arguments. Every option has a hidden length of 1. */
static void call_real_routine(void *context)
{
    const struct timed_call *call = context;
    const struct timed_routine *routine = call->binding->symbol->data;
    uintptr_t w[MOST_WORDS];
    for (int i = 0; i < MOST_WORDS; i++)
        w[i] = i < routine->argument_count ? argument_word(call->arguments, i) : 1;
    void (*real)(uintptr_t, ...) = call->binding->real;
    inside_timed_routine = true;
    real(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15],
         w[16], w[17], w[18], w[19], w[20], w[21], w[22], w[23], w[24], w[25], w[26], w[27], w[28], w[29],
         w[30], w[31], w[32], w[33]);
    inside_timed_routine = false;
}

static void leave_timed_routine(void *context)
{
    (void)context;
    inside_timed_routine = false;
}

/* Not inlined, so that none of its arithmetic can be moved outside the saved state. */
__attribute__((noinline)) static void time_call(struct timed_call *call, struct caller_state *state)
{
    struct outcome outcome = {.routine = call->binding->symbol->routine, .forwarded = true};
    double start = clock_seconds(), reported_before = reported_seconds;
    caller_state_restore(state);
    call_guarded(call_real_routine, leave_timed_routine, call);
    *state = caller_state_save();
    outcome.nested_seconds = reported_seconds - reported_before;
    outcome.seconds = clock_seconds() - start - outcome.nested_seconds;
    report_call(&outcome, NULL);
}

static bool asks_for_workspace(const struct binding *binding, const struct arguments *arguments)
{
    int position = ((const struct timed_routine *)binding->symbol->data)->lwork_position;
    return position && argument_integer(arguments, position - 1, false, binding->width) == -1;
}

static bool handle_timed(const struct binding *binding, struct arguments *arguments)
{
    /* A step of another routine's work counts as that routine's time. */
    if (!call_is_from_program() || inside_timed_routine || routed_lapack_matrix)
        return false;
    settings_in_force();
    if (!report_wanted()) {
        timing_forwarded_routines = false;
        if (report_wanted()) /* another thread has just asked for one */
            timing_forwarded_routines = true;
        return false;
    }
    if (asks_for_workspace(binding, arguments))
        return false;
    struct caller_state state = caller_state_save();
    time_call(&(struct timed_call){binding, arguments}, &state);
    caller_state_restore(&state);
    return true;
}

#define TIMED(name, ...) \
    static const struct timed_routine routine_##name = {__VA_ARGS__}; \
    FORTRAN_SPELLINGS(EXPORT_HANDLED_IF, name, handle_timed, &routine_##name, timing_forwarded_routines)
#define REAL(name, ...) TIMED(s##name, __VA_ARGS__) TIMED(d##name, __VA_ARGS__)
#define COMPLEX(name, ...) TIMED(c##name, __VA_ARGS__) TIMED(z##name, __VA_ARGS__)

#include "interpose/lapack/timed_routines.h"
