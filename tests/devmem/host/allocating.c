/* Makes one BLAS call, and then uses large blocks in the way that its argument names. Prints one figure. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void dgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc);
void dcopy_(const int *n, const double *x, const int *incx, double *y, const int *incy);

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

static char *as_operand(char *block, size_t bytes)
{
    static double x[1 << 16], y[1024], one = 1;
    int m = 1024, n = 1, k = (int)(bytes / sizeof y);
    assert((size_t)k <= sizeof x / sizeof *x);
    dgemm_("N", "N", &m, &n, &k, &one, (double *)block, &m, x, &k, &one, y, &m);
    return block;
}

static char *matrix(size_t bytes)
{
    return as_operand(filled(bytes), bytes);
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

static long faults_in_reuse(void)
{
    long before = faults();
    for (int way = 0; way < 3; way++)
        free(touched(allocate_somehow(way, large), large, page, 1));
    free(touched(allocate_somehow(3, large), large, page, 1));
    return faults() - before;
}

static long reuse(void)
{
    free(as_operand(touched(allocate_somehow(2, large), large, page, 1), large));
    return faults_in_reuse();
}

static long reuse_of_no_matrix(void)
{
    free(matrix(2 * large));
    free(filled(large));
    return faults_in_reuse();
}

static long reuse_of_a_block_with_a_small_operand(void)
{
    free(as_operand(touched(allocate_somehow(2, large), large, page, 1), large / 6));
    return faults_in_reuse();
}

static long reuse_of_a_stack_of_operands(void)
{
    char *stack = touched(allocate_somehow(2, large), large, page, 1);
    for (size_t at = 0; at < large; at += large / 16)
        as_operand(stack + at, large / 16);
    free(stack);
    return faults_in_reuse();
}

static long reuse_cut_down(void)
{
    free(matrix(large));
    free(matrix(2 * large));
    long before = faults();
    free(filled(large));
    return faults() - before;
}

static long huge_kibibytes(void)
{
    return kibibytes("/proc/self/smaps_rollup", "AnonHugePages:");
}

static long huge_pages_of_a_transposition(void)
{
    const int order = 2896, one = 1;
    double *from = (double *)filled(large), *to = malloc(large);
    long before = huge_kibibytes();
    for (int col = 0; col < order; col++)
        dcopy_(&order, from + col, &order, to + (size_t)col * order, &one);
    long huge = huge_kibibytes() - before;
    free(from), free(to);
    return huge;
}

/* NumPy asks for them itself, and the next owner has not. */
static long huge_pages_of_a_later_block(void)
{
    char *block = touched(memalign(page, large), large, page, 1);
    madvise(block, large, MADV_HUGEPAGE);
    free(as_operand(block, large));
    char *reused = malloc(large), *other = filled(large + large / 2);
    long huge = huge_kibibytes();
    huge = (touched(reused, large, 2 * mebibyte, 1), huge_kibibytes() - huge);
    free(reused), free(other);
    return huge;
}

/* The next block must be as any new one: writable, private, and inherited by a child. */
static void require_plain_successor(char *changed)
{
    free(changed);
    char *next = memset(malloc(large), 7, large);
    int result = -1;
    if (fork() == 0) {
        for (size_t at = 0; at < large; at += page)
            if (next[at]++ != 7)
                _exit(1);
        _exit(0);
    }
    assert(wait(&result) > 0 && result == 0 && status("VmLck:") == 0);
    for (size_t at = 0; at < large; at += page)
        assert(next[at] == 7);
    free(next);
}

static char *aligned_matrix(void)
{
    return as_operand(memset(memalign(page, large), 1, large), large);
}

static long changed_mappings(void)
{
    const size_t parts[][2] = {{0, large}, {large / 2, page}, {large - page, page}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        size_t offset = parts[i][0], bytes = parts[i][1];
        for (int change = 0; change < 7; change++) {
            enum { INSTALL_GUARD = 102 };
            char *block = aligned_matrix(), *part = block + offset;
            if (change < 2)
                assert(mprotect(part, bytes, change ? PROT_NONE : PROT_READ) == 0);
            else if (change < 4)
                assert(madvise(part, bytes, change % 2 ? MADV_DONTFORK : MADV_WIPEONFORK) == 0);
            else if (change == 4)
                assert(mlock(part, page) == 0);
            else if (change == 5)
                assert(munmap(part, page) == 0);
            else
                madvise(part, page, INSTALL_GUARD); /* where the kernel has them */
            require_plain_successor(block);
        }
    }
    return 0;
}

static long bytes_changed_in_a_mapped_file(void)
{
    long changed = 0;
    for (size_t bytes = page; bytes <= large; bytes *= 128) {
        int file = fileno(tmpfile());
        char *block = aligned_matrix();
        assert(ftruncate(file, (off_t)bytes) == 0);
        assert(mmap(block + large - bytes, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) !=
               MAP_FAILED);
        memset(block, 1, large);
        require_plain_successor(block);
        const char *content = mmap(NULL, bytes, PROT_READ, MAP_SHARED, file, 0);
        for (size_t at = 0; at < bytes; at++)
            changed += content[at] != 1;
    }
    return changed;
}

