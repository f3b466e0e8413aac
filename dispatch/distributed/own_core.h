/* Keeps ranks that are not bound on a core each. The kernel may wake a rank on a core that another is about
 * to need, and two that poll on one core lose a time slice on every message until it parts them. */
#pragma once

#include <stdint.h>

/* The thread wakes on `core`, if its affinity allows that. The affinity is then as it was. */
void sleep_on_core(int core, int64_t nanoseconds);

void return_to_core(int core);
