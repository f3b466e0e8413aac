#include "devmem/process/memory_use.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

struct memory_use memory_use_read(void)
{
    char text[64] = "", *rest = NULL;
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (struct memory_use){0};
    bool known = read(file, text, sizeof text - 1) > 0;
    close(file);
    size_t page = known ? (size_t)getpagesize() : 0, mapped = strtoull(text, &rest, 10);
    return (struct memory_use){mapped * page, strtoull(rest, NULL, 10) * page};
}

static rlim_t limit_on(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

size_t address_space_left(void)
{
    rlim_t limit = limit_on(RLIMIT_AS);
    if (limit == RLIM_INFINITY)
        return SIZE_MAX;
    size_t mapped = memory_use_read().mapped;
    return limit > mapped ? limit - mapped : 0;
}

bool mappings_are_limited(void)
{
    return limit_on(RLIMIT_AS) != RLIM_INFINITY || limit_on(RLIMIT_DATA) != RLIM_INFINITY;
}
