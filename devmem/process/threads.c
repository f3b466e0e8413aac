#include "devmem/process/threads.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

_Thread_local bool on_library_thread __attribute__((tls_model("initial-exec")));

enum { STACK_BYTES = 8 << 20, NAP_NANOSECONDS = 50000 };

struct launch {
    const char *name;
    void (*body)(void *);
    void *argument;
};

/* A new thread inherits its creator's traps and rounding mode. fesetenv would need libm. */
static void reset_floating_point(void)
{
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(0x1f80);
    __asm__ volatile("fninit");
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, xzr");
#endif
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern void __tsan_ignore_thread_begin(void) __attribute__((weak));
extern void __tsan_ignore_thread_end(void) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void hide_from_thread_sanitizer(bool hidden)
{
#ifdef __SANITIZE_THREAD__
    const bool instrumented = true;
#else
    const bool instrumented = false;
#endif
    if (!instrumented && __tsan_ignore_thread_begin && __tsan_ignore_thread_end)
        (hidden ? __tsan_ignore_thread_begin : __tsan_ignore_thread_end)();
}

bool thread_leave_descriptors(void)
{
    enum { SYSCALL_CLOSE_RANGE = 436, CLOSE_IN_OWN_TABLE = 2 }; /* newer than some headers */
    return syscall(SYSCALL_CLOSE_RANGE, 0, ~0U, CLOSE_IN_OWN_TABLE) == 0;
}

void thread_hand_over(void)
{
    hide_from_thread_sanitizer(false);
    on_library_thread = false;
}

static void *thread_main(void *argument)
{
    hide_from_thread_sanitizer(true);
    struct launch launch = *(struct launch *)argument;
    free(argument);
    on_library_thread = true;
    reset_floating_point();
    prctl(PR_SET_NAME, launch.name);
    prctl(PR_SET_TIMERSLACK, 1000UL);
    launch.body(launch.argument);
    hide_from_thread_sanitizer(false);
    return NULL;
}

bool thread_start(const char *name, void (*body)(void *), void *argument)
{
    struct launch *launch = malloc(sizeof *launch);
    if (!launch)
        return false;
    *launch = (struct launch){name, body, argument};

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, saved;
    sigfillset(&all);
    /* A program may protect its pages and lift that in a handler, on whichever thread touches them. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, thread_main, launch) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    pthread_attr_destroy(&attributes);
    if (!started)
        free(launch);
    return started;
}

struct thread_name thread_name(int thread)
{
    struct thread_name name = {""};
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", thread);
    FILE *file = fopen(path, "re");
    if (file && fgets(name.text, sizeof name.text, file))
        name.text[strcspn(name.text, "\n")] = '\0';
    if (file)
        fclose(file);
    return name;
}

bool thread_is_ours(int thread)
{
    struct thread_name name = thread_name(thread);
    /* A program's threads inherit its name, which may begin like ours. */
    return strncmp(name.text, "ulms-", strlen("ulms-")) == 0 &&
           strcmp(name.text, thread_name(getpid()).text) != 0;
}

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int64_t clock_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

void thread_relax(double idle_since)
{
    double idle = clock_seconds() - idle_since;
    if (idle > 2e-3) {
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    } else if (idle > 10e-6) {
        sched_yield();
    } else {
        for (int i = 0; i < 16; i++)
            thread_pause();
    }
}

void bell_ring(bell *counter)
{
    atomic_fetch_add(counter, 1);
    syscall(SYS_futex, counter, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

bool bell_await(bell *counter, uint32_t seen, double spin, double patience)
{
    double start = clock_seconds();
    while (atomic_load(counter) == seen) {
        double waited = clock_seconds() - start;
        if (waited < spin) {
            sched_yield();
            continue;
        }
        double left = patience > 0 ? patience - waited : 0;
        if (left < 0)
            return false;
        struct timespec timeout = {(time_t)left, (long)((left - (double)(time_t)left) * 1e9)};
        syscall(SYS_futex, counter, FUTEX_WAIT_PRIVATE, seen, patience > 0 ? &timeout : NULL, NULL, 0);
    }
    return true;
}
