#include "tests/support/mock/machine.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/mman.h>

struct mock_counts counts;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct region *regions;
static CUstream streams;
static uint64_t serials, arrivals, random_state;
static unsigned seed;
static size_t used_pages[MOCK_CARDS], unused_pages[MOCK_CARDS];
static const struct operation *running;
static int running_card;

__attribute__((constructor)) static void read_seed(void)
{
    const char *text = getenv("ULMSTEST_MOCK_SEED");
    random_state = seed = text ? (unsigned)strtoul(text, NULL, 10) : 0;
}

__attribute__((destructor)) static void print_counts(void)
{
#define PRINT_COUNT(name) printf(", \"" #name "\": %" PRIu64, counts.name);
    printf("{\"mock\": true");
    MOCK_COUNTS(PRINT_COUNT)
    puts("}");
}

int machine_lock(void)
{
    return pthread_mutex_lock(&lock);
}

void machine_unlock(const int *held)
{
    (void)held;
    pthread_mutex_unlock(&lock);
}

static uint64_t draw(void)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return random_state >> 33;
}

bool machine_coin(void)
{
    return draw() & 1;
}

static size_t page_count(size_t bytes)
{
    return (bytes + MOCK_PAGE - 1) / MOCK_PAGE;
}

static void mark_used(struct page *page)
{
    if (page->unused)
        unused_pages[page->card]--;
    page->unused = false;
}

static void send_to_host(struct page *page)
{
    if (page->card == ON_HOST)
        return;
    mark_used(page);
    used_pages[page->card]--;
    page->card = ON_HOST;
}

/* The real driver does not see accesses to resident pages either: it evicts the earliest arrival. */
static bool evict_one(int card)
{
    struct page *victim = NULL;
    for (struct region *region = regions; region; region = region->next)
        for (size_t i = 0; region->kind == REGION_MANAGED && i < page_count(region->bytes); i++)
            if (region->pages[i].card == card && (!victim || region->pages[i].arrival < victim->arrival))
                victim = &region->pages[i];
    if (victim)
        send_to_host(victim);
    return victim;
}

static bool take_pages(int card, size_t pages)
{
    while (used_pages[card] + pages > MOCK_CARD_PAGES)
        if (!evict_one(card))
            return false;
    used_pages[card] += pages;
    return true;
}

static bool migrate(struct page *page, int card)
{
    if (page->card == card)
        return false;
    send_to_host(page);
    if (card != ON_HOST && take_pages(card, 1))
        page->card = card;
    page->arrival = ++arrivals;
    return page->card == card;
}

struct region *region_create(enum region_kind kind, int card, void *start, size_t bytes)
{
    if (kind == REGION_DEVICE && !take_pages(card, page_count(bytes)))
        return NULL;
    if (!start)
        start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    struct region *region = calloc(1, sizeof *region + page_count(bytes) * sizeof *region->pages);
    if (start == MAP_FAILED || !region)
        abort();
    if (kind != REGION_REGISTERED)
        madvise(start, bytes, MADV_NOHUGEPAGE); /* kernels write one word in each of the mock's pages */
    *region = (struct region){regions, start, bytes, kind, card};
    for (size_t i = 0; i < page_count(bytes); i++)
        region->pages[i].card = ON_HOST;
    counts.managed_allocations += kind == REGION_MANAGED;
    return regions = region;
}

struct region *region_at(CUdeviceptr address)
{
    struct region *region = regions;
    while (region && address - (uintptr_t)region->start >= region->bytes)
        region = region->next;
    return region;
}

void region_destroy(struct region *region)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        for (const struct operation *operation = stream->first; operation; operation = operation->next)
            counts.frees_under_prefetch +=
                operation->kind == RUN_PREFETCH && region_at(operation->start) == region;
    while (machine_step())
        continue;
    for (size_t i = 0; i < page_count(region->bytes); i++)
        send_to_host(&region->pages[i]);
    if (region->kind == REGION_DEVICE)
        used_pages[region->card] -= page_count(region->bytes);
    if (region->kind != REGION_REGISTERED)
        munmap(region->start, region->bytes);
    struct region **link = &regions;
    while (*link != region)
        link = &(*link)->next;
    *link = region->next;
    free(region);
}

void machine_reset(int card)
{
    while (machine_step())
        continue;
    for (struct region *region = regions, *next = NULL; region; region = next) {
        next = region->next;
        if (region->card == card)
            region_destroy(region);
    }
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->card == card && stream->priority < 0)
            stream->card = ON_HOST; /* any later use counts as one in the wrong context */
}

