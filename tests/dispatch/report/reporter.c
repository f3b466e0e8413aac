/* Counts made-up calls, for test_report.py. Each argument is one step. */
#include "devmem/process/threads.h"
#include "dispatch/report/log.h"
#include "dispatch/report/report.h"

#include <assert.h>
#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 8, CALLS_PER_THREAD = 5000 };

static void count_on_cpu(void)
{
    struct outcome outcome = {.routine = "dsyrk", .reason = "too \"small\"", .seconds = 0.25};
    errno = EDOM;
    report_call(&outcome, "n=3 k=4");
    assert(errno == EDOM);
}

static void count_on_gpus(void)
{
    struct outcome outcome = {.routine = "dgemm",
                              .route = ROUTE_HYBRID,
                              .gpus = 5,
                              .seconds = 0.5,
                              .predicted_seconds = 0.375,
                              .predicted_cpu_seconds = 2,
                              .bytes_up = 6e9,
                              .bytes_down = 2e6};
    report_call(&outcome, "m=4 n=5 k=6");
}

static void *count_many(void *unused)
{
    for (int i = 0; i < CALLS_PER_THREAD; i++)
        count_on_cpu();
    return unused;
}

/* Really takes a tenth of a second, where the CPU would have taken a whole one. */
static void *offload_slowly(void *unused)
{
    usleep(100000);
    report_call(
        &(struct outcome){
            .routine = "zgemm", .route = ROUTE_GPU, .seconds = 0.1, .predicted_cpu_seconds = 1.1},
        "");
    return unused;
}

static void count_nested(void)
{
    usleep(200000);
    report_call(&(struct outcome){.routine = "zgemm",
                                  .route = ROUTE_GPU,
                                  .seconds = 0.1,
                                  .inner = true,
                                  .predicted_cpu_seconds = 1.1},
                "");
    report_call(&(struct outcome){.routine = "zgees",
                                  .forwarded = true,
                                  .seconds = 0.1,
                                  .nested = {.gpu_seconds = 0.1, .saved_seconds = 1}},
                "");
}

static void count_reasons(void)
{
    static const char *const reasons[] = {"first", "second", "third", "fourth", "fifth", "sixth"};
    for (int i = 0; i < 6; i++)
        for (int calls = 0; calls <= i; calls++)
            report_call(&(struct outcome){.routine = "dgeev",
                                          .reason = reasons[i],
                                          .seconds = 60.0 / (i + 1) / (i + 1)},
                        "");
    report_call(&(struct outcome){.routine = "dgels", .reason = "second", .seconds = 40}, "");
}

/* Of a second or so, most goes to one routine, a little to two, and next to none to two more. */
static void count_slight_rows(void)
{
    static const char *const names[] = {"dgesv", "dposv", "dsysv", "dtrtri", "dpotri"};
    static const double shares[] = {0.5, 0.008, 0.007, 1e-6, 1e-6};
    double start = clock_seconds();
    usleep(500000);
    double whole = clock_seconds() - start;
    for (int i = 4; i >= 0; i--) {
        usleep((useconds_t)(i ? 1e6 * shares[i] * whole : 0));
        report_call(&(struct outcome){names[i], .reason = names[i], .seconds = shares[i] * whole}, "");
    }
}

/* A shape of short calls that begins when longer ones have taken every place. */
static void count_many_shapes(void)
{
    for (int n = 1; n <= 20000; n++)
        report_call(&(struct outcome){"dpotrf", .seconds = 1e-3, .shape.sizes = {0, n}}, "");
    for (int i = 0; i < 1000; i++)
        report_call(&(struct outcome){"dgetrf", .seconds = 1e-4, .shape.sizes = {7, 5}}, "");
}

static void print_skipped(void)
{
    for (const char *const *name = (const char *[]){"dgeev", "dgeevx", "ztrsm", "dgetri", "sgetri", NULL};
         *name; name++)
        if (settings_skips(settings_get(), *name))
            puts(*name);
}

static void on_threads(void *(*count)(void *))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* The child counts one call on the CPU, itself or as a new program. */
static void count_in_child(const char *program)
{
    if (fork() != 0) {
        wait(NULL);
        return;
    }
    if (program)
        execl(program, program, "cpu", NULL);
    count_on_cpu();
    exit(EXIT_SUCCESS);
}

static void write_section(FILE *out)
{
    fprintf(out, "%.1f\n", 1.5);
}

static void take_step(const char *step, const char *program)
{
    static struct report_section section = {"extra", write_section, write_section, NULL};
    if (strcmp(step, "cpu") == 0)
        count_on_cpu();
    else if (strcmp(step, "gpu") == 0)
        count_on_gpus();
    else if (strcmp(step, "threads") == 0)
        on_threads(count_many);
    else if (strcmp(step, "together") == 0)
        on_threads(offload_slowly);
    else if (strcmp(step, "nested") == 0)
        count_nested();
    else if (strcmp(step, "reasons") == 0)
        count_reasons();
    else if (strcmp(step, "slight") == 0)
        count_slight_rows();
    else if (strcmp(step, "shapes") == 0)
        count_many_shapes();
    else if (strcmp(step, "skipped") == 0)
        print_skipped();
    else if (strcmp(step, "fork") == 0)
        count_in_child(NULL);
    else if (strcmp(step, "exec") == 0)
        count_in_child(program);
    else if (strcmp(step, "section") == 0)
        report_add_section(&section);
    else if (strcmp(step, "at-exit") == 0)
        atexit(count_on_cpu);
    else if (strcmp(step, "leave") == 0)
        assert(chdir("/") == 0);
    else if (strcmp(step, "percent") == 0)
        printf("%.1f\n", settings_get()->memory_percent);
    else
        abort();
}

int main(int argc, char **argv)
{
    setlocale(LC_ALL, "");
    for (int i = 1; i < argc; i++)
        take_step(argv[i], argv[0]);
    return EXIT_SUCCESS;
}
