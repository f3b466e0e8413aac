/* The library's own threads. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* True on threads that the library started: their BLAS and CUDA calls are not the program's. */
extern _Thread_local bool on_library_thread __attribute__((tls_model("initial-exec")));

/* Starts a detached thread with every signal but its own faults blocked, and floating-point traps off. */
bool thread_start(const char *name, void (*body)(void *), void *argument);

/* A program's ThreadSanitizer sees our calls of memcpy and free, but not the atomics that order them, unless
 * the library is built with it too. For this thread; calls nest. */
void hide_from_thread_sanitizer(bool hidden);

/* Gives this thread an empty table of descriptors of its own, so that it neither takes one that the program
 * has just closed for itself, nor loses one to it. False before Linux 5.9. */
bool thread_leave_descriptors(void);

/* Makes this thread one of the program's. Its body must not return afterwards. */
void thread_hand_over(void);

struct thread_name {
    char text[24]; /* empty if unknown */
};

struct thread_name thread_name(int thread);

/* Whether another thread is one that the library started, or that one of those did. */
bool thread_is_ours(int thread);

/* Seconds on a monotonic clock. */
double clock_seconds(void);

/* The same for code that must leave the floating-point flags alone. */
int64_t clock_nanoseconds(void);

/* Tells the core that this thread is polling. */
static inline void thread_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* One step of waiting by polling. `idle_since` is when the wait began: the longer ago, the more
 * readily the core is given away. */
void thread_relax(double idle_since);

/* How long an idle thread polls for work, yielding its core to any that wants it, before it sleeps. Long
 * enough to catch the next call of a tight loop. */
#define LINGER_SECONDS 1e-3

/* A counter that threads wait on. */
typedef _Atomic uint32_t bell;

void bell_ring(bell *counter);

/* Waits until the counter differs from `seen`: polling for `spin` seconds, then asleep. False once
 * `patience` seconds have passed, unless that is 0. */
bool bell_await(bell *counter, uint32_t seen, double spin, double patience);
