/* glibc has no calls for this, but its locks are recursive mutexes in the loader's own data, and such a
 * mutex names its owner. */
#include "devmem/process/loader_locks.h"

#include "devmem/process/thread_id.h"
#include "devmem/process/threads.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define UNCHECKED __attribute__((no_sanitize("address", "thread")))

enum { MOST_HELD = 8, LARGEST_THREAD_ID = 1 << 22 };

static uintptr_t data_start, data_end;
static pthread_mutex_t *list_lock; /* the one that dl_iterate_phdr takes */

/* The first mutex from `at` on that is held, or NULL. */
UNCHECKED static pthread_mutex_t *next_held(uintptr_t at, int *owner)
{
    for (; at + sizeof(pthread_mutex_t) <= data_end; at += sizeof(void *)) {
        volatile pthread_mutex_t *mutex = pointer_to(at);
        if (mutex->__data.__kind != PTHREAD_MUTEX_RECURSIVE || mutex->__data.__count == 0)
            continue;
        int word = mutex->__data.__lock;
        *owner = mutex->__data.__owner;
        if ((word == 1 || word == 2) && *owner > 0 && *owner <= LARGEST_THREAD_ID)
            return (pthread_mutex_t *)mutex;
    }
    return NULL;
}

struct holdings {
    pthread_mutex_t *mutexes[MOST_HELD];
    unsigned counts[MOST_HELD];
    int count;
};

UNCHECKED static int note_holdings(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    if (object->dlpi_addr != _r_debug.r_ldbase)
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        if (part->p_type == PT_LOAD && (part->p_flags & PF_W)) {
            data_start = (object->dlpi_addr + part->p_vaddr + sizeof(void *) - 1) & -sizeof(void *);
            data_end = object->dlpi_addr + part->p_vaddr + part->p_memsz;
        }
    }
    struct holdings *held = context;
    int owner = 0;
    for (pthread_mutex_t *mutex = next_held(data_start, &owner); mutex && held->count < MOST_HELD;
         mutex = next_held((uintptr_t)(mutex + 1), &owner)) {
        held->mutexes[held->count] = mutex;
        held->counts[held->count] = mutex->__data.__count;
        held->count += owner == thread_id();
    }
    return 1;
}

UNCHECKED static void survey(void)
{
    struct holdings during = {0};
    dl_iterate_phdr(note_holdings, &during);
    for (int i = 0; i < during.count; i++) {
        const volatile pthread_mutex_t *mutex = during.mutexes[i];
        if (mutex->__data.__owner != thread_id() || mutex->__data.__count < during.counts[i])
            list_lock = during.mutexes[i];
    }
}

/* At load, before the program has threads that could hold the list; or on an earlier first use. */
__attribute__((constructor(101))) static void find_locks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, survey);
}

bool loader_survey_succeeded(void)
{
    find_locks();
    return list_lock;
}

/* Whether the thread holds any of the locks. */
static bool holds_lock(int thread)
{
    find_locks();
    int owner = 0;
    for (pthread_mutex_t *mutex = next_held(data_start, &owner); mutex;
         mutex = next_held((uintptr_t)(mutex + 1), &owner))
        if (owner == thread)
            return true;
    return false;
}

bool loader_locked_by_caller(void)
{
    return holds_lock(thread_id());
}

/* False if the owner still holds a lock after this time, or is lost. */
static bool await_owner(int owner, double patience)
{
    for (double start = clock_seconds(); holds_lock(owner); thread_relax(start))
        if (clock_seconds() - start > patience || !thread_exists(owner))
            return !holds_lock(owner);
    return true;
}

/* A thread of the program's that keeps a lock for this long, or 0. `known` is not waited for. */
static int find_blocker(double patience, int known)
{
    find_locks();
    int owner = 0;
    for (pthread_mutex_t *mutex = next_held(data_start, &owner); mutex;
         mutex = next_held((uintptr_t)(mutex + 1), &owner)) {
        /* Only the list's lock can be lost in a fork; anything else is data that looks like a lock. */
        if (mutex != list_lock && !thread_exists(owner))
            continue;
        if (owner == thread_id() || owner == known ||
            (!thread_is_ours(owner) && !await_owner(owner, patience)))
            return owner;
    }
    return 0;
}

bool loader_is_blocked(double patience)
{
    static _Atomic int known_blocker;
    int blocker = find_blocker(patience, known_blocker);
    if (blocker != thread_id())
        known_blocker = patience >= LOADER_PATIENCE_SECONDS ? blocker : 0;
    return blocker;
}

bool loader_await_others(void)
{
    const double patience = 30;
    return !find_blocker(patience, 0);
}

/* A library's ELF header lies at its base, unless it was linked for a fixed address. */
static bool describe(const struct link_map *map, struct dl_phdr_info *object)
{
    *object = (struct dl_phdr_info){.dlpi_addr = map->l_addr, .dlpi_name = map->l_name};
    ElfW(Ehdr) *header = pointer_to(map->l_addr);
    unsigned char resident = 0;
    if (map == _r_debug.r_map) {
        object->dlpi_phdr = pointer_to(getauxval(AT_PHDR));
        object->dlpi_phnum = (ElfW(Half))getauxval(AT_PHNUM);
    } else if (header && mincore(header, 1, &resident) == 0 && memcmp(header, ELFMAG, SELFMAG) == 0) {
        object->dlpi_phdr = pointer_to(map->l_addr + header->e_phoff);
        object->dlpi_phnum = header->e_phnum;
    }
    return object->dlpi_phdr;
}

/* While another thread keeps the list's lock, or has taken it into a fork, nothing changes the list. */
static int iterate_unlocked(int (*callback)(struct dl_phdr_info *, size_t, void *), void *context)
{
    int result = 0;
    for (const struct link_map *map = _r_debug.r_map; map && !result; map = map->l_next) {
        struct dl_phdr_info object;
        if (describe(map, &object))
            result = callback(&object, sizeof object, context);
    }
    return result;
}

/* The holder may be a callback that waits for an interpreter's lock, which our caller has. Counts in
 * integers, since the caller's floating-point traps may be on. */
static bool take_list(void)
{
    enum { TRIES = 200, PAUSE_NANOSECONDS = 100000 };
    for (int tries = 0; tries < TRIES; tries++) {
        if (pthread_mutex_trylock(list_lock) == 0)
            return true;
        int owner = 0;
        if (next_held((uintptr_t)list_lock, &owner) == list_lock && !thread_exists(owner) && tries > 0)
            break;
        /* Unlike nanosleep, this is no cancellation point. */
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    }
    return false;
}

bool loader_list_is_stuck(void)
{
    find_locks();
    if (!list_lock)
        return false;
    if (!take_list())
        return true;
    return pthread_mutex_unlock(list_lock) != 0;
}

struct errand {
    void (*body)(loader_iterator *, void *);
    void *context;
};

/* Runs as a callback only to hold the list; its lock is recursive. */
static int run_holding(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)object, (void)size;
    const struct errand *errand = context;
    errand->body(dl_iterate_phdr, errand->context);
    return 1;
}

void loader_with_list(void (*body)(loader_iterator *iterate, void *context), void *context)
{
    find_locks();
    if (!list_lock) {
        dl_iterate_phdr(run_holding, &(struct errand){body, context});
    } else if (take_list()) {
        body(dl_iterate_phdr, context);
        pthread_mutex_unlock(list_lock);
    } else {
        body(iterate_unlocked, context);
    }
}
