/* Everything that the library does around a fork, in one order. */
#pragma once

/* They prepare in this order and resume in the reverse. Those that wait for other threads come before those
 * that take a lock, and an outer lock before an inner one. */
enum fork_party {
    FORK_ACTIVITIES,
    FORK_LARGE_BLOCKS,
    FORK_OBJECT_VISITS,
    FORK_TABLES,
    FORK_STRIDED_COPIES,
    FORK_ROUTER,
    FORK_REPORT,
    FORK_REUSE_REPORT,
    FORK_CUDA_HOOKS,
    FORK_PARTY_COUNT
};

/* Any may be NULL. */
struct fork_handlers {
    void (*before)(void), (*in_parent)(void), (*in_child)(void);
};

/* Fills in the party's row at load, because a fork that is under way skips what is registered meanwhile. */
#define AROUND_FORK(party, ...) \
    __attribute__((constructor(101))) static void join_forks(void) \
    { \
        static const struct fork_handlers handlers = {__VA_ARGS__}; \
        forks_join(party, &handlers); \
    }

void forks_join(enum fork_party party, const struct fork_handlers *handlers);
