#include "dispatch/vector/timed.h"

#include "dispatch/report/stopwatch.h"
#include "dispatch/route/route.h"
#include "dispatch/vector/vector.h"

/* Fewer elements take so little time that reading the clock would add much to it. */
enum { FEWEST_TIMED_ELEMENTS = 1 << 14 };

bool vector_calls_are_timed(void)
{
    if (vector_timing == TIMING_UNKNOWN) {
        struct caller_state state = caller_state_save();
        settings_in_force();
        caller_state_restore(&state);
    }
    /* A step of another routine's work counts as that routine's time. */
    return vector_timing == TIMING_ON && !inside_timed_call;
}

static void forward(void *context)
{
    const struct real_vector_routine *real = *(const struct real_vector_routine **)context;
    real->forward(real);
}

static const char *why_never_offloaded(const struct vector_call *call, uint64_t elements)
{
    if (!vector_call_has_matrix(call))
        return "vectors in host memory are never offloaded";
    return elements < SMALLEST_KEPT_BYTES / element_size(call->element)
               ? "the matrix is too small to keep on the GPU"
               : "the settings or the call's options rule out keeping the matrix on the GPU";
}

bool time_vector_call(const struct vector_call *call, const struct real_vector_routine *real)
{
    int64_t rows = call->operation == VECTOR_GEMV ? call->m : vector_call_has_matrix(call) ? call->n : 1;
    uint64_t elements = 0;
    if (__builtin_mul_overflow(rows, call->n, &elements) || elements < FEWEST_TIMED_ELEMENTS ||
        !vector_call_is_in_host_memory(call))
        return false;
    struct outcome outcome = {vector_name(call), .reason = why_never_offloaded(call, elements),
                              .forwarded = true, .shape = shape_of_vector_call(call)};
    struct caller_state state = caller_state_save();
    time_real_routine(&outcome, &state, forward, NULL, (void *)&real);
    report_call(&outcome, NULL);
    caller_state_restore(&state);
    return true;
}
