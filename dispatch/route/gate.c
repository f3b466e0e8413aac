#include "dispatch/route/gate.h"

#include "devmem/process/loader_locks.h"
#include "devmem/process/threads.h"
#include "dispatch/report/log.h"
#include "dispatch/report/report.h"
#include "dispatch/route/describe.h"
#include "perfdb/model/arithmetic.h"

#include <stdlib.h>
#include <unistd.h>

/* Below about 128 cubed, even a slow core is done before a GPU can answer. */
static const uint64_t smallest_candidate = 1 << 21;
/* A start must gain more than it costs: tearing the context down at exit takes time as well. */
static const double start_margin = 1.3;
static const double worthwhile = 0.95;
static const double most_credit_seconds = 4;
enum { MOST_FAILURES_IN_A_ROW = 8 };

_Atomic uint64_t small_call_limit;
_Atomic bool gate_watching;
_Thread_local bool inside_cpu_lapack __attribute__((tls_model("initial-exec")));

static struct placement (*_Atomic locate_allocation)(const void *);
static _Atomic size_t program_demands[MAX_GPUS]; /* by card */
static _Atomic bool settings_applied;
/* What the GPU has gained, or would have, and has not been spent on a start or a set-up. */
static _Atomic int64_t credit_nanoseconds;
static _Atomic int forgone_calls;
static _Atomic int64_t queued_nanoseconds;
static _Atomic int failures, failures_in_a_row;

static int64_t nanoseconds(double seconds)
{
    return seconds < 1e6 ? (int64_t)(seconds * 1e9) : (int64_t)1e15;
}

static bool every_call_counts(const struct settings *settings)
{
    return gate_watching || settings->offload == OFFLOAD_ALWAYS || report_wanted() ||
           log_enabled(LOG_LEVEL_DEBUG);
}

/* The limit is stored before the check, so that a watch that begins meanwhile is not overwritten. */
static void set_small_call_limit(const struct settings *settings, uint64_t limit)
{
    if (every_call_counts(settings))
        return;
    small_call_limit = limit;
    if (gate_watching)
        small_call_limit = 0;
}

const struct settings *gate_settings(void)
{
    const struct settings *settings = settings_get();
    if (!settings_applied) {
        set_small_call_limit(settings, smallest_candidate);
        settings_applied = true;
    }
    return settings;
}

bool gate_is_small(double multiplications)
{
    return multiplications < (double)smallest_candidate && settings_get()->offload != OFFLOAD_ALWAYS;
}

void gate_watch_allocations(struct placement (*locate)(const void *memory))
{
    locate_allocation = locate;
    gate_watching = true;
    small_call_limit = 0;
}

void gate_note_demand(int card, size_t bytes)
{
    if (card >= 0 && card < MAX_GPUS)
        program_demands[card] = bytes;
}

struct placement gate_locate(const void *memory)
{
    return gate_watching ? locate_allocation(memory) : (struct placement){MEMORY_PAGEABLE, 0};
}

static bool waits_for_gpus(const struct settings *settings)
{
    return settings->offload == OFFLOAD_ALWAYS || settings->reproducible;
}

void gate_start(void)
{
    if (engine_state() != ENGINE_COLD)
        return;
    const struct settings *settings = gate_settings();
    struct node_share share = node_share_read(settings);
    struct engine_options options = {.simulated = settings->devices.simulated,
                                     .card_count = settings->devices.count,
                                     .local_rank = share.local_rank,
                                     .local_ranks = share.local_ranks,
                                     .threads = share.copy_threads,
                                     .bound = share.bound,
                                     .patient = waits_for_gpus(settings),
                                     .open_all = waits_for_gpus(settings)};
    for (int i = 0; i < options.card_count; i++)
        options.cards[i] = settings->devices.cards[i];
    log_message(LOG_LEVEL_DEBUG, "starting the GPU");
    engine_start(&options);
}

struct engine *gate_engine(void)
{
    gate_start();
    return engine_await();
}

