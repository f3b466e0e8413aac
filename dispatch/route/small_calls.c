/* Which calls are too small to be looked at. */
#include "devmem/process/signals.h"
#include "dispatch/report/log.h"
#include "dispatch/report/report.h"
#include "dispatch/route/gpus.h"

_Atomic uint64_t small_call_limit;

static bool every_call_counts(const struct settings *settings)
{
    return report_wanted() || watching_allocations || settings->offload == OFFLOAD_ALWAYS ||
           log_enabled(LOG_LEVEL_DEBUG);
}

/* The limit is stored before the check, so that a watch that begins meanwhile is not overwritten. */
void set_small_call_limit(uint64_t limit)
{
    if (every_call_counts(settings_get()))
        return;
    small_call_limit = limit;
    if (watching_allocations)
        small_call_limit = 0;
}

const struct settings *settings_in_force(void)
{
    static _Atomic bool applied;
    if (!applied) {
        sigset_t mask = signals_hold(0);
        set_small_call_limit(SMALLEST_CANDIDATE);
        applied = true;
        /* The config file's wish for an early start is not known sooner. */
        if (settings_get()->start_early && may_ever_offload())
            start_gpus();
        signals_release(&mask);
    }
    return settings_get();
}

void reset_small_call_limit(void)
{
    settings_in_force();
    small_call_limit = 0;
    set_small_call_limit(SMALLEST_CANDIDATE);
}

bool call_is_small(double multiplications)
{
    return multiplications < SMALLEST_CANDIDATE && settings_get()->offload != OFFLOAD_ALWAYS;
}
