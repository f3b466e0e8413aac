/* Products after a pause and straight after a threaded call on the CPU. Prints, for either, whether the
 * pool's own threads ran. With `longjmp`, signals take it out of the later ones. With `small` it
 * prints instead whether the BLAS's threads still run after a second of small products. */
#include <assert.h>
#include <glob.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

void dgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc);
void dgemv_(const char *trans, const int *m, const int *n, const double *alpha, const double *a,
            const int *lda, const double *x, const int *incx, const double *beta, double *y, const int *incy);

enum { ORDER = 600, DEPTH = 2, ROUNDS = 20 };
static const int order = ORDER, depth = DEPTH, step = 1;
static const double one = 1, zero = 0;
static double a[ORDER * ORDER], c[ORDER * ORDER], y[ORDER];
static sigjmp_buf back;
static pthread_t caller;
static _Thread_local bool is_caller;

static void on_gpu(void)
{
    memset(c, 0, sizeof c);
    dgemm_("N", "N", &order, &order, &depth, &one, a, &order, a, &order, &zero, c, &order);
    for (int i = 0; i < ORDER * ORDER; i++)
        assert(c[i] == DEPTH);
}

static void on_cpu(void)
{
    y[ORDER - 1] = 0;
    dgemv_("N", &order, &order, &one, a, &order, a, &step, &zero, y, &step);
    assert(y[ORDER - 1] == ORDER);
}

static char *line_of(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "r");
    if (!file || !fgets(line, size, file))
        *line = '\0';
    if (file)
        fclose(file);
    return line;
}

/* How often other threads of that name have been given a core, or for how long. */
static long runs_of(const char *name, bool nanoseconds)
{
    long runs = 0;
    glob_t threads;
    assert(glob("/proc/self/task/*/comm", 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char line[128], path[128];
        if (strcmp(line_of(threads.gl_pathv[i], line, sizeof line), name) != 0 ||
            strtol(threads.gl_pathv[i] + strlen("/proc/self/task/"), NULL, 10) == getpid())
            continue;
        snprintf(path, sizeof path, "%.*sschedstat", (int)(strlen(threads.gl_pathv[i]) - strlen("comm")),
                 threads.gl_pathv[i]);
        line_of(path, line, sizeof line);
        runs += strtol(nanoseconds ? line : strrchr(line, ' '), NULL, 10);
    }
    globfree(&threads);
    return runs;
}

static int rounds_with_copy_threads(void (*before)(void), int rounds)
{
    int count = 0;
    for (int round = 0; round < rounds; round++) {
        usleep(5000);
        long runs = runs_of("ulms-copy\n", false);
        before();
        on_gpu();
        usleep(5000);
        count += runs_of("ulms-copy\n", false) > runs;
    }
    return count;
}

static void pause_long(void)
{
    usleep(300000);
}

static void jump_back(int number)
{
    if (is_caller)
        siglongjmp(back, number);
    pthread_kill(caller, number); /* the BLAS's threads may get the signal too */
}

static void leave_products(void)
{
    caller = pthread_self();
    is_caller = true;
    signal(SIGALRM, jump_back);
    for (volatile int round = 0; round < ROUNDS; round++) {
        on_cpu();
        if (sigsetjmp(back, 1))
            continue;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300 + 100 * round}, NULL);
        for (;;)
            on_gpu();
    }
}

static void make_small_products(int count)
{
    const int side = 50;
    for (int i = 0; i < count; i++) {
        dgemm_("N", "N", &side, &side, &side, &one, a, &order, a, &order, &zero, c, &order);
        usleep(1000);
    }
}

static bool spins_through_small_products(void)
{
    on_cpu();
    make_small_products(1000);
    long before = runs_of("mixing\n", true);
    make_small_products(50);
    return runs_of("mixing\n", true) > before;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < ORDER * ORDER; i++)
        a[i] = 1;
    on_gpu();
    int quiet = rounds_with_copy_threads(pause_long, 2);
    if (argc > 1 && strcmp(argv[1], "small") == 0)
        return printf("%d\n", spins_through_small_products()) < 0;
    if (argc > 1)
        leave_products();
    printf("%d %d\n", quiet, rounds_with_copy_threads(on_cpu, ROUNDS));
    return 0;
}
