#include "devmem/resident/tracking.h"

#include "devmem/process/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux 6.7's interface, which is newer than some headers. */
enum { USER_FAULTS_ONLY = 1, FEATURE_UNPOPULATED = 1 << 13, FEATURE_ASYNC = 1 << 15 };
enum { PAGE_REGISTERED = 1, PAGE_WRITTEN = 2, PAGE_PRESENT = 8, SCAN_NEEDS_REGISTRATION = 2 };

struct scan {
    uint64_t size, flags, start, end, walk_end, regions, region_count, most_pages;
    uint64_t inverted, all_of, any_of, returned;
};

/* Whether the kernel took the question and found no such page. It leaves in `scan` how far it got. */
static bool finds_none(const struct tracker *tracker, struct byte_range pages, struct scan *scan)
{
    uint64_t region[3];
    struct scan asked = *scan;
    asked.size = sizeof asked;
    asked.start = pages.start;
    asked.end = pages.end;
    asked.regions = (uintptr_t)region;
    asked.region_count = 1;
    bool none = ioctl(tracker->pagemap, _IOWR('f', 16, struct scan), &asked) == 0;
    scan->walk_end = asked.walk_end;
    return none;
}

/* Whether no page has a category in `unwanted` or lacks one in `wanted`. */
static bool all_pages(const struct tracker *tracker, struct byte_range pages, uint64_t wanted,
                      uint64_t unwanted, uint64_t flags)
{
    struct scan scan = {.flags = flags,
                        .most_pages = 1,
                        .inverted = wanted,
                        .any_of = wanted | unwanted,
                        .returned = wanted | unwanted};
    return finds_none(tracker, pages, &scan) && scan.walk_end == pages.end;
}

static struct uffdio_range range_of(struct byte_range pages)
{
    return (struct uffdio_range){pages.start, pages.end - pages.start};
}

const char *tracker_open(struct tracker *tracker)
{
    static const char old_kernel[] =
        "the kernel cannot track writes; Linux 6.7 or ulms_constant_begin would do";
    if (!thread_leave_descriptors())
        return old_kernel;
    tracker->faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC | USER_FAULTS_ONLY);
    if (tracker->faults < 0)
        return errno == EINVAL
                   ? old_kernel
                   : "userfaultfd is refused; allow it in the container's seccomp profile, or use "
                     "ulms_constant_begin";
    struct uffdio_api api = {UFFD_API, .features = FEATURE_ASYNC | FEATURE_UNPOPULATED};
    if (ioctl(tracker->faults, UFFDIO_API, &api) != 0)
        return old_kernel;
    tracker->pagemap = open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
    if (tracker->pagemap < 0)
        return "/proc/self/pagemap cannot be read; ulms_constant_begin would do without";
    uintptr_t page = (uintptr_t)getpagesize(), stack = (uintptr_t)&api / page * page;
    return tracker_finds_present(tracker, (struct byte_range){stack, stack + page}) ? NULL : old_kernel;
}

bool tracker_finds_present(const struct tracker *tracker, struct byte_range pages)
{
    return all_pages(tracker, pages, PAGE_PRESENT, 0, 0);
}

bool tracker_register(const struct tracker *tracker, struct byte_range mappings)
{
    struct uffdio_register request = {range_of(mappings), .mode = UFFDIO_REGISTER_MODE_WP};
    return ioctl(tracker->faults, UFFDIO_REGISTER, &request) == 0;
}

bool tracker_owns(const struct tracker *tracker, struct byte_range pages)
{
    /* Asking for a category that a whole mapping has lets the kernel skip its pages. */
    struct scan scan = {
        .flags = SCAN_NEEDS_REGISTRATION, .inverted = PAGE_REGISTERED, .all_of = PAGE_REGISTERED};
    return finds_none(tracker, pages, &scan) && tracker_register(tracker, pages);
}

void tracker_unregister(const struct tracker *tracker, struct byte_range mappings)
{
    struct uffdio_range range = range_of(mappings);
    ioctl(tracker->faults, UFFDIO_UNREGISTER, &range);
}

bool tracker_protect(const struct tracker *tracker, struct byte_range pages, bool protect)
{
    struct uffdio_writeprotect request = {range_of(pages), protect ? UFFDIO_WRITEPROTECT_MODE_WP : 0};
    return ioctl(tracker->faults, UFFDIO_WRITEPROTECT, &request) == 0;
}

/* A mapping that was private and anonymous stays so for as long as it is registered. Asking again for each
 * page would make the scan several times slower. */
bool tracker_finds_unwritten(const struct tracker *tracker, struct byte_range pages)
{
    return all_pages(tracker, pages, PAGE_PRESENT, PAGE_WRITTEN, SCAN_NEEDS_REGISTRATION);
}
