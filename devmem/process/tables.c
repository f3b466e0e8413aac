#include "devmem/process/tables.h"

#include "devmem/process/forks.h"
#include "devmem/process/threads.h"

#include <stddef.h>

static _Thread_local char this_thread __attribute__((tls_model("initial-exec")));
static void *_Atomic lock_owner;

void tables_lock(void)
{
    double since = 0;
    for (void *none = NULL; !atomic_compare_exchange_weak(&lock_owner, &none, &this_thread); none = NULL) {
        since = since ? since : clock_seconds();
        thread_relax(since);
    }
}

void tables_unlock(void)
{
    atomic_store_explicit(&lock_owner, NULL, memory_order_release);
}

void tables_unlock_if_held(void)
{
    if (lock_owner == &this_thread)
        tables_unlock();
}

AROUND_FORK(FORK_TABLES, tables_lock, tables_unlock, tables_unlock)
