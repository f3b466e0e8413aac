#include "interpose/lapack/timed.h"

#include "dispatch/lapack/job/problem.h"
#include "dispatch/report/stopwatch.h"
#include "dispatch/route/route.h"
#include "interpose/entry/entry.h"

struct timed_routine {
    enum element element;
    const char *arguments;
};

struct timed_call {
    const struct binding *binding;
    struct signature signature;
    void *arguments[MOST_ARGUMENTS];
};

_Atomic bool timing_forwarded_routines = true;

static _Thread_local bool inside_timed_routine __attribute__((tls_model("initial-exec")));

static void call_real_routine(void *context)
{
    const struct timed_call *call = context;
    inside_timed_routine = true;
    fortran_call(call->binding->real, call->arguments, call->signature.count);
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
    time_real_routine(&outcome, state, call_real_routine, leave_timed_routine, call);
    report_call(&outcome, NULL);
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
    const struct timed_routine *routine = binding->symbol->data;
    struct timed_call call = {.binding = binding};
    signature_parse(routine->arguments, routine->element, &call.signature);
    for (int place = 0; place < call.signature.count; place++)
        call.arguments[place] = argument_pointer(arguments, place);
    if (call.signature.lwork != NO_PLACE &&
        integer_at(call.arguments[call.signature.lwork], binding->width) == -1)
        return false; /* a workspace query */
    struct caller_state state = caller_state_save();
    time_call(&call, &state);
    caller_state_restore(&state);
    return true;
}

#define TIMED(name, ...) \
    static const struct timed_routine routine_##name = {__VA_ARGS__}; \
    FORTRAN_SPELLINGS(EXPORT_HANDLED_IF, name, handle_timed, &routine_##name, timing_forwarded_routines)
#define COMPLEX(real, complex, row) TIMED(c##complex, ELEMENT_C, row) TIMED(z##complex, ELEMENT_Z, row)
#define ALL(real, complex, row) \
    TIMED(s##real, ELEMENT_S, row) TIMED(d##real, ELEMENT_D, row) COMPLEX(real, complex, row)
TIMED_ROUTINES(ALL)
TIMED_HERMITIAN_ROUTINES(COMPLEX)
