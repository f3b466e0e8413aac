#include "devmem/resident/watch.h"

#include "devmem/copy/thread_pool.h"
#include "devmem/process/loader_locks.h"
#include "devmem/process/threads.h"
#include "devmem/resident/tracking.h"

#include <stdlib.h>
#include <string.h>

enum { STRETCH_BYTES = 64 << 20 };
/* A further thread is woken for this much scanning, which only small pages take. */
static const double thread_scan_seconds = 250e-6;
static const char no_thread[] = "cannot start a thread";

struct request {
    void (*serve)(struct request *);
    struct watch *watch;
    struct byte_range pages;
    size_t own_pins;
    const char *obstacle;
    _Atomic uintptr_t next; /* of a scan, the first page that no thread has taken */
    _Atomic bool changed, done;
};

static struct {
    bool started;
    struct request *request;
    bell posted, finished;
    /* The watcher's own. */
    const char *obstacle;
    struct tracker tracker;
    struct thread_pool *pool;
    struct watch *watches;
} watcher;

static const char *scrutinise(const struct tracker *tracker, struct byte_range bytes,
                              struct byte_range *mappings)
{
    const char *obstacle = scrutinise_mappings(bytes, mappings);
    if (!obstacle && !tracker_finds_present(tracker, inner_pages(bytes)))
        return "some of the matrix's pages were never touched, or are swapped out";
    return obstacle;
}

static void try_tracker(void *context)
{
    struct request *request = context;
    struct tracker tracker;
    struct byte_range mappings;
    request->obstacle = tracker_open(&tracker);
    if (!request->obstacle && request->pages.end > request->pages.start)
        request->obstacle = scrutinise(&tracker, request->pages, &mappings);
    if (!request->obstacle)
        request->obstacle = scrutinise_process(0);
    request->done = true;
}

/* On a thread that ends, since without the engine nothing would see to it that ours are not the last. */
const char *watch_obstacle(struct byte_range bytes)
{
    struct request request = {.pages = bytes};
    if (!thread_start("ulms-watch", try_tracker, &request))
        return no_thread;
    for (double start = clock_seconds(); !request.done;)
        thread_relax(start);
    return request.obstacle;
}

static void serve_requests(void *unused)
{
    (void)unused;
    watcher.obstacle = tracker_open(&watcher.tracker);
    for (uint32_t seen = 0;; seen++) {
        bell_await(&watcher.posted, seen, 0, 0);
        if (!(watcher.request->obstacle = watcher.obstacle))
            watcher.request->serve(watcher.request);
        bell_ring(&watcher.finished);
    }
}

static const char *ask(struct request *request)
{
    if (!watcher.started && !(watcher.started = thread_start("ulms-watch", serve_requests, NULL)))
        return no_thread;
    uint32_t seen = watcher.finished;
    watcher.request = request;
    bell_ring(&watcher.posted);
    bell_await(&watcher.finished, seen, LINGER_SECONDS, 0);
    return request->obstacle;
}

static void scan_stretches(void *context, int member)
{
    (void)member;
    struct request *request = context;
    uintptr_t first = request->pages.start, end = request->pages.end;
    for (uintptr_t at; !request->changed && (at = atomic_fetch_add(&request->next, STRETCH_BYTES)) < end;) {
        struct byte_range stretch = {at > first ? at : first,
                                     end - at > STRETCH_BYTES ? at + STRETCH_BYTES : end};
        if (!tracker_finds_unwritten(&watcher.tracker, stretch))
            request->changed = true;
    }
}

/* The program may have mapped the range anew and protected it with a userfaultfd of its own. */
static void scan(struct request *request)
{
    request->next = request->pages.start / STRETCH_BYTES * STRETCH_BYTES;
    if (request->watch->threads > 1 && watcher.pool)
        thread_pool_run(watcher.pool, request->watch->threads, scan_stretches, request);
    else
        scan_stretches(request, 0);
    request->changed = request->changed || !tracker_register(&watcher.tracker, request->pages);
}

static void unregister_if_unused(struct byte_range mapping)
{
    for (const struct watch *other = watcher.watches; other; other = other->next)
        if (!other->spoiled && ranges_meet(inner_pages(other->bytes), mapping))
            return;
    if (tracker_owns(&watcher.tracker, mapping))
        tracker_unregister(&watcher.tracker, mapping);
}

