#include "dispatch/distributed/own_core.h"

#include "devmem/process/signals.h"

#include <sched.h>
#include <stdbool.h>
#include <time.h>

void sleep_on_core(int core, int64_t nanoseconds)
{
    cpu_set_t allowed, only;
    CPU_ZERO(&only);
    CPU_SET(core, &only);
    /* No handler may see the narrow affinity, or leave it behind. */
    sigset_t mask = signals_hold(0);
    bool narrowed = sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) > 1 &&
                    CPU_ISSET(core, &allowed) && sched_setaffinity(0, sizeof only, &only) == 0;
    if (nanoseconds > 0)
        nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
    if (narrowed)
        sched_setaffinity(0, sizeof allowed, &allowed);
    signals_release(&mask);
}

void return_to_core(int core)
{
    if (sched_getcpu() != core)
        sleep_on_core(core, 0);
}
