#include "dispatch/level3/choice.h"

#include "dispatch/route/experience.h"
#include "dispatch/route/gate.h"

#include <stdlib.h>
#include <string.h>

/* Larger graphs belong to calls that are long enough to be planned again. */
enum { REMEMBERED_SHAPES = 256, LARGEST_KEPT_GRAPH = 2048, KINDS_OF_CALL = 512 };

static const double builtin_doubt = 2.5, calibrated_doubt = 1.6;
/* A plan is made again when the CPU has turned out faster or slower than it assumed by this much. */
static const double stale_factor = 1.4;
/* How much of a slow GPU's record is forgiven each time that it keeps a call on the CPU. */
static const double forgiveness = 0.01;

struct entry {
    struct shape shape;
    const struct machine *machine;
    unsigned gpus;
    struct shared_plan *shared;
    double cpu_factor; /* that the plan assumed */
    double model_cpu, model_gpu;
    struct experience experience;
};

/* Observed over predicted time for calls of one library, routine, size and slenderness. */
struct ratios {
    double cpu, gpu;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry entries[REMEMBERED_SHAPES];
static struct ratios ratios[KINDS_OF_CALL];

static void acquire(void)
{
    pthread_mutex_lock(&lock);
}

static void release(void)
{
    pthread_mutex_unlock(&lock);
}

/* At load, because a fork that is under way skips handlers that are registered meanwhile. */
__attribute__((constructor(101))) static void guard_against_fork(void)
{
    pthread_atfork(acquire, release, release);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

static struct entry *entry_of(const struct shape *shape)
{
    uint64_t words[sizeof *shape / sizeof(uint64_t)], hash = 0;
    memcpy(words, shape, sizeof words);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        hash = mix(hash, words[i]);
    return &entries[hash % REMEMBERED_SHAPES];
}

static int magnitude(int64_t length)
{
    return 64 - __builtin_clzll((uint64_t)length | 1);
}

static struct ratios *ratios_of(const struct shape *shape)
{
    int64_t shortest = shape->m < shape->n ? shape->m : shape->n;
    shortest = shape->k < shortest ? shape->k : shortest;
    int size = (magnitude(shape->m) + magnitude(shape->n) + magnitude(shape->k)) / 5;
    uint64_t hash = mix(mix((uintptr_t)shape->library, shape->family), shape->element);
    return &ratios[mix(mix(hash, (uint64_t)size), shortest < 100) % KINDS_OF_CALL];
}

static struct shape shape_of(const struct call *call, const void *library, const struct placement *placements)
{
    struct shape shape = {call->m,
                          call->n,
                          call->k,
                          library,
                          (unsigned char)call->family,
                          (unsigned char)call->element,
                          .trans_a = call->trans_a,
                          call->trans_b,
                          call->side,
                          call->uplo,
                          call->diag,
                          call_reads_output(call)};
    for (int operand = 0; operand < OPERAND_COUNT; operand++) {
        shape.kinds[operand] = (unsigned char)placements[operand].kind;
        shape.cards[operand] = (unsigned char)placements[operand].card;
    }
    return shape;
}

static bool holds(const struct entry *entry, const struct shape *shape)
{
    return memcmp(&entry->shape, shape, sizeof *shape) == 0;
}

static void let_go(struct shared_plan *shared)
{
    if (shared && --shared->users == 0) {
        plan_free(&shared->plan);
        free(shared);
    }
}

struct budget budget_for(const struct machine *machine, unsigned gpus,
                         const struct placement placements[OPERAND_COUNT])
{
    const struct settings *settings = gate_settings();
    struct budget budget = {.objective = settings->objective,
                            .tile = settings->tile,
                            .force_gpu = settings->offload == OFFLOAD_ALWAYS};
    memcpy(budget.placements, placements, sizeof budget.placements);
    for (int gpu = 0; gpu < machine->gpu_count; gpu++)
        budget.memory[gpu] = gpus >> gpu & 1 ? gate_allowance(machine, gpu) : 0;
    return budget;
}

static double or_one(double ratio)
{
    return ratio > 0 ? ratio : 1;
}

static double cpu_factor_for(const struct entry *entry, const struct shape *shape)
{
    if (holds(entry, shape) && entry->experience.cpu.count > 1 && entry->model_cpu > 0)
        return entry->experience.cpu.seconds / entry->model_cpu;
    return or_one(ratios_of(shape)->cpu);
}

/* Called with the lock, which it gives up while it plans. */
static struct shared_plan *plan_for(const struct call *call, const struct shape *shape,
                                    const struct machine *machine, const struct placement *placements)
{
    struct entry *entry = entry_of(shape);
    unsigned gpus = gate_open_gpus();
    double factor = cpu_factor_for(entry, shape);
    if (holds(entry, shape) && entry->shared && entry->machine == machine && entry->gpus == gpus &&
        factor < stale_factor * entry->cpu_factor && entry->cpu_factor < stale_factor * factor) {
        entry->shared->users++;
        return entry->shared;
    }
    release();
    struct shared_plan *shared = malloc(sizeof *shared);
    if (shared) {
        struct budget budget = budget_for(machine, gpus, placements);
        budget.cpu_factor = factor;
        atomic_init(&shared->users, 1);
        plan_call(call, machine, &budget, &shared->plan);
    }
    acquire();
    if (!shared)
        return NULL;
    let_go(entry->shared);
    bool keep = shared->plan.graph.node_count <= LARGEST_KEPT_GRAPH;
    shared->users += keep;
    struct experience experience = holds(entry, shape) ? entry->experience : (struct experience){0};
    if (entry->gpus != gpus)
        experience.gpu = (struct record){0};
    *entry = (struct entry){*shape,
                            machine,
                            gpus,
                            keep ? shared : NULL,
                            factor,
                            shared->plan.cpu.seconds / factor,
                            shared->plan.gpu.estimate.seconds,
                            experience};
    return shared;
}

static void apply_experience(struct choice *choice, const struct machine *machine)
{
    const struct plan *plan = &choice->shared->plan;
    const struct entry *entry = entry_of(&choice->shape);
    struct ratios *known = ratios_of(&choice->shape);
    struct expectation expectation = experience_expect(
        &entry->experience, entry->model_cpu * or_one(known->cpu), entry->model_gpu * or_one(known->gpu),
        machine->calibrated ? calibrated_doubt : builtin_doubt);
    choice->cpu_seconds = expectation.cpu_seconds;
    choice->gpu_seconds = expectation.gpu_seconds;
    choice->trial = expectation.trial;
    if (!plan->graph.node_count || expectation.offload == choice->offload)
        return;
    choice->offload = expectation.offload;
    choice->reason =
        expectation.trial ? "timing the CPU on this shape" : "the CPU wins by the times seen so far";
    if (!choice->offload && known->gpu > 1)
        known->gpu -= forgiveness * (known->gpu - 1);
}

struct choice choose(const struct call *call, const void *library, const struct machine *machine,
                     const struct placement placements[OPERAND_COUNT])
{
    const struct settings *settings = gate_settings();
    struct choice choice = {shape_of(call, library, placements), .reason = "out of host memory"};
    /* A simulated GPU's times say nothing of the one that it stands for. */
    choice.learning = settings->offload == OFFLOAD_AUTO && settings->objective == OBJECTIVE_TIME &&
                      !settings->reproducible && !settings->devices.simulated;
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        choice.learning &= placements[operand].kind < MEMORY_MANAGED;

    acquire();
    choice.shared = plan_for(call, &choice.shape, machine, placements);
    if (choice.shared) {
        const struct plan *plan = &choice.shared->plan;
        choice.offload = plan->route != ROUTE_CPU;
        choice.reason = plan->reason;
        choice.cpu_seconds = plan->cpu.seconds;
        choice.gpu_seconds = plan->gpu.estimate.seconds;
        if (choice.learning)
            apply_experience(&choice, machine);
    }
    release();
    return choice;
}

void choice_observe(const struct choice *choice, bool offloaded, double seconds)
{
    if (!choice->learning)
        return;
    acquire();
    struct entry *entry = entry_of(&choice->shape);
    double model = offloaded ? entry->model_gpu : entry->model_cpu;
    if (holds(entry, &choice->shape) && model > 0) {
        struct ratios *known = ratios_of(&choice->shape);
        double *ratio = offloaded ? &known->gpu : &known->cpu;
        struct run_time run = {offloaded, choice->trial && offloaded == choice->offload, seconds};
        experience_add(&entry->experience, run, model * or_one(*ratio));
        *ratio = *ratio == 0 && experience_convinces(run)
                     ? seconds / model
                     : experience_blend(or_one(*ratio), seconds / model, run);
    }
    release();
}

void choice_release(struct choice *choice)
{
    let_go(choice->shared);
    choice->shared = NULL;
}
