#include "devmem/host/strided_copy.h"

#include "devmem/host/large_blocks.h"
#include "devmem/process/exits.h"
#include "devmem/process/forks.h"
#include "devmem/process/signals.h"
#include "devmem/process/threads.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

enum { CALLS_BEFORE_SPREADING = 8, SHORTEST_PART = 256, REST_PER_LOSS = 16 };

/* Times are nanoseconds. */
enum {
    LONGEST_GAP = 100000,
    SLOWEST_ELEMENT = 50,
    TRIAL = 4000000,
    SHORTEST_REST = 2 * TRIAL,
    RECENT = 100000000
};
static const int64_t longest_rest = 2000000000;

_Atomic bool strided_copies_tuned;
static int most_threads;

/* This thread's calls in quick succession. Its address also names the thread. */
static _Thread_local struct copy_run {
    int64_t last_start;
    int calls, threads;
} run __attribute__((tls_model("initial-exec")));

static struct copy_run *_Atomic last_caller, *_Atomic team_owner;
static _Atomic int64_t rest_until;

/* The owner's. */
static struct {
    int64_t spent, alone; /* what the calls took, and would have taken one thread */
    int64_t rest;
} trial;

static void stop_in_child(void)
{
    strided_copies_tuned = false;
}

AROUND_FORK(FORK_STRIDED_COPIES, .in_child = stop_in_child)

void strided_copies_begin(int threads)
{
    most_threads = threads;
    strided_copies_tuned = threads > 1;
}

struct extent {
    uintptr_t begin, end;
};

/* Moves `start` to the first element. False if the vector cannot exist. */
static bool locate(char **start, int64_t *stride, int64_t count, int64_t size, struct extent *extent)
{
    int64_t reach = 0;
    if (*stride == 0 || __builtin_mul_overflow(*stride, size, stride) ||
        __builtin_mul_overflow(*stride, count - 1, &reach) || reach == INT64_MIN)
        return false;
    *extent =
        (struct extent){(uintptr_t)*start, (uintptr_t)*start + (uintptr_t)labs(reach) + (uintptr_t)size};
    *start -= smaller(reach, 0);
    return true;
}

/* The order of the elements matters where the vectors overlap, and dense ones are quick as it is. */
static bool suits_team(struct strided_copy *copy)
{
    struct extent from, to;
    return locate(&copy->from, &copy->from_stride, copy->count, copy->size, &from) &&
           locate(&copy->to, &copy->to_stride, copy->count, copy->size, &to) &&
           (from.end <= to.begin || to.end <= from.begin) &&
           (labs(copy->from_stride) >= CACHE_LINE || labs(copy->to_stride) >= CACHE_LINE);
}

static int threads_at_hand(void)
{
    int saved_errno = errno;
    cpu_set_t cpus;
    int allowed = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    errno = saved_errno;
    return (int)smaller(allowed, most_threads);
}

/* A run of copies is a transposition, and the strided vector reaches across the whole matrix. */
static void begin_run(const struct strided_copy *copy)
{
    bool gathers = copy->to_stride == copy->size;
    sigset_t mask = signals_hold(0);
    large_blocks_note_matrix(
        copy->to, (size_t)(copy->count * labs(gathers ? copy->from_stride : copy->to_stride)), gathers);
    signals_release(&mask);
    run.threads = threads_at_hand();
}

/* Threads that call by turns keep ending each other's runs, and so are left alone. */
static bool is_in_run(const struct strided_copy *copy, int64_t now)
{
    if (last_caller != &run || (now - run.last_start - LONGEST_GAP) / SLOWEST_ELEMENT > copy->count) {
        last_caller = &run;
        run.calls = 0;
    }
    run.last_start = now;
    if (run.calls < CALLS_BEFORE_SPREADING && ++run.calls == CALLS_BEFORE_SPREADING)
        begin_run(copy);
    return run.calls == CALLS_BEFORE_SPREADING && run.threads > 1;
}

bool strided_copies_are_recent(void)
{
    return run.calls == CALLS_BEFORE_SPREADING && clock_nanoseconds() - run.last_start < RECENT;
}

/* Busy cores, a quota and long gaps all show as a lack of gain, and each such trial doubles the rest. */
static void judge(int64_t spent, int64_t alone, int64_t now)
{
    trial.spent += spent;
    trial.alone += alone;
    if (trial.spent < TRIAL)
        return;
    bool gained = trial.spent < trial.alone / 5 * 4;
    int64_t loss = trial.spent - smaller(trial.alone, trial.spent);
    trial.rest = gained ? trial.rest / 2
                        : smaller(2 * trial.rest + SHORTEST_REST + REST_PER_LOSS * loss, longest_rest);
    rest_until = gained ? now : now + trial.rest;
    trial.spent = trial.alone = 0;
}

struct spreading {
    struct strided_copy copy;
    bool done;
};

static void spread(void *context)
{
    struct spreading *spreading = context;
    struct copy_run *nobody = NULL;
    if (!atomic_compare_exchange_strong(&team_owner, &nobody, &run))
        return;
    int64_t count = spreading->copy.count;
    int parts = copy_team_gather((int)smaller(run.threads, count / SHORTEST_PART));
    int64_t start = clock_nanoseconds();
    copy_team_start(&spreading->copy, parts);
    int64_t own_part = clock_nanoseconds() - start;
    copy_team_finish();
    int64_t now = clock_nanoseconds();
    judge(now - start, smaller(own_part * parts, count * SLOWEST_ELEMENT), now);
    spreading->done = true;
    team_owner = NULL;
}

static void abandon(void *context)
{
    (void)context;
    if (team_owner != &run)
        return;
    copy_team_abandon();
    team_owner = NULL;
}

bool strided_copy_spread(int64_t count, const void *from, int64_t from_step, void *to, int64_t to_step,
                         enum element element)
{
    struct spreading spreading = {
        {(char *)from, to, from_step, to_step, count, (int64_t)element_size(element)}, false};
    if (!strided_copies_tuned || count < SHORTEST_SPREAD_COPY || !suits_team(&spreading.copy))
        return false;
    int64_t now = clock_nanoseconds();
    if (is_in_run(&spreading.copy, now) && now >= rest_until)
        call_guarded(spread, abandon, &spreading);
    return spreading.done;
}