/* Threads that race here each build one, and all but the first are dropped. */
static const struct machine *described(const struct machine *_Atomic *known, const struct engine *engine)
{
    const struct machine *machine = *known;
    if (machine)
        return machine;
    struct device_properties *gpus = engine ? calloc(MAX_GPUS, sizeof *gpus) : NULL;
    for (int i = 0; gpus && i < engine->gpu_count; i++)
        gpus[i] = engine->gpus[i].properties;
    const struct machine *built =
        gpus || !engine ? machine_describe(gate_settings(), gpus, engine ? engine->gpu_count : 0) : NULL;
    free(gpus);
    if (atomic_compare_exchange_strong(known, &machine, built))
        return built;
    free((void *)built);
    return machine;
}

const char *gate_unavailable(void)
{
    static _Atomic bool told;
    if (engine_failed_to_start() && !atomic_exchange(&told, true))
        log_message(LOG_LEVEL_WARN, "%s; computing on the CPU", engine_trouble());
    return engine_state() == ENGINE_UNAVAILABLE ? engine_trouble() : "the dynamic loader is in use";
}

/* Why no call of this process can use a GPU, or NULL. */
static const char *ruled_out(void)
{
    if (gate_settings()->offload == OFFLOAD_NEVER)
        return "ULMS_OFFLOAD is never";
    return engine_state() == ENGINE_UNAVAILABLE ? gate_unavailable() : NULL;
}

static const struct machine *no_machine(const char **reason, const char *why)
{
    set_small_call_limit(gate_settings(), UINT64_MAX);
    *reason = why;
    return NULL;
}

const struct machine *gate_started_machine(const char **reason)
{
    static const struct machine *_Atomic found;
    const struct engine *engine = gate_engine();
    const struct machine *machine = engine ? described(&found, engine) : NULL;
    *reason = machine ? NULL : engine ? "out of host memory" : gate_unavailable();
    return machine;
}

const struct machine *gate_machine(const char **reason)
{
    static const struct machine *_Atomic guessed;
    const char *obstacle = ruled_out();
    if (obstacle)
        return no_machine(reason, obstacle);
    if (engine_state() == ENGINE_READY)
        return gate_started_machine(reason);
    const struct machine *guess = described(&guessed, NULL);
    if (guess && guess->gpu_count == 0)
        return no_machine(reason, "no NVIDIA driver is loaded");
    *reason = guess ? NULL : "out of host memory";
    /* A guess would make the route depend on when the call came. */
    return gate_settings()->reproducible ? gate_started_machine(reason) : guess;
}

unsigned gate_open_gpus(void)
{
    const struct engine *engine = engine_state() == ENGINE_READY ? engine_await() : NULL;
    return engine ? engine->open_gpus : waits_for_gpus(gate_settings()) ? ~0U : 1;
}

static void earn(double seconds)
{
    if (credit_nanoseconds < nanoseconds(most_credit_seconds))
        credit_nanoseconds += nanoseconds(seconds);
}

static bool spend(double seconds)
{
    int64_t credit = credit_nanoseconds;
    while (credit >= nanoseconds(seconds))
        if (atomic_compare_exchange_weak(&credit_nanoseconds, &credit, credit - nanoseconds(seconds)))
            return true;
    return false;
}

bool gate_start_pays(const struct machine *machine, double gain_seconds)
{
    return gain_seconds > start_margin * machine->host.cold_start;
}

void gate_forgo(const struct machine *machine, double gain_seconds)
{
    earn(gain_seconds);
    /* One call proves nothing about the next, and a start that is never used only delays the exit. */
    if (++forgone_calls > 1 && engine_state() == ENGINE_COLD &&
        spend(start_margin * machine->host.cold_start))
        gate_start();
}

static const char *admit_by_time(const struct bid *bid)
{
    const char *reason = NULL;
    const struct machine *machine = gate_machine(&reason);
    if (!machine)
        return reason;
    double gain = bid->cpu_seconds - bid->gpu_seconds;
    if (bid->gpu_seconds >= worthwhile * bid->cpu_seconds && !bid->decided)
        return "the CPU is predicted to win";
    if (gate_settings()->reproducible)
        return NULL;
    if (engine_state() != ENGINE_READY) {
        if (gate_start_pays(machine, gain - bid->setup_seconds))
            return NULL;
        gate_forgo(machine, gain > 0 ? gain : 0);
        return engine_state() == ENGINE_COLD ? "the gain would not pay for starting the GPU"
                                             : "the GPU is still starting";
    }
    if (queued_nanoseconds > nanoseconds(gain > 0 ? gain : 0))
        return "the GPU is busy with other threads' calls";
    earn(gain > 0 ? gain : 0);
    if (bid->setup_seconds > 0 && !spend(bid->setup_seconds) && gain < bid->setup_seconds)
        return "the gain would not pay for loading the GPU's kernels";
    return NULL;
}

