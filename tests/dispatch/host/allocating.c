/* Makes one BLAS call, and then uses large blocks in the way that its argument names. Prints one figure. */
#include <assert.h>
#include <errno.h>
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void dgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc);

static const size_t mebibyte = 1 << 20, page = 4096, large = 64 << 20;

static long kibibytes(const char *path, const char *field)
{
    char line[256];
    long value = -1;
    FILE *file = fopen(path, "r");
    while (fgets(line, sizeof line, file))
        if (strncmp(line, field, strlen(field)) == 0)
            value = strtol(line + strlen(field), NULL, 10);
    fclose(file);
    return value;
}

static long status(const char *field)
{
    return kibibytes("/proc/self/status", field);
}

static long faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

static char *touched(char *block, size_t bytes, size_t step, char value)
{
    assert(block);
    for (size_t at = 0; at < bytes; at += step)
        block[at] = value;
    return block;
}

static char *filled(size_t bytes)
{
    return touched(malloc(bytes), bytes, page, 1);
}

static char *allocate_somehow(int way, size_t bytes)
{
    void *block = NULL;
    if (way % 4 == 3)
        assert(posix_memalign(&block, 64, bytes) == 0);
    else
        block = way % 4 == 0   ? malloc(bytes)
                : way % 4 == 1 ? memalign(128, bytes)
                               : aligned_alloc(256, bytes);
    static const size_t alignments[] = {16, 128, 256, 64};
    assert((uintptr_t)block % alignments[way % 4] == 0 && malloc_usable_size(block) >= bytes);
    return block;
}

static long reuse(void)
{
    free(touched(allocate_somehow(2, large), large, page, 1));
    long before = faults();
    for (int way = 0; way < 4; way++)
        free(touched(allocate_somehow(way, large >> way / 3), large >> way / 3, page, 1));
    return faults() - before;
}

static long huge_pages(void)
{
    char *block = touched(malloc(large), large / 8, page, 1);
    usleep(100000);
    touched(block, large, page, 1);
    long huge = kibibytes("/proc/self/smaps_rollup", "AnonHugePages:");
    free(block);
    return huge;
}

static long peak_of_growing_sizes(void)
{
    for (size_t bytes = large; bytes <= 3 * large; bytes += large / 2)
        free(filled(bytes));
    return status("VmHWM:");
}

static long peak_of_small_blocks(void)
{
    free(filled(3 * large));
    void **chain = NULL;
    for (size_t bytes = 0; bytes < 3 * large; bytes += page) {
        void **link = malloc(page);
        *link = chain;
        chain = link;
    }
    return chain ? status("VmHWM:") : 0;
}

static long peak_of_late_touches(void)
{
    char *zeros = calloc(3, large);
    free(filled(3 * large));
    free(touched(zeros, 3 * large, page, 1));
    return status("VmHWM:");
}

static long peak_of_untouched_reuse(void)
{
    free(filled(4 * large));
    char *result = malloc(4 * large);
    result[large + page] = 7;
    free(filled(4 * large));
    assert(result[large + page] == 7);
    free(touched(result, 4 * large, page, 1));
    return status("VmHWM:");
}

/* A reused block is filled from `first` to `end` eighths of its length, and a second one in full. */
static long peak_after_filling(size_t first, size_t end, size_t resized)
{
    const size_t bytes = 4 * large, eighth = bytes / 8;
    free(filled(bytes));
    char *block = malloc(bytes);
    touched(block + first * eighth, (end - first) * eighth, sizeof(double), 7);
    block = resized ? realloc(block, resized) : block;
    free(filled(bytes));
    for (size_t at = first * eighth; at < end * eighth; at += page)
        assert(block[at] == 7);
    free(block);
    return status("VmHWM:");
}

static long peak_of_reuse_filled_at_the_start(void)
{
    return peak_after_filling(0, 2, 0);
}

static long peak_of_reuse_filled_in_the_middle(void)
{
    return peak_after_filling(3, 5, 0);
}

static long peak_of_reuse_that_is_resized(void)
{
    return peak_after_filling(0, 1, 5 * large);
}

static long room_for_a_new_block(void)
{
    long before = status("VmRSS:");
    free(filled(4 * large));
    char *reused = malloc(4 * large), *fresh = malloc(4 * large);
    long held = status("VmRSS:") - before;
    free(reused), free(fresh);
    return held;
}

static long idle(void)
{
    long before = status("VmRSS:");
    free(filled(large));
    assert(status("VmRSS:") - before > (long)large / 2048);
    sleep(3);
    return status("VmRSS:") - before;
}

