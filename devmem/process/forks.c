#include "devmem/process/forks.h"

#include <pthread.h>

static const struct fork_handlers *_Atomic table[FORK_PARTY_COUNT];

/* The parties that this thread's fork has prepared. Another thread's dlopen may still be adding some. */
static _Thread_local unsigned prepared __attribute__((tls_model("initial-exec")));

static void before(void)
{
    prepared = 0;
    for (int party = 0; party < FORK_PARTY_COUNT; party++) {
        const struct fork_handlers *handlers = table[party];
        prepared |= handlers ? 1U << party : 0;
        if (handlers && handlers->before)
            handlers->before();
    }
}

static void in_parent(void)
{
    for (int party = FORK_PARTY_COUNT - 1; party >= 0; party--)
        if (prepared >> party & 1 && table[party]->in_parent)
            table[party]->in_parent();
}

static void in_child(void)
{
    for (int party = FORK_PARTY_COUNT - 1; party >= 0; party--)
        if (prepared >> party & 1 && table[party]->in_child)
            table[party]->in_child();
}

static void register_table(void)
{
    pthread_atfork(before, in_parent, in_child);
}

void forks_join(enum fork_party party, const struct fork_handlers *handlers)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    table[party] = handlers;
    pthread_once(&once, register_table);
}
