/* Starting the GPUs, and the model of the machine before and after. */
#include "devmem/copy/numa.h"
#include "devmem/process/signals.h"
#include "dispatch/report/log.h"
#include "dispatch/route/describe.h"
#include "dispatch/route/gpus.h"

#include <errno.h>
#include <stdlib.h>

struct team_model {
    const struct machine *own, *machine;
    struct rank_team team;
    struct team_model *next;
};

static _Atomic struct rank_team largest_team;

bool calls_wait_for_gpus(const struct settings *settings)
{
    return settings->offload == OFFLOAD_ALWAYS || settings->reproducible;
}

void lead_team(struct rank_team team, const cpu_set_t *cpus)
{
    struct rank_team largest = largest_team;
    if (team.ranks <= 1 || team.ranks <= largest.ranks || engine_state() != ENGINE_COLD)
        return;
    affinity_borrow(cpus);
    largest_team = team;
}

void start_gpus(void)
{
    if (engine_state() != ENGINE_COLD)
        return;
    const struct settings *settings = settings_in_force();
    sigset_t mask = signals_hold(0);
    struct node_share share = node_share_of_team(settings, largest_team);
    struct engine_options options = {.simulated = settings->devices.simulated,
                                     .card_count = settings->devices.count,
                                     .local_rank = share.local_rank,
                                     .local_ranks = share.local_ranks,
                                     .node_cards = share.node_cards,
                                     .threads = share.copy_threads,
                                     .bound = share.bound,
                                     .patient = calls_wait_for_gpus(settings),
                                     .open_all = calls_wait_for_gpus(settings)};
    for (int i = 0; i < options.card_count; i++)
        options.cards[i] = settings->devices.cards[i];
    log_message(LOG_LEVEL_DEBUG, "starting the GPU");
    engine_start(&options);
    signals_release(&mask);
}

struct engine *started_engine(void)
{
    start_gpus();
    return engine_await();
}

/* The model emulates where the user or calibration wants it. The GPUs follow, or correct it if they cannot.
 */
static void settle_emulation(struct machine *machine, struct engine *engine)
{
    static _Atomic bool told;
    for (int i = 0; i < engine->gpu_count; i++) {
        const char *obstacle = why_no_emulation(engine, i);
        if (obstacle && settings_in_force()->fp64 == FP64_EMULATED && !atomic_exchange(&told, true))
            log_message(LOG_LEVEL_WARN, "ULMS_FP64=emulated is ignored on GPU %d: %s",
                        engine->gpus[i].properties.card, obstacle);
        if (obstacle)
            machine->gpus[i].processor.emulated_from = 0;
        engine->gpus[i].emulated_from = machine->gpus[i].processor.emulated_from;
    }
}

/* Threads that race here each build one, and all but the first are dropped. */
static const struct machine *described(const struct machine *_Atomic *known, struct engine *engine)
{
    const struct machine *machine = *known;
    if (machine)
        return machine;
    sigset_t mask = signals_hold(0);
    struct device_properties *gpus = engine ? calloc(MAX_GPUS, sizeof *gpus) : NULL;
    for (int i = 0; gpus && i < engine->gpu_count; i++)
        gpus[i] = engine->gpus[i].properties;
    struct machine *built =
        gpus || !engine ? machine_describe(settings_in_force(), gpus, engine ? engine->gpu_count : 0) : NULL;
    free(gpus);
    if (built && engine)
        settle_emulation(built, engine);
    if (atomic_compare_exchange_strong(known, &machine, built))
        machine = built;
    else
        free(built);
    signals_release(&mask);
    return machine;
}

const char *why_no_engine(void)
{
    static _Atomic bool told;
    if (engine_failed_to_start() && !atomic_exchange(&told, true))
        log_message(LOG_LEVEL_WARN, "%s; computing on the CPU", engine_trouble());
    return engine_state() == ENGINE_UNAVAILABLE ? engine_trouble() : "the dynamic loader is in use";
}

const char *why_gpus_are_ruled_out(void)
{
    if (settings_in_force()->offload == OFFLOAD_NEVER)
        return "ULMS_OFFLOAD is never";
    return engine_state() == ENGINE_UNAVAILABLE ? why_no_engine() : NULL;
}

static const struct machine *no_machine(const char **reason, const char *why)
{
    set_small_call_limit(UINT64_MAX);
    *reason = why;
    return NULL;
}

const struct machine *started_machine(const char **reason)
{
    static const struct machine *_Atomic found;
    struct engine *engine = started_engine();
    const struct machine *machine = engine ? described(&found, engine) : NULL;
    *reason = machine ? NULL : engine ? "out of host memory" : why_no_engine();
    return machine;
}

const struct machine *known_machine(const char **reason)
{
    static const struct machine *_Atomic guessed;
    const char *obstacle = why_gpus_are_ruled_out();
    if (obstacle)
        return no_machine(reason, obstacle);
    if (engine_state() == ENGINE_READY)
        return started_machine(reason);
    const struct machine *guess = described(&guessed, NULL);
    if (guess && guess->gpu_count == 0)
        return no_machine(reason, "no NVIDIA driver is loaded");
    *reason = guess ? NULL : "out of host memory";
    /* A guess would make the route depend on when the call came. */
    return settings_in_force()->reproducible ? started_machine(reason) : guess;
}

static const struct machine *describe_team(const struct machine *own, struct rank_team team)
{
    const struct engine *engine = engine_state() == ENGINE_READY ? engine_await() : NULL;
    struct machine *machine = machine_describe_team(settings_in_force(), own, team);
    if (machine && engine && engine->threads < machine->host.copy_threads)
        machine->host.copy_threads = engine->threads;
    return machine ? machine : own;
}

const struct machine *team_machine(const struct machine *own, struct rank_team team)
{
    static struct team_model *_Atomic models;
    if (team.ranks <= 1)
        return own;
    for (const struct team_model *model = models; model; model = model->next)
        if (model->own == own && model->team.ranks == team.ranks && model->team.cpus == team.cpus)
            return model->machine;
    sigset_t mask = signals_hold(0);
    struct team_model *model = malloc(sizeof *model);
    if (model) {
        *model = (struct team_model){own, describe_team(own, team), team, models};
        while (!atomic_compare_exchange_weak(&models, &model->next, model))
            continue;
    }
    signals_release(&mask);
    return model ? model->machine : own;
}

unsigned open_gpu_mask(void)
{
    const struct engine *engine = engine_state() == ENGINE_READY ? engine_await() : NULL;
    return engine ? engine->open_gpus : calls_wait_for_gpus(settings_in_force()) ? ~0U : 1;
}

bool may_ever_offload(void)
{
    static _Atomic enum { UNKNOWN, ABSENT, PRESENT } device;
    int saved_errno = errno;
    const struct settings *settings = settings_in_force();
    if (device == UNKNOWN)
        device = settings->devices.simulated || driver_is_present() ? PRESENT : ABSENT;
    errno = saved_errno;
    return device == PRESENT && settings->offload != OFFLOAD_NEVER;
}
