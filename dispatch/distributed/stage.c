#include "dispatch/distributed/stage.h"

#include "devmem/process/threads.h"
#include "perfdb/host/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Linux 5.14 and 6.1. Older kernels refuse them, and then pages come as they are touched. */
enum { ADVICE_POPULATE = 23, ADVICE_COLLAPSE = 25 };
enum { HUGE_PAGE = 2 << 20 };

static const uint64_t largest_stage = UINT64_C(1) << 46;
static const double idle_seconds = 4;

static struct {
    atomic_bool taken;
    struct held_file file; /* sparse, and as long as it can ever be */
    uint64_t capacity, filled;
    bool watched;
    bell used;
} stage;

static void create(void)
{
    /* A file longer than the limit would end the program with a signal. */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit);
    stage.capacity = limit.rlim_cur < largest_stage ? limit.rlim_cur : largest_stage;
    stage.filled = 0;
    stage.file = (struct held_file){0};
    int descriptor = memfd_create("ulms-stage", MFD_CLOEXEC);
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)stage.capacity) == 0)
        stage.file = file_hold(descriptor);
    else if (descriptor >= 0)
        close(descriptor);
}

static void give_back(void)
{
    if (file_is_held(&stage.file))
        fallocate((int)stage.file.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                  (off_t)stage.capacity);
    stage.filled = 0;
}

static void watch(void *unused)
{
    (void)unused;
    while (bell_await(&stage.used, stage.used, 0, idle_seconds) || atomic_exchange(&stage.taken, true))
        continue;
    give_back();
    stage.watched = false;
    stage.taken = false;
}

const char *stage_enter(size_t bytes, struct stage_ticket *ticket)
{
    if (atomic_exchange(&stage.taken, true))
        return "the memory for gathering is in use";
    if (!file_is_held(&stage.file))
        create();
    bytes += -bytes % HUGE_PAGE;
    *ticket = (struct stage_ticket){getpid(), stage.file, bytes, stage.filled};
    if (stage.file.inode && bytes <= stage.capacity &&
        (bytes <= stage.filled || host_can_spare(bytes - stage.filled)))
        return NULL;
    stage.taken = false;
    return "the leading rank lacks the memory to gather the call";
}

void stage_leave(size_t filled)
{
    stage.filled = filled > stage.filled ? filled : stage.filled;
    stage.watched = stage.watched || thread_start("ulms-stage", watch, NULL);
    if (!stage.watched)
        give_back();
    bell_ring(&stage.used);
    stage.taken = false;
}

/* In another container the leader's number may be a stranger's, so the file is checked before it is opened.
 */
static int open_leaders_file(const struct stage_ticket *ticket)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%" PRId64 "/fd/%" PRId64, ticket->process, ticket->file.descriptor);
    return stat(path, &status) == 0 && file_matches(&ticket->file, &status) ? open(path, O_RDWR | O_CLOEXEC)
                                                                            : -1;
}

/* Huge pages can be mapped only at their own boundaries. */
static char *map_aligned(int descriptor, size_t bytes)
{
    char *room = mmap(NULL, bytes + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)room % HUGE_PAGE;
    char *memory = room + before;
    if (mmap(memory, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) == MAP_FAILED) {
        munmap(room, bytes + HUGE_PAGE);
        return NULL;
    }
    munmap(room, before);
    munmap(memory + bytes, HUGE_PAGE - before);
    madvise(memory, bytes, MADV_HUGEPAGE);
    madvise(memory, bytes, MADV_DONTFORK);
    madvise(memory, bytes, MADV_DONTDUMP);
    return memory;
}

void stage_unmap(struct stage_view *view)
{
    if (view->memory)
        munmap(view->memory, view->bytes);
    *view = (struct stage_view){0};
}

bool stage_map(struct stage_view *view, const struct stage_ticket *ticket)
{
    if (view->memory && view->bytes >= ticket->bytes && view->inode == ticket->file.inode)
        return true;
    stage_unmap(view);
    bool own = ticket->process == getpid() && file_is_held(&ticket->file);
    int descriptor = own ? (int)ticket->file.descriptor : open_leaders_file(ticket);
    if (descriptor < 0)
        return false;
    *view = (struct stage_view){map_aligned(descriptor, ticket->bytes), ticket->bytes, ticket->file.inode};
    if (!own)
        close(descriptor);
    return view->memory;
}

/* Shared memory seldom gets huge pages by itself, and each rank would fault on every small one. A stretch
 * that holds one page can be collapsed, whatever the system's setting. */
bool stage_fill(const struct stage_view *view, const struct stage_ticket *ticket, int share, int shares)
{
    size_t pages = ticket->bytes > ticket->filled ? (ticket->bytes - ticket->filled) / HUGE_PAGE : 0;
    size_t first = pages * (size_t)share / (size_t)shares, end = pages * (size_t)(share + 1) / (size_t)shares;
    if (first == end)
        return true;
    char *memory = view->memory + ticket->filled + first * HUGE_PAGE;
    size_t bytes = (end - first) * HUGE_PAGE;
    for (size_t at = 0; at < bytes; at += HUGE_PAGE)
        madvise(memory + at, 1, ADVICE_POPULATE);
    madvise(memory, bytes, ADVICE_COLLAPSE);
    return madvise(memory, bytes, ADVICE_POPULATE) == 0 || errno == EINVAL;
}
