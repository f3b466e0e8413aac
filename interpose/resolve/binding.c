/* The cache of bindings. Its lists only grow, so readers need no lock and a fork cannot catch one held. */
#include "interpose/resolve/binding.h"
#include "interpose/entry/entry.h"
#include "interpose/entry/layout.h"
#include "interpose/resolve/objects.h"
#include "interpose/resolve/probe.h"
#include "interpose/resolve/provider.h"
#include "interpose/resolve/trampoline.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

_Static_assert(offsetof(struct binding, symbol) == BINDING_SYMBOL &&
                   offsetof(struct binding, begin) == BINDING_BEGIN &&
                   offsetof(struct binding, size) == BINDING_SIZE &&
                   offsetof(struct binding, real) == BINDING_REAL &&
                   offsetof(struct binding, handler) == BINDING_HANDLER,
               "the entry code reads struct binding");

enum { PASSAGES_PER_LOOK = 1 << 14 };

struct sibling {
    const char *routine;
    void *_Atomic address;
    atomic_uint generation;
    struct sibling *next;
};

/* Read by the entry code. A collision only costs a walk along the symbol's list. */
struct binding *_Atomic recent_bindings[1 << RECENT_BITS];

static struct binding *_Atomic all_bindings;

/* Changes whenever a library may have been unloaded. */
static atomic_uint generation;

#define PUSH(head, node, link) \
    do \
        (node)->link = *(head); \
    while (!atomic_compare_exchange_weak(head, &(node)->link, node))

static bool decline(const struct binding *binding, struct arguments *arguments)
{
    (void)binding, (void)arguments;
    return false;
}

static bool same_binding(const struct binding *a, const struct binding *b)
{
    return a->begin == b->begin && a->real == b->real && a->width == b->width && a->provider == b->provider &&
           a->spelling == b->spelling;
}

/* Takes an outdated binding up again where it can, so that reopening a plugin costs no memory. */
static struct binding *intern(struct symbol *symbol, const struct binding *wanted)
{
    for (struct binding *binding = symbol->bindings; binding; binding = binding->next_of_symbol)
        if (same_binding(binding, wanted))
            return binding;
    struct binding *binding = malloc(sizeof *binding);
    if (binding) {
        *binding = *wanted;
        PUSH(&all_bindings, binding, next);
        PUSH(&symbol->bindings, binding, next_of_symbol);
    }
    return binding;
}

static struct binding *bind_caller(struct symbol *symbol, uintptr_t return_address)
{
    unsigned began = generation;
    struct search_result search;
    struct provider provider = provider_choose(symbol, return_address, &search);
    struct binding wanted = {.symbol = symbol,
                             .begin = search.begin,
                             .real = provider.definition.address,
                             .handler = provider.width == WIDTH_UNKNOWN ? decline : symbol->handler,
                             .width = provider.width,
                             .provider = provider.definition.library,
                             .spelling = provider.spelling,
                             .permanent = search.permanent,
                             .lacks_routine = provider.lacks_routine,
                             .trampoline = trampoline_of(provider.definition.address)};
    struct binding *binding = probe_running() ? NULL : intern(symbol, &wanted);
    if (!binding && wanted.lacks_routine)
        end_without_provider(symbol);
    if (!binding) {
        static _Thread_local struct binding single_use __attribute__((tls_model("initial-exec")));
        single_use = wanted;
        single_use.handler = decline;
        return &single_use;
    }
    binding->size = search.size;
    if (generation != began && !search.permanent)
        binding->size = 0;
    return binding;
}

/* A trampoline can be pointed at us at any moment. A call then jumps round in a circle, which takes no stack
 * and passes here each time, so it is enough to look now and then. */
static bool is_in_circle(const struct binding *binding)
{
    static _Thread_local unsigned passages __attribute__((tls_model("initial-exec")));
    return binding->trampoline && ++passages % PASSAGES_PER_LOOK == 0 &&
           trampoline_leads_to_us(binding->trampoline, binding->symbol, binding->width);
}

const struct binding *binding_resolve(struct symbol *symbol, uintptr_t return_address)
{
    struct binding *binding = symbol->bindings;
    while (binding && return_address - binding->begin >= binding->size)
        binding = binding->next_of_symbol;
    if (binding && is_in_circle(binding)) {
        binding->size = 0;
        binding = NULL;
    }
    if (!binding) {
        int saved_errno = errno, cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        binding = bind_caller(symbol, return_address);
        pthread_setcancelstate(cancel_state, NULL);
        errno = saved_errno;
    }
    uint32_t hash = (uint32_t)(return_address + (uintptr_t)symbol) * RECENT_MULTIPLIER;
    if (binding->size && !binding->trampoline)
        recent_bindings[hash >> (32 - RECENT_BITS)] = binding;
    return binding;
}

void *binding_remember(const struct binding *binding, const char *routine,
                       void *(*search)(const struct binding *, const char *))
{
    struct sibling *_Atomic *siblings = &((struct binding *)binding)->siblings;
    struct sibling *sibling = *siblings;
    while (sibling && strcmp(sibling->routine, routine) != 0)
        sibling = sibling->next;
    unsigned now = generation;
    if (sibling && (binding->permanent || sibling->generation == now))
        return sibling->address;

    int saved_errno = errno;
    void *address = search(binding, routine);
    if (sibling) {
        sibling->address = address;
        sibling->generation = now;
    } else if ((sibling = malloc(sizeof *sibling))) {
        *sibling = (struct sibling){routine, address, now, NULL};
        PUSH(siblings, sibling, next);
    }
    errno = saved_errno;
    return address;
}

static void *search_spelled(const struct binding *binding, const char *routine)
{
    return search_beside(binding->real, spell(binding->spelling, routine).text);
}

void *binding_sibling(const struct binding *binding, const char *routine)
{
    return binding_remember(binding, routine, search_spelled);
}

static void outdate_bindings(void)
{
    generation++;
    for (struct binding *binding = all_bindings; binding; binding = binding->next)
        if (!binding->permanent)
            binding->size = 0;
}

/* The next library may be loaded at the addresses of this one, and use another BLAS. Holding callers open
 * instead would keep programs from reloading their plugins. */
__attribute__((visibility("default"))) int dlclose(void *handle)
{
    static int (*_Atomic real_dlclose)(void *);
    if (!real_dlclose)
        real_dlclose = dlsym(RTLD_NEXT, "dlclose");
    objects_await_visits();
    outdate_bindings();
    int status = real_dlclose(handle);
    outdate_bindings(); /* destructors may have called us */
    return status;
}
