#pragma GCC visibility push(default)
#include "interpose/resolve/control/ulms.h"
#pragma GCC visibility pop

#include "dispatch/report/report.h"
#include "dispatch/route/gate.h"
#include "interpose/resolve/timed/timed.h"

void ulms_reset(void)
{
    report_restart();
    timing_forwarded_routines = true;
    reset_small_call_limit();
}

char *ulms_report(void)
{
    return report_json();
}

const char *ulms_get(const char *name)
{
    return name ? settings_text(name) : NULL;
}

int ulms_set(const char *name, const char *value)
{
    if (!name || !settings_change(name, value))
        return -1;
    reset_small_call_limit();
    return 0;
}
