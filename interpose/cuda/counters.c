#include "interpose/cuda/counters.h"

#include "devmem/process/forks.h"
#include "interpose/cuda/section.h"

#include <pthread.h>
#include <stdatomic.h>

bool cuda_was_forked;

static _Atomic uint64_t counts[CARD_ROWS][COUNTER_COUNT];
static _Atomic bool begun;

static void note_fork(void)
{
    cuda_was_forked = begun;
}

AROUND_FORK(FORK_CUDA_HOOKS, .in_child = note_fork)

static void begin(void)
{
    begun = true;
    section_add();
}

void counters_begin(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, begin);
}

void counters_add(int card, enum counter counter)
{
    counters_begin();
    atomic_fetch_add_explicit(&counts[card_row(card)][counter], 1, memory_order_relaxed);
}

uint64_t counters_get(int row, enum counter counter)
{
    return counts[row][counter];
}
