#include "tests/dispatch/level3/cases.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 240, SKIPPED = 77, MOST_VARIANTS_UNTHINNED = 4 };

void case_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: false: %s\n", file, line, condition);
    _exit(EXIT_FAILURE);
}

void comparison_fail(const char *file, int line, const char *condition, double left, double right)
{
    fprintf(stderr, "compared %.10g with %.10g\n", left, right);
    case_fail(file, line, condition);
}

const char *real_devices(void)
{
    return getenv("ULMSTEST_DEVICES");
}

static int number(const char *text, int otherwise)
{
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

int divisor(void)
{
    return number(getenv("ULMSTEST_DIVISOR"), 1);
}

int repetitions(int usual)
{
    return (usual * number(getenv("ULMSTEST_FACTOR"), 1) + divisor() - 1) / divisor();
}

pid_t child_start(void (*body)(int variant), int variant)
{
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child > 0)
        return child;
    alarm(PATIENCE_SECONDS);
    body(variant);
    exit(EXIT_SUCCESS);
}

bool child_passed(pid_t child)
{
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status))
        fprintf(stderr, "ended by a signal: %s\n", strsignal(WTERMSIG(status)));
    return status == 0;
}

static void find_gpu(int unused)
{
    (void)unused;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*initialise)(unsigned) = driver ? dlsym(driver, "cuInit") : NULL;
    _exit(!initialise || initialise(0) != 0);
}

int run_cases(int argc, char **argv, const struct test_case *cases, size_t count)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    if (real_devices() && !child_passed(child_start(find_gpu, 0))) {
        puts("skipped: no GPU");
        return SKIPPED;
    }
    int ran = 0, failed = 0;
    for (const struct test_case *test = cases; test < cases + count; test++) {
        if (argc > 1 && strcmp(argv[1], test->name) != 0)
            continue;
        int first = argc > 2 ? number(argv[2], 0) : 0;
        int end = argc > 2 ? first + 1 : real_devices() ? test->gpu_variants : test->variants;
        int failed_before = failed;
        int stride = divisor() > 1 && end - first > MOST_VARIANTS_UNTHINNED ? 3 : 1;
        for (int variant = first; variant < end; variant += stride, ran++) {
            if (!child_passed(child_start(test->body, variant))) {
                printf("FAILED: %s %s %d\n", argv[0], test->name, variant);
                failed++;
            }
        }
        if (end > first && failed == failed_before)
            printf("passed: %s\n", test->name);
    }
    return ran > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
