#pragma GCC visibility push(default)
#include "interpose/control/ulms.h"
#pragma GCC visibility pop

#include "devmem/resident/promises.h"
#include "dispatch/report/report.h"
#include "dispatch/route/gpus.h"
#include "dispatch/route/reuse_report.h"
#include "interpose/lapack/timed.h"

void ulms_reset(void)
{
    report_restart();
    reuse_report_restart();
    timing_forwarded_routines = true;
    reset_small_call_limit();
}

char *ulms_report(void)
{
    return report_json();
}

char *ulms_report_text(void)
{
    return report_text();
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

int ulms_constant_begin(const void *start, size_t bytes)
{
    struct byte_range range = {(uintptr_t)start, (uintptr_t)start + bytes};
    return start && range.start < range.end && promise_begin(range) ? 0 : -1;
}

int ulms_constant_end(const void *start, size_t bytes)
{
    return promise_end((struct byte_range){(uintptr_t)start, (uintptr_t)start + bytes}) ? 0 : -1;
}
