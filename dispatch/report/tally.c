#include "dispatch/report/tally.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char signature[] = "ulms tally " ULMS_VERSION;

static struct tally *map(int file)
{
    int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    void *memory = mmap(NULL, sizeof(struct tally), PROT_READ | PROT_WRITE, flags, file, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

struct tally *tally_create(int file)
{
    /* Blocks are reserved now: a full disk would otherwise end the counting program with SIGBUS. */
    if (file >= 0 && posix_fallocate(file, 0, sizeof(struct tally)) != 0)
        return NULL;
    struct tally *tally = map(file);
    if (tally) {
        memcpy(tally->signature, signature, sizeof signature);
        timeline_restart(&tally->timeline, timeline_now());
    }
    return tally;
}

struct tally *tally_open(const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return NULL;
    struct stat status;
    struct tally *tally = fstat(file, &status) == 0 && status.st_size == sizeof *tally ? map(file) : NULL;
    close(file);
    if (tally && memcmp(tally->signature, signature, sizeof signature) != 0) {
        tally_close(tally);
        return NULL;
    }
    return tally;
}

void tally_close(struct tally *tally)
{
    munmap(tally, sizeof *tally);
}

void tally_restart(struct tally *tally, int64_t moment)
{
    for (struct tally_routine *at = tally->routines; at < tally->routines + TALLY_ROUTINES; at++) {
        if (!at->name.written)
            continue;
        for (int i = 0; i < TOTAL_COUNT; i++)
            at->totals[i] = 0;
        for (int i = 0; i < CALLED_COUNT; i++)
            at->called[i] = 0;
        for (int i = 0; i < TALLY_REASONS; i++)
            at->reason_calls[i] = at->reason_time[i] = 0;
        at->forwarded_calls = at->forwarded_time = 0;
        at->gpus = 0;
    }
    struct tally_prediction *prediction = &tally->prediction;
    prediction->savings.total = prediction->starts = prediction->gpu_calls = prediction->gpu_time = 0;
    shapes_restart(&tally->shapes);
    timeline_restart(&tally->timeline, moment);
}

/* FNV-1a, never 0. */
static uint64_t key_of(const char *text)
{
    uint64_t hash = 0xCBF29CE484222325;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001B3;
    return hash ? hash : 1;
}

/* Whether the label is, or has now become, that of `text`. */
static bool claim(struct tally_label *label, uint64_t key, const char *text)
{
    uint64_t held = atomic_load_explicit(&label->key, memory_order_relaxed);
    if (held != 0 || !atomic_compare_exchange_strong(&label->key, &held, key))
        return held == key;
    memcpy(label->text, text, strnlen(text, sizeof label->text - 1));
    label->written = true;
    return true;
}

static struct tally_routine *find_routine(struct tally *tally, const char *name)
{
    uint64_t key = key_of(name);
    for (int probe = 0; probe < TALLY_ROUTINES; probe++) {
        struct tally_routine *routine = &tally->routines[(key + probe) % TALLY_ROUTINES];
        if (claim(&routine->name, key, name))
            return routine;
    }
    return NULL;
}

static int find_reason(struct tally_routine *routine, const char *reason)
{
    uint64_t key = key_of(reason);
    int slot = 0;
    while (slot < TALLY_REASONS - 1 && !claim(&routine->reasons[slot], key, reason))
        slot++;
    if (slot == TALLY_REASONS - 1)
        claim(&routine->reasons[slot], key_of("other reasons"), "other reasons");
    return slot;
}

static int64_t whole(double amount)
{
    return __builtin_isless(__builtin_fabs(amount), 1e18) ? (int64_t)amount : 0;
}

static void add(_Atomic int64_t *total, double amount)
{
    if (amount != 0)
        atomic_fetch_add_explicit(total, whole(amount), memory_order_relaxed);
}

static void count_wall_time(struct timeline *timeline, const struct outcome *outcome)
{
    enum activity activity = outcome->forwarded            ? ACTIVITY_FORWARDED
                             : outcome->route == ROUTE_CPU ? ACTIVITY_CPU
                                                           : ACTIVITY_GPU;
    int64_t now = timeline_now();
    timeline_add(timeline, activity,
                 now - whole((outcome->seconds + spending_seconds(outcome->nested)) * 1e9), now);
}

static void count_covered(struct tally_routine *routine, const struct outcome *outcome)
{
    _Atomic int64_t *totals = routine->totals;
    bool on_cpu = outcome->route == ROUTE_CPU;
    add(&totals[on_cpu ? TOTAL_CPU_CALLS : TOTAL_GPU_CALLS], 1);
    add(&totals[on_cpu ? TOTAL_CPU_TIME : TOTAL_GPU_TIME], outcome->seconds * 1e9);
    add(&totals[on_cpu ? TOTAL_PREDICTED_CPU_TIME : TOTAL_PREDICTED_GPU_TIME],
        outcome->predicted_seconds * 1e9);
    add(&totals[TOTAL_HYBRID_CALLS], outcome->route == ROUTE_HYBRID);
    add(&totals[TOTAL_RECOVERED_CALLS], outcome->recovered);
    add(&totals[TOTAL_BYTES_UP], outcome->bytes_up);
    add(&totals[TOTAL_BYTES_DOWN], outcome->bytes_down);
    add(&totals[TOTAL_BYTES_PEER], outcome->bytes_peer);
    add(&totals[TOTAL_BYTES_REUSED], outcome->bytes_reused);
    add(&totals[TOTAL_SAVED_TIME], own_spending(outcome).saved_seconds * 1e9);
    if (!on_cpu)
        routine->gpus |= outcome->gpus;
    else if (outcome->reason)
        routine->reason_calls[find_reason(routine, outcome->reason)]++;
}

static void count_called(struct tally *tally, struct tally_routine *routine, const struct outcome *outcome)
{
    _Atomic int64_t *called = routine->called;
    struct spending spent = spending_plus(own_spending(outcome), 1, outcome->nested);
    bool on_cpu = outcome->route == ROUTE_CPU;
    add(&called[on_cpu ? CALLED_CPU_CALLS : CALLED_GPU_CALLS], 1);
    add(&called[CALLED_BYTES], spent.bytes);
    add(&called[CALLED_GPU_TIME], spent.gpu_seconds * 1e9);
    add(&called[CALLED_CPU_TIME], spent.cpu_seconds * 1e9);
    add(&called[CALLED_SAVED_TIME], spent.saved_seconds * 1e9);
    if (on_cpu && reason_of(outcome))
        add(&routine->reason_time[find_reason(routine, reason_of(outcome))], spent.cpu_seconds * 1e9);
    if (outcome->shape.sizes[1] > 0)
        shapes_count(&tally->shapes, (unsigned)(routine - tally->routines), &outcome->shape,
                     whole(spending_seconds(spent) * 1e9));
}

void tally_count(struct tally *tally, const struct outcome *outcome)
{
    count_wall_time(&tally->timeline, outcome);
    struct tally_routine *routine = find_routine(tally, outcome->routine);
    if (!routine)
        return;
    if (outcome->forwarded) {
        add(&routine->forwarded_calls, 1);
        add(&routine->forwarded_time, outcome->seconds * 1e9);
    } else {
        count_covered(routine, outcome);
    }
    if (!outcome->inner)
        count_called(tally, routine, outcome);
}

void tally_name_card(struct tally *tally, const char *card)
{
    struct tally_prediction *prediction = &tally->prediction;
    if (card && !atomic_exchange(&prediction->named, true))
        memcpy(prediction->card, card, strnlen(card, sizeof prediction->card - 1));
}

void tally_count_prediction(struct tally *tally, const struct predicted_change *change)
{
    struct tally_prediction *prediction = &tally->prediction;
    prediction->starts += change->starts;
    prediction->gpu_calls += change->gpu_calls;
    prediction->gpu_time += change->gpu_time;
    prediction->busy_until = timeline_now() + change->busy_time;
}