/* The mappings may have grown, shrunk or been replaced meanwhile. */
static void release(struct request *request)
{
    struct watch *watch = request->watch, **link = &watcher.watches;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    visit_mappings(watch->mappings, unregister_if_unused);
    if (tracker_owns(&watcher.tracker, inner_pages(watch->bytes)))
        tracker_protect(&watcher.tracker, inner_pages(watch->bytes), false);
}

static int threads_for_scan(struct byte_range pages, int most)
{
    uintptr_t bytes = pages.end - pages.start, tried = bytes < STRETCH_BYTES ? bytes : STRETCH_BYTES;
    uintptr_t start = inner_pages((struct byte_range){pages.start + (bytes - tried) / 2, pages.end}).start;
    double quickest = 1;
    for (int i = 0; i < 2; i++) {
        double begun = clock_seconds();
        tracker_finds_unwritten(&watcher.tracker, (struct byte_range){start, start + tried});
        double seconds = clock_seconds() - begun;
        quickest = seconds < quickest ? seconds : quickest;
    }
    double threads = 1 + quickest * (double)bytes / (double)tried / thread_scan_seconds;
    return threads < most ? (int)threads : most;
}

/* Whole mappings are registered, since registering a part would split one, and make the program's mremap
 * fail. Only the matrix's own pages are protected. */
static void protect(struct request *request)
{
    const struct tracker *tracker = &watcher.tracker;
    struct watch *watch = request->watch;
    struct byte_range pages = inner_pages(watch->bytes);
    if ((request->obstacle = scrutinise(tracker, watch->bytes, &watch->mappings)) ||
        (request->obstacle = scrutinise_process(request->own_pins)))
        return;
    /* Registering anew must not hide that a neighbour had lost its registration. */
    for (struct watch *other = watcher.watches; other; other = other->next)
        if (ranges_meet(other->bytes, watch->mappings) && !tracker_owns(tracker, inner_pages(other->bytes)))
            other->spoiled = true;
    watch->next = watcher.watches;
    watcher.watches = watch;
    /* A pin that is made from now on counts as a write; one made since the last look would not. */
    request->obstacle = tracker_register(tracker, watch->mappings) && tracker_protect(tracker, pages, true)
                            ? scrutinise_process(request->own_pins)
                            : "the kernel refuses to track the matrix's pages";
    if (request->obstacle) {
        release(request);
        return;
    }
    if (!watcher.pool)
        watcher.pool = thread_pool_create(watch->threads);
    watch->threads = threads_for_scan(pages, watch->threads);
}

static struct byte_range common(struct byte_range first, struct byte_range second)
{
    uintptr_t start = first.start > second.start ? first.start : second.start;
    uintptr_t end = first.end < second.end ? first.end : second.end;
    return (struct byte_range){start, end > start ? end : start};
}

const char *watch_begin(struct watch *watch, struct byte_range bytes, size_t own_pins, int most_threads)
{
    struct byte_range pages = inner_pages(bytes);
    size_t head = pages.start - bytes.start, tail = bytes.end - pages.end;
    *watch = (struct watch){bytes, .edges = malloc(head + tail + 1), .threads = most_threads};
    const char *obstacle =
        watch->edges ? ask(&(struct request){protect, watch, .own_pins = own_pins}) : "out of host memory";
    if (obstacle) {
        free(watch->edges);
        return obstacle;
    }
    memcpy(watch->edges, pointer_to(bytes.start), head);
    memcpy(watch->edges + head, pointer_to(pages.end), tail);
    return NULL;
}

static bool edge_is_unchanged(const char *saved, struct byte_range edge, struct byte_range part)
{
    struct byte_range both = common(edge, part);
    return both.end == both.start ||
           memcmp(saved + (both.start - edge.start), pointer_to(both.start), both.end - both.start) == 0;
}

bool watch_finds_unchanged(struct watch *watch, struct byte_range part)
{
    struct byte_range bytes = watch->bytes, pages = inner_pages(bytes);
    /* The part's own partial pages count in full. */
    struct byte_range touched = {inner_pages((struct byte_range){0, part.start}).end,
                                 inner_pages((struct byte_range){part.end, 0}).start};
    struct request request = {scan, watch, .pages = common(pages, touched)};
    return !watch->spoiled && !ask(&request) && !request.changed &&
           edge_is_unchanged(watch->edges, (struct byte_range){bytes.start, pages.start}, part) &&
           edge_is_unchanged(watch->edges + (pages.start - bytes.start),
                             (struct byte_range){pages.end, bytes.end}, part);
}

void watch_end(struct watch *watch)
{
    ask(&(struct request){release, .watch = watch});
    free(watch->edges);
}
