#include "dispatch/host/tuning.h"

#include "dispatch/host/allocator.h"
#include "dispatch/host/strided_copy.h"
#include "dispatch/settings/settings.h"

void host_tuning_begin(int threads)
{
    static bool begun;
    if (begun || !settings_get()->host_tuning)
        return;
    begun = true;
    strided_copies_begin(threads);
    allocator_tune();
}
