/* Runs of strided copies over several threads. */
#include "devmem/host/strided_copy.h"
#include "devmem/process/threads.h"
#include "tests/dispatch/level3/cases.h"
#include "tests/support/random.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { COUNT = 4000, STEP = 24, BYTES = COUNT * STEP * 16, RUN = 20 };

static char source[BYTES], target[BYTES], expected[BYTES];

/* False if this process has too few CPUs. */
static bool keep_to_cpus(int count)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    for (int cpu = 0; CPU_COUNT(&cpus) > count; cpu++)
        CPU_CLR(cpu, &cpus);
    return sched_setaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == count;
}

static bool spread_column(void)
{
    return strided_copy_spread(COUNT, source, STEP, target, 1, ELEMENT_Z);
}

static int spread_in_run(int64_t count, const void *from, int64_t from_step, void *to, int64_t to_step)
{
    int spread = 0;
    for (int i = 0; i < RUN; i++)
        spread += strided_copy_spread(count, from, from_step, to, to_step, ELEMENT_D);
    return spread;
}

static int64_t place(int64_t index, int64_t count, int64_t step)
{
    return step > 0 ? index * step : (index + 1 - count) * step;
}

static void exactly_the_calls_elements_are_copied(int threads)
{
    strided_copies_begin(2 + 5 * threads);
    struct rng rng = {(uint64_t)threads};
    for (size_t i = 0; i < BYTES; i++)
        source[i] = (char)random_bits(&rng);
    for (int round = 0; round < repetitions(24); round++) {
        enum element element = (enum element)(round % ELEMENT_COUNT);
        int64_t size = (int64_t)element_size(element),
                count = random_between(&rng, SHORTEST_SPREAD_COPY, COUNT);
        int64_t steps[2] = {random_between(&rng, 1, STEP), random_between(&rng, 1, STEP)};
        steps[random_between(&rng, 0, 1)] = random_between(&rng, 16, STEP);
        for (int i = 0; i < 2; i++)
            steps[i] *= random_one_in(&rng, 3) ? -1 : 1;
        for (int64_t i = 0; i < count; i++)
            memcpy(expected + place(i, count, steps[1]) * size, source + place(i, count, steps[0]) * size,
                   (size_t)size);
        feclearexcept(FE_ALL_EXCEPT);
        errno = EDOM;
        while (!strided_copy_spread(count, source, steps[0], target, steps[1], element))
            continue;
        REQUIRE(memcmp(target, expected, BYTES) == 0 && errno == EDOM && !fetestexcept(FE_ALL_EXCEPT));
    }
}