static long leftovers_that_are_not_finite(void)
{
    char *old = matrix(large);
    uintptr_t address = (uintptr_t)old;
    free(old);
    void *block = malloc(large);
    assert((uintptr_t)block == address && *(char *)block == 1);
    long count = 0;
    for (size_t i = 0; i < large / sizeof(float); i++)
        count += !isfinite(((float *)block)[i]) + !isfinite(((double *)block)[i / 2]);
    free(block);
    return count;
}

static long after_trim(void)
{
    free(matrix(large));
    long holding = status("VmRSS:");
    assert(malloc_trim(0) == 1);
    return holding - status("VmRSS:");
}

static long descriptors_taken(void)
{
    long taken = 0;
    free(matrix(large));
    for (clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;) {
        close(STDIN_FILENO);
        taken += open("/dev/null", O_RDONLY) != STDIN_FILENO;
    }
    return taken;
}

static long peak_after_a_fork(void)
{
    char *block = matrix(4 * large);
    int done[2];
    assert(pipe(done) == 0);
    if (fork() == 0)
        _exit(close(done[1]) || read(done[0], block, 1));
    free(block);
    char *thin = touched(malloc(4 * large), page, page, 1);
    free(filled(4 * large));
    free(thin);
    close(done[1]);
    wait(NULL);
    return status("VmHWM:");
}

/* Nanoseconds of the processor, at best, for a block that is filled or else not touched. */
static long time_of_temporary(size_t bytes, size_t written)
{
    long best = LONG_MAX;
    free(matrix(bytes));
    for (int round = 0; round < 20; round++) {
        const int count = written ? 10 : 1000;
        clock_t start = clock();
        for (int i = 0; i < count; i++)
            free(memset(malloc(bytes), i, written));
        long each = (long)(clock() - start) * (1000000000 / CLOCKS_PER_SEC) / count;
        best = each < best ? each : best;
    }
    return best;
}

static long time_of_small_temporary(void)
{
    return time_of_temporary(8 * mebibyte, 8 * mebibyte);
}

static long time_of_empty_block(void)
{
    return time_of_temporary(large, 0);
}

static long overrun_is_caught(void)
{
    int result = 0;
    free(valloc(100));
    if (fork() == 0) {
        close(STDERR_FILENO);
        volatile size_t bytes = 20;
        char *block = malloc(bytes);
        block[bytes] ^= 0x55; // NOLINT(clang-analyzer-core.uninitialized.Assign): the overrun
        free(block);
        _exit(0);
    }
    return wait(&result) > 0 && WIFSIGNALED(result);
}

static long peak_of_growing_sizes(void)
{
    for (size_t bytes = large; bytes <= 3 * large; bytes += large / 2)
        free(matrix(bytes));
    return status("VmHWM:");
}

static long peak_of_small_blocks(void)
{
    free(matrix(3 * large));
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
    free(matrix(3 * large));
    free(touched(zeros, 3 * large, page, 1));
    return status("VmHWM:");
}

static long peak_of_untouched_reuse(void)
{
    free(matrix(4 * large));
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
    free(matrix(bytes));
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
    free(matrix(4 * large));
    char *reused = malloc(4 * large), *fresh = malloc(4 * large);
    long held = status("VmRSS:") - before;
    free(reused), free(fresh);
    return held;
}

static long idle(void)
{
    char *block = matrix(large);
    long before = status("VmRSS:") - (long)large / 1024;
    free(block);
    assert(status("VmRSS:") - before > (long)large / 2048);
    sleep(3);
    return status("VmRSS:") - before;
}

static long limit(void)
{
    struct rlimit old;
    getrlimit(RLIMIT_AS, &old);
    for (int way = 0; way < 3; way++) {
        free(matrix(large));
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
    free(matrix(large));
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
    free(matrix(large));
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
    free(matrix(34 * mebibyte));
    pthread_create(&other, NULL, churn, "a");
    churn("b");
    return pthread_join(other, NULL);
}

static long forks(void)
{
    pthread_t other;
    free(matrix(34 * mebibyte));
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
    free(matrix(large));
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
                     SCENARIO(reuse_of_no_matrix),
                     SCENARIO(reuse_of_a_block_with_a_small_operand),
                     SCENARIO(reuse_of_a_stack_of_operands),
                     SCENARIO(reuse_cut_down),
                     SCENARIO(huge_pages_of_a_transposition),
                     SCENARIO(huge_pages_of_a_later_block),
                     SCENARIO(changed_mappings),
                     SCENARIO(bytes_changed_in_a_mapped_file),
                     SCENARIO(leftovers_that_are_not_finite),
                     SCENARIO(after_trim),
                     SCENARIO(descriptors_taken),
                     SCENARIO(peak_after_a_fork),
                     SCENARIO(time_of_small_temporary),
                     SCENARIO(time_of_empty_block),
                     SCENARIO(overrun_is_caught),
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