const char *gate_admit(const struct bid *bid)
{
    enum offload_mode mode = gate_settings()->offload;
    const char *reason = bid->must_offload || mode == OFFLOAD_ALWAYS ? NULL : admit_by_time(bid);
    return reason || gate_engine() ? reason : gate_unavailable();
}

bool gate_run(const struct bid *bid, void (*job)(struct engine *, void *), void (*meanwhile)(void *),
              void *context)
{
    int failures_before = failures;
    queued_nanoseconds += nanoseconds(bid->gpu_seconds);
    struct pace pace = {bid->gpu_seconds, bid->must_offload, 0};
    if (!bid->must_offload && !waits_for_gpus(gate_settings()))
        pace.patience =
            lesser(greater(bid->cpu_seconds - bid->gpu_seconds, 1e-4) / 2, LOADER_PATIENCE_SECONDS);
    bool ran = engine_run_paced(job, meanwhile, context, pace);
    queued_nanoseconds -= nanoseconds(bid->gpu_seconds);
    /* A failure is reported after its job, so it shows when the next one has run. */
    static _Atomic int failures_at_last_job;
    if (ran && atomic_exchange(&failures_at_last_job, failures_before) == failures_before &&
        failures == failures_before)
        failures_in_a_row = 0;
    return ran;
}

/* The memory factor is the card's, so ranks and logical devices that share a card share that too. */
static double memory_share(const struct engine *engine, int gpu)
{
    const struct settings *settings = gate_settings();
    if (!engine)
        return settings->memory_percent / 100;
    int sharers = 0;
    for (int i = 0; i < engine->gpu_count; i++)
        sharers += engine->gpus[i].properties.card == engine->gpus[gpu].properties.card;
    return settings->memory_percent / 100 / sharers / engine->ranks_per_card;
}

size_t gate_allowance(const struct machine *machine, int gpu)
{
    const struct engine *engine = engine_state() == ENGINE_READY ? engine_await() : NULL;
    double share = memory_share(engine && gpu < engine->gpu_count ? engine : NULL, gpu);
    return (size_t)(share * (double)machine->gpus[gpu].properties.memory_bytes);
}

size_t gate_budget(struct engine *engine, int gpu)
{
    /* A program that needs the whole card still leaves enough to stream tiles through. */
    const double least_room = 1.0 / 16;
    const struct device_properties *properties = &engine->gpus[gpu].properties;
    size_t demand = properties->card < MAX_GPUS ? program_demands[properties->card] : 0;
    double room = greater(1 - (double)demand / (double)properties->memory_bytes, least_room);
    return gpu_budget(&engine->gpus[gpu], lesser(memory_share(engine, gpu), room));
}

void gate_device_failed(const char *routine, const char *cause)
{
    log_message(failures++ ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
                "%s: the GPU failed (%s); finishing on the CPU", routine, cause);
    if (++failures_in_a_row >= MOST_FAILURES_IN_A_ROW)
        engine_retire("the GPU kept failing");
}

const char *gate_spares_managed(bool small)
{
    const char *obstacle = ruled_out();
    if (obstacle)
        return obstacle;
    return small && inside_cpu_lapack ? "it is a step of a routine that runs on the CPU" : NULL;
}

void gate_abandon(const char *routine, const char *cause)
{
    /* The process is ending anyway, and should do so with the status that it chose. */
    const unsigned exit_patience_seconds = 10;
    if (engine_exits_elsewhere())
        sleep(exit_patience_seconds);
    log_message(LOG_LEVEL_ERROR, "%s: an operand is in GPU memory and cannot be computed: %s", routine,
                cause);
    abort();
}