static long limit(void)
{
    struct rlimit old;
    getrlimit(RLIMIT_AS, &old);
    for (int way = 0; way < 3; way++) {
        free(filled(large));
        setrlimit(RLIMIT_AS, &(struct rlimit){(rlim_t)status("VmSize:") * 1024 + mebibyte, old.rlim_max});
        void *block = way == 0 ? malloc(large) : way == 1 ? calloc(1, large) : realloc(malloc(1), large);
        long holding = status("VmSize:");
        free(touched(block, large, page, 1));
        assert(holding - status("VmSize:") > (long)large / 2048);
        setrlimit(RLIMIT_AS, &old);
    }
    return 0;
}

static long sparse(void)
{
    const size_t bytes = 16 * large;
    long before = status("VmRSS:");
    free(filled(large));
    char *zeros = calloc(1, large), *blocks[] = {calloc(1, bytes), malloc(bytes)};
    for (size_t at = 0; at < large; at += mebibyte)
        assert(zeros[at] == 0);
    for (int i = 0; i < 2; i++) {
        touched(blocks[i], 4 * mebibyte, page, 1);
        usleep(20000);
        touched(blocks[i], bytes, mebibyte, 1);
    }
    long grown = status("VmRSS:") - before;
    free(zeros), free(blocks[0]), free(blocks[1]);
    return grown;
}

/* A copy would fault again on pages that were filled before. */
static long growth(void)
{
    free(filled(large));
    long before = faults();
    char *block = filled(large);
    for (size_t bytes = large; bytes < 2 * large; bytes += mebibyte) {
        char *grown = realloc(block, bytes + mebibyte);
        assert(grown && grown[0] == 1 && grown[bytes - page] == 1);
        block = grown;
        touched(block + bytes, mebibyte, page, 1);
    }
    free(block);
    return faults() - before;
}

/* Most of these need no system call, and must not get one. */
static long small_steps(void)
{
    char *block = filled(large);
    clock_t start = clock();
    for (size_t more = 0; more < mebibyte; more++)
        block = realloc(block, large + more);
    free(block);
    return (long)(clock() - start) / (CLOCKS_PER_SEC / 1000);
}

static void *churn(void *mark)
{
    for (int way = 0; way < 12; way++) {
        size_t bytes = (33 + (size_t)(way % 3)) * mebibyte;
        char *block = touched(allocate_somehow(way / 3, bytes), bytes, page, *(char *)mark);
        for (size_t at = 0; at < bytes; at += page)
            assert(block[at] == *(char *)mark);
        free(block);
    }
    return NULL;
}

static long threads(void)
{
    pthread_t other;
    pthread_create(&other, NULL, churn, "a");
    churn("b");
    return pthread_join(other, NULL);
}

static long forks(void)
{
    pthread_t other;
    pthread_create(&other, NULL, churn, "a");
    for (int i = 0; i < 8; i++) {
        int result = -1;
        if (fork() == 0) {
            alarm(20);
            char *block = filled(large / 2 + mebibyte);
            long holding = status("VmSize:");
            free(block);
            _exit(status("VmSize:") >= holding);
        }
        assert(wait(&result) > 0 && result == 0);
    }
    return pthread_join(other, NULL);
}

static long caller_state(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    errno = EDOM;
    for (int i = 0; i < 2; i++)
        free(filled(large));
    void *block = NULL;
    assert(errno == EDOM && !fetestexcept(FE_ALL_EXCEPT));
    assert(posix_memalign(&block, 24, large) == EINVAL && posix_memalign(&block, 4, large) == EINVAL &&
           !block);
    volatile size_t too_much = SIZE_MAX - page;
    assert(!malloc(too_much) && errno == ENOMEM && !calloc(too_much, 2));
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, SIGINT);
}

int main(int argc, char **argv)
{
#define SCENARIO(name) \
    { \
#name, name \
    }
    static const struct {
        const char *name;
        long (*run)(void);
    } scenarios[] = {SCENARIO(reuse),
                     SCENARIO(huge_pages),
                     SCENARIO(peak_of_growing_sizes),
                     SCENARIO(peak_of_small_blocks),
                     SCENARIO(peak_of_late_touches),
                     SCENARIO(peak_of_untouched_reuse),
                     SCENARIO(peak_of_reuse_filled_at_the_start),
                     SCENARIO(peak_of_reuse_filled_in_the_middle),
                     SCENARIO(peak_of_reuse_that_is_resized),
                     SCENARIO(room_for_a_new_block),
                     SCENARIO(idle),
                     SCENARIO(limit),
                     SCENARIO(sparse),
                     SCENARIO(growth),
                     SCENARIO(small_steps),
                     SCENARIO(threads),
                     SCENARIO(forks),
                     SCENARIO(caller_state)};
    static double a[64], c[64], one = 1;
    int n = 8;
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n);
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            return printf("%ld\n", scenarios[i].run()) < 0;
    return EXIT_FAILURE;
}
