#include "devmem/resident/promises.h"

#include "devmem/process/signals.h"
#include "devmem/process/tables.h"

#include <stdlib.h>

/* Latest first. */
static struct promise {
    struct byte_range bytes;
    uint64_t number;
    struct promise *next;
} * _Atomic promises;

bool promise_begin(struct byte_range bytes)
{
    static uint64_t made;
    sigset_t mask = signals_hold(0);
    struct promise *promise = malloc(sizeof *promise);
    if (promise) {
        tables_lock();
        *promise = (struct promise){bytes, ++made, promises};
        promises = promise;
        tables_unlock();
    }
    signals_release(&mask);
    return promise;
}

bool promise_end(struct byte_range bytes)
{
    sigset_t mask = signals_hold(0);
    tables_lock();
    struct promise *found = promises, *before = NULL;
    for (; found && (found->bytes.start != bytes.start || found->bytes.end != bytes.end); found = found->next)
        before = found;
    bool ended = found;
    if (found && before)
        before->next = found->next;
    else if (found)
        promises = found->next;
    tables_unlock();
    free(found);
    signals_release(&mask);
    return ended;
}

uint64_t promise_covering(struct byte_range bytes)
{
    uint64_t number = 0;
    if (!promises)
        return 0;
    tables_lock();
    for (const struct promise *promise = promises; promise; promise = promise->next)
        if (promise->bytes.start <= bytes.start && bytes.end <= promise->bytes.end)
            number = promise->number;
    tables_unlock();
    return number;
}
