/* After a call on the CPU, a BLAS's threads spin for up to 0.2 s, waiting for the next. Copy threads beside
 * them lose their cores for milliseconds at a time. So a job borrows threads that it finds spinning, by the
 * way in which the real routine would have used them, and they copy in place of the pool's own. */
#pragma once

#include "devmem/copy/thread_pool.h"

#include <stdatomic.h>
#include <stdbool.h>

/* A library has OpenBLAS's own threads, an OpenMP team for each calling thread, or neither. */
struct blas_threads {
    int (*run)(int threads, void (*body)(void *), void *argument, int stride); /* gotoblas_pthread */
    const int *count;                                                          /* blas_cpu_number */
    void (*start_team)(void (*body)(void *), void *argument, unsigned threads);
    void (*end_team)(void);
    int (*team_size)(void), (*in_team)(void);
};

/* Finding them is left until a call is about to be offloaded. Zeroed if there are none. */
struct thread_source {
    struct blas_threads (*find)(const void *library);
    const void *library;
};

enum { MOST_LENDERS = 3 }; /* NumPy and SciPy each bring an OpenBLAS */

struct loan {
    struct thread_pool *pool;
    struct blas_threads lenders[MOST_LENDERS], team;
    int lender_count, guests;
    _Atomic int seats_taken;
    _Atomic bool begun, over;
};

/* Finds one of the library's threads, by which this thread's later loans can tell whether they spin. */
void loan_meet(const struct blas_threads *threads);

/* On the calling thread, before its job. False if no threads spin, and then nothing more is to be done. */
bool loan_begin(struct loan *loan, struct thread_pool *pool);

/* On the engine's thread: runs the job while the threads are borrowed. */
void loan_host(struct loan *loan, void (*job)(void *), void *context);

/* On the calling thread, once the job has ended or has been turned away. */
void loan_end(struct loan *loan);
