/* Long vector calls that stay on the CPU whatever the machine. A report times them. */
#pragma once

#include "dispatch/vector/kept.h"

/* Whether a call now may have to be timed. The first to ask reads the settings. */
bool vector_calls_are_timed(void);

/* Has the real routine compute a call that is long and in host memory, and reports it. False, with nothing
 * done, for any other. */
bool time_vector_call(const struct vector_call *call, const struct real_vector_routine *real);