size_t machine_free_bytes(int card)
{
    return (MOCK_CARD_PAGES - used_pages[card]) * (size_t)MOCK_PAGE;
}

/* The managed pages that hold the bytes. */
static size_t pages_of(CUdeviceptr start, size_t bytes, struct page **first)
{
    struct region *region = region_at(start);
    if (!region || start + bytes > (uintptr_t)region->start + region->bytes) {
        fprintf(stderr, "mock: illegal address %#llx+%zu\n", start, bytes);
        abort();
    }
    size_t offset = start - (uintptr_t)region->start;
    *first = &region->pages[offset / MOCK_PAGE];
    return region->kind == REGION_MANAGED ? page_count(offset + bytes) - offset / MOCK_PAGE : 0;
}

static void touch(const void *start, size_t bytes)
{
    struct page *page = NULL;
    for (size_t left = pages_of((uintptr_t)start, bytes, &page); left > 0; left--, page++) {
        uint64_t queued = page->queued[running_card];
        counts.early_kernels += page->card != running_card && queued && queued < running->serial;
        counts.fault_bytes += migrate(page, running_card) ? MOCK_PAGE : 0;
        mark_used(page);
    }
}

static void prefetch(const struct operation *operation)
{
    int card = operation->destination;
    struct page *page = NULL;
    for (size_t left = pages_of(operation->start, operation->bytes, &page); left > 0; left--, page++) {
        if (card == ON_HOST) {
            counts.evicted_bytes += migrate(page, card) ? MOCK_PAGE : 0;
            continue;
        }
        page->queued[card] = 0;
        if (!migrate(page, card))
            continue;
        counts.prefetch_bytes += MOCK_PAGE;
        page->unused = true;
        if (counts.peak_unused_bytes < ++unused_pages[card] * MOCK_PAGE)
            counts.peak_unused_bytes = unused_pages[card] * MOCK_PAGE;
    }
}

/* A page may be in several queued prefetches; it remembers the oldest. */
static void note_queued(const struct operation *operation)
{
    if (operation->kind != RUN_PREFETCH || operation->destination == ON_HOST)
        return;
    struct page *page = NULL;
    for (size_t left = pages_of(operation->start, operation->bytes, &page); left > 0; left--, page++)
        if (!page->queued[operation->destination])
            page->queued[operation->destination] = operation->serial;
}

CUstream stream_create(int card, int priority)
{
    CUstream stream = calloc(1, sizeof *stream);
    if (!stream)
        abort();
    *stream = (struct CUstream_st){.next = streams, .card = card, .priority = priority};
    return streams = stream;
}

void stream_push(CUstream stream, const struct operation *operation)
{
    struct operation *copy = malloc(sizeof *copy);
    if (!copy)
        abort();
    *copy = *operation;
    copy->serial = ++serials;
    *(stream->first ? &stream->last->next : &stream->first) = copy;
    stream->last = copy;
    note_queued(copy);
}

/* Seeds take turns to run transfers as early as they can, as late as they can, and at random. */
static CUstream choose_stream(void)
{
    CUstream chosen = NULL;
    uint64_t best = 0;
    for (CUstream stream = streams; stream; stream = stream->next) {
        const struct operation *head = stream->first;
        if (!head || (head->kind == RUN_WAIT && head->awaited->finished < head->awaited_serial))
            continue;
        bool favoured = seed % 3 != 2 && (stream->priority < 0) == (seed % 3 == 0);
        uint64_t score = (uint64_t)favoured << 32 | (draw() + 1);
        if (score > best) {
            best = score;
            chosen = stream;
        }
    }
    return chosen;
}

bool machine_step(void)
{
    CUstream stream = choose_stream();
    if (!stream)
        return false;
    struct operation *operation = stream->first;
    stream->first = operation->next;
    if (operation->kind == RUN_KERNEL) {
        running = operation;
        running_card = stream->card;
        operation->kernel.body(operation->arguments, touch);
        counts.kernels++;
    } else if (operation->kind == RUN_PREFETCH) {
        prefetch(operation);
        for (const struct operation *later = stream->first; later; later = later->next)
            note_queued(later);
    }
    stream->finished = operation->serial;
    free(operation);
    return true;
}

void stream_reach(CUstream stream, uint64_t serial)
{
    while (stream->finished < serial) {
        if (!machine_step()) {
            fputs("mock: deadlock\n", stderr);
            abort();
        }
    }
}

void machine_drain(int card)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->card == card && stream->first)
            stream_reach(stream, stream->last->serial);
}