/* The matrix ends at a page that may not be touched, which the hints for further columns point into. */
static void a_transposition_stays_within_its_matrices(int scatters)
{
    enum { COLUMNS = 64, MATRIX_BYTES = COUNT * COLUMNS * 8, GUARD_BYTES = 1 << 16 };
    strided_copies_begin(3);
    int64_t *matrices[2];
    for (int i = 0; i < 2; i++) {
        size_t bytes = (size_t)divide_up(MATRIX_BYTES, GUARD_BYTES) * GUARD_BYTES;
        char *mapping = mmap(NULL, bytes + GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        REQUIRE(mprotect(mapping, bytes, PROT_READ | PROT_WRITE) == 0);
        matrices[i] = (int64_t *)(mapping + bytes - MATRIX_BYTES);
    }
    int64_t *by_rows = matrices[0], *by_columns = matrices[1];
    for (int64_t i = 0; i < (int64_t)COUNT * COLUMNS; i++)
        matrices[scatters][i] = i + 1;
    for (int64_t column = 0; column < COLUMNS; column++) {
        int64_t *dense = by_columns + column * COUNT, *strided = by_rows + column;
        while (scatters ? !strided_copy_spread(COUNT, dense, 1, strided, COLUMNS, ELEMENT_D)
                        : !strided_copy_spread(COUNT, strided, COLUMNS, dense, 1, ELEMENT_D))
            continue;
    }
    for (int64_t i = 0; i < (int64_t)COUNT * COLUMNS; i++)
        REQUIRE(by_rows[i] == by_columns[i % COLUMNS * COUNT + i / COLUMNS] && by_rows[i] > 0);
}

static void unsuitable_calls_are_left_alone(int variant)
{
    (void)variant;
    REQUIRE(spread_in_run(COUNT, source, STEP, target, 1) == 0);
    strided_copies_begin(1);
    REQUIRE(spread_in_run(COUNT, source, STEP, target, 1) == 0);
    strided_copies_begin(2);
    REQUIRE(spread_in_run(SHORTEST_SPREAD_COPY - 1, source, STEP, target, 1) == 0);
    REQUIRE(spread_in_run(COUNT, source, 1, target, 1) == 0);
    REQUIRE(spread_in_run(COUNT, source, 0, target, STEP) == 0);
    REQUIRE(spread_in_run(COUNT, source, STEP, target, 0) == 0);
    REQUIRE(spread_in_run(COUNT, source, STEP, source + 8, -STEP) == 0);
    REQUIRE(spread_in_run(COUNT, source, INT64_MAX / 16, target, 1) == 0);
    for (int i = 0; i < RUN; i++) {
        usleep(1000);
        REQUIRE(!spread_column());
    }
    REQUIRE(keep_to_cpus(1) && spread_in_run(COUNT, source, STEP, target, 1) == 0);
}

static void *call_once(void *spread)
{
    *(bool *)spread = spread_column();
    return NULL;
}

static void another_caller_ends_the_run(int variant)
{
    (void)variant;
    strided_copies_begin(2);
    while (!spread_column())
        continue;
    bool spread = true;
    pthread_t other;
    pthread_create(&other, NULL, call_once, &spread);
    pthread_join(other, NULL);
    REQUIRE(!spread && !spread_column());
}

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void the_threads_sleep_after_a_run(int variant)
{
    (void)variant;
    strided_copies_begin(4);
    for (int spread = 0; spread < RUN;)
        spread += spread_column();
    double before = cpu_seconds();
    usleep(200000);
    REQUIRE_THAT(cpu_seconds() - before, <, 0.01);
}

static void *spin(void *unused)
{
    for (;;)
        thread_pause();
    return unused;
}

static void it_stands_back_on_busy_cores(int variant)
{
    (void)variant;
    REQUIRE(keep_to_cpus(2));
    strided_copies_begin(2);
    pthread_t other;
    for (int i = 0; i < 8; i++)
        pthread_create(&other, NULL, spin, NULL);
    double spreading = 0, start = clock_seconds(), now = start;
    while (now < start + 0.6) {
        double before = now;
        bool spread = spread_column();
        now = clock_seconds();
        spreading += spread ? now - before : 0;
    }
    REQUIRE_THAT(spreading, <, (now - start) / 2);
}

static void a_forked_child_copies_by_itself(int variant)
{
    if (variant) {
        REQUIRE(spread_in_run(COUNT, source, STEP, target, 1) == 0);
        return;
    }
    strided_copies_begin(2);
    while (!spread_column())
        continue;
    REQUIRE(child_passed(child_start(a_forked_child_copies_by_itself, 1)));
}

static sigjmp_buf interrupted;

static void jump(int number)
{
    siglongjmp(interrupted, number);
}

static void nothing_is_written_after_a_jump(int variant)
{
    (void)variant;
    strided_copies_begin(2);
    memset(source, 1, BYTES);
    signal(SIGVTALRM, jump);
    for (volatile int round = 0; round < repetitions(30); round++) {
        while (!spread_column())
            continue;
        if (!sigsetjmp(interrupted, 1)) {
            setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 100}, NULL);
            for (;;)
                spread_column();
        }
        memset(target, 0, (size_t)COUNT * 16);
        usleep(300);
        REQUIRE(!memchr(target, 1, (size_t)COUNT * 16));
    }
}

int main(int argc, char **argv)
{
    enum { SKIPPED = 77 };
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) < 2) {
        puts("skipped: needs two CPUs");
        return SKIPPED;
    }
    static const struct test_case cases[] = {
        CASE(exactly_the_calls_elements_are_copied, 2, 0),
        CASE(a_transposition_stays_within_its_matrices, 2, 0),
        CASE(unsuitable_calls_are_left_alone, 1, 0),
        CASE(another_caller_ends_the_run, 1, 0),
        CASE(the_threads_sleep_after_a_run, 1, 0),
        CASE(it_stands_back_on_busy_cores, 1, 0),
        CASE(a_forked_child_copies_by_itself, !SANITIZED, 0),
        CASE(nothing_is_written_after_a_jump, !SANITIZED, 0),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
