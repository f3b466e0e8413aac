/* The dynamic loader's locks. A thread that holds one may be waiting for ours, or be lost in a fork. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

static inline void *pointer_to(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

/* Whether the locks were found. If not, a call made while a library is being loaded can hang. */
bool loader_survey_succeeded(void);

/* Whether this thread holds one, as a constructor run by dlopen does. It must then not wait for a thread
 * that may load something. */
bool loader_locked_by_caller(void);

/* Longer than loading most libraries takes. */
#define LOADER_PATIENCE_SECONDS 1.0

/* Whether this thread holds one, or another of the program's does and does not let go in this time. */
bool loader_is_blocked(double patience);

/* For a caller with no other way: waits long for other threads to leave the loader. True if they did. */
bool loader_await_others(void);

/* Whether another thread keeps the list of loaded objects locked, so that dlopen would hang. */
bool loader_list_is_stuck(void);

typedef int loader_iterator(int (*callback)(struct dl_phdr_info *, size_t, void *), void *context);

/* Calls `body` while the list of loaded objects stands still, with dl_iterate_phdr or its like. The caller
 * keeps dlclose out, since a holder that had to be passed by may let go at any moment. */
void loader_with_list(void (*body)(loader_iterator *iterate, void *context), void *context);
