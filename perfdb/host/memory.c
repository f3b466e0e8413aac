#include "perfdb/host/memory.h"

#include "perfdb/host/cgroup.h"
#include "perfdb/text/file.h"

enum { ALWAYS_AFFORDABLE = 64 << 20 };

bool host_can_spare(size_t bytes)
{
    if (bytes <= ALWAYS_AFFORDABLE)
        return true;
    double needed = 1.5 * (double)bytes, available = 1024 * file_number("/proc", "meminfo", "MemAvailable:");
    return needed <= cgroup_room(CGROUP_ROOT, cgroups_of_process().text, available > 0 ? available : needed);
}
