#include "devmem/process/memory_use.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

struct kernel_line kernel_line_of(const char *path)
{
    struct kernel_line line = {""};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return line;
    if (read(file, line.text, sizeof line.text - 1) < 0)
        line.text[0] = '\0';
    close(file);
    return line;
}

struct memory_use memory_use_read(void)
{
    struct kernel_line line = kernel_line_of("/proc/self/statm");
    char *rest = NULL;
    size_t page = (size_t)getpagesize(), mapped = strtoull(line.text, &rest, 10);
    return (struct memory_use){mapped * page, strtoull(rest, NULL, 10) * page};
}

size_t pinned_bytes(void)
{
    static const char label[] = "\nVmPin:";
    char text[4096], *found = NULL;
    int file = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    /* A long list of groups may come first. The pieces overlap, so that one has the whole line. */
    for (off_t at = 0; file >= 0 && (!found || !strchr(found + 1, '\n')); at += sizeof text / 2) {
        ssize_t length = pread(file, text, sizeof text - 1, at);
        text[length > 0 ? length : 0] = '\0';
        found = strstr(text, label);
        if (length <= 0)
            break;
    }
    if (file >= 0)
        close(file);
    return found ? strtoull(found + strlen(label), NULL, 10) << 10 : SIZE_MAX;
}

bool commit_is_strict(void)
{
    return kernel_line_of("/proc/sys/vm/overcommit_memory").text[0] == '2';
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
