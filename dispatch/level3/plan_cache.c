#include "dispatch/level3/plan_cache.h"

#include "devmem/process/signals.h"
#include "devmem/process/tables.h"
#include "dispatch/route/gpus.h"

#include <stdlib.h>
#include <string.h>

/* Larger graphs belong to calls that are long enough to be planned again. */
enum { REMEMBERED_PLANS = 256, LARGEST_KEPT_GRAPH = 2048 };

/* A plan is made again when the CPU has turned out faster or slower than it assumed by this much. */
static const double stale_factor = 1.4;

static struct shared_plan *plans[REMEMBERED_PLANS];

void plan_release(struct shared_plan **shared)
{
    struct shared_plan *released = *shared;
    *shared = NULL;
    if (!released || --released->users > 0)
        return;
    sigset_t mask = signals_hold(0);
    plan_free(&released->plan);
    free(released);
    signals_release(&mask);
}

static bool serves(const struct shared_plan *shared, const struct plan_request *request)
{
    return shared && memcmp(&shared->key, request->key, sizeof shared->key) == 0 &&
           shared->machine == request->machine && shared->gpus == request->gpus &&
           shared->settings == settings_get() && request->cpu_factor < stale_factor * shared->cpu_factor &&
           shared->cpu_factor < stale_factor * request->cpu_factor;
}

static struct shared_plan *make_plan(const struct plan_request *request, struct shared_plan **slot)
{
    struct shared_plan *shared = malloc(sizeof *shared);
    if (!shared)
        return NULL;
    shared->settings = settings_get();
    struct budget budget = budget_for(request->machine, request->gpus, request->placements);
    budget.cpu_factor = shared->cpu_factor = request->cpu_factor;
    shared->key = *request->key;
    shared->machine = request->machine;
    shared->gpus = request->gpus;
    plan_call(request->call, request->machine, &budget, &shared->plan);
    bool keep = shared->plan.graph.node_count <= LARGEST_KEPT_GRAPH;
    atomic_init(&shared->users, 1 + keep);
    tables_lock();
    struct shared_plan *replaced = *slot;
    *slot = keep ? shared : NULL;
    tables_unlock();
    plan_release(&replaced);
    return shared;
}

struct shared_plan *plan_acquire(const struct plan_request *request)
{
    struct shared_plan **slot = &plans[timing_key_hash(request->key) % REMEMBERED_PLANS];
    tables_lock();
    struct shared_plan *shared = serves(*slot, request) ? *slot : NULL;
    if (shared)
        shared->users++;
    tables_unlock();
    if (shared)
        return shared;
    sigset_t mask = signals_hold(0);
    shared = make_plan(request, slot);
    signals_release(&mask);
    return shared;
}
