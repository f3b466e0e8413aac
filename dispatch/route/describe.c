#include "dispatch/route/describe.h"

#include "dispatch/report/log.h"
#include "perfdb/builtin/builtin.h"
#include "perfdb/builtin/cards.h"

#include <errno.h>
#include <glob.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* On the heap, because the calling thread's stack may be small. */
struct workspace {
    const char *predicted; /* ULMS_PREDICT, if the machine is to have that card */
    struct cpu_properties cpu;
    struct profile profile;
    struct profile_status status;
    struct device_properties guesses[MAX_GPUS];
};

/* Another machine's profile gives its card and its links, but the calls run on this CPU. */
static bool load_predicted_profile(const char *hardware, struct workspace *work)
{
    struct profile *profile = &work->profile;
    snprintf(work->status.path, sizeof work->status.path, "%s", work->predicted);
    if (profile_load(work->predicted, NULL, profile, work->status.problem) != PROFILE_GOOD)
        return false;
    if (!profile_suits(profile, hardware)) {
        profile->machine.host.processor = (struct processor){0};
        profile->host_samples.count = 0;
    }
    return true;
}

/* True if the profile can be used. */
static bool load_profile(const struct settings *settings, struct workspace *work)
{
    char hardware[HARDWARE_BYTES];
    struct profile_status *status = &work->status;
    work->cpu = cpu_properties_read();
    profile_hardware(&work->cpu, settings->devices.simulated > 0, hardware);
    if (work->predicted && !builtin_card_find(work->predicted))
        return load_predicted_profile(hardware, work);
    if (settings->profile)
        snprintf(status->path, sizeof status->path, "%s", settings->profile);
    else if (!profile_default_path(hardware, status->path))
        return false;

    const char *path = settings->profile ? settings->profile : status->path;
    enum profile_verdict verdict = profile_load(path, hardware, &work->profile, status->problem);
    /* A home folder that cannot be entered holds no profile to complain about. */
    status->found = verdict != PROFILE_MISSING && access(path, F_OK) == 0;
    if (!status->found && !settings->profile)
        status->problem[0] = '\0';
    return verdict == PROFILE_GOOD;
}

struct profile_status machine_profile_status(const struct settings *settings)
{
    struct profile_status status = {.problem = "there is no memory to read it"};
    struct workspace *work = calloc(1, sizeof *work);
    if (work) {
        load_profile(settings, work);
        status = work->status;
        profile_clear(&work->profile);
    }
    free(work);
    return status;
}

bool driver_is_present(void)
{
    /* The last is the GPU of Windows Subsystem for Linux. */
    return access("/dev/nvidiactl", F_OK) == 0 || access("/proc/driver/nvidia/version", F_OK) == 0 ||
           access("/dev/dxg", F_OK) == 0;
}

static int guess_gpus(const struct device_list *devices, struct workspace *work)
{
    const struct machine *measured = &work->profile.machine;
    if (work->predicted) {
        work->guesses[0] = measured->gpus[0].properties;
        return measured->gpu_count > 0;
    }
    if (!devices->simulated && !driver_is_present())
        return 0;
    int count = devices->simulated ? devices->simulated : devices->count ? devices->count : 1;
    count = count < MAX_GPUS ? count : MAX_GPUS;
    for (int g = 0; g < count; g++) {
        int card = devices->count > g ? devices->cards[g] : g;
        struct device_properties *guess = &work->guesses[g];
        *guess =
            measured->gpu_count ? measured->gpus[card % measured->gpu_count].properties : typical_gpu(card);
        guess->card = card;
        guess->simulated = devices->simulated > 0;
        if (guess->simulated && measured->gpu_count < count)
            guess->peer_cards = ~(UINT64_C(1) << g);
    }
    return count;
}

/* Calibration may have found that fewer threads than it could use copy just as fast. */
static int copy_threads(const struct settings *settings, struct node_share share,
                        const struct host_model *measured)
{
    int best = measured->copy_threads;
    bool chosen = best > 0 && best < measured->cores && best < share.copy_threads;
    return chosen && settings->threads == 0 ? best : share.copy_threads;
}

static int cards_on_node(const struct settings *settings, struct node_share share)
{
    if (settings->devices.count || settings->devices.simulated)
        return settings->devices.count ? settings->devices.count : settings->devices.simulated;
    if (share.node_cards)
        return share.node_cards;
    glob_t files = {0};
    int cards = glob("/dev/nvidia[0-9]*", GLOB_NOSORT, NULL, &files) == 0 ? (int)files.gl_pathc : 1;
    globfree(&files);
    return cards;
}

static void note_ranks(int cards, struct node_share share, struct host_model *host)
{
    host->local_ranks = share.local_ranks;
    host->card_sharers = (int)divide_up(share.local_ranks, cards);
    host->leads_card = share.local_rank < cards;
}

static void describe(const struct settings *settings, const struct device_properties *gpus, int gpu_count,
                     struct rank_team team, struct workspace *work, struct machine *machine)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    bool calibrated = load_profile(settings, work);
    if (work->status.problem[0] && !atomic_flag_test_and_set(&warned))
        log_message(LOG_LEVEL_WARN, "cannot use the profile %s: %s; the built-in profile applies",
                    work->status.path, work->status.problem);
    if (!gpus) {
        gpu_count = guess_gpus(&settings->devices, work);
        gpus = work->guesses;
    }
    struct node_share share = node_share_of_team(settings, team);
    machine_builtin(machine, &work->cpu, share.cores,
                    copy_threads(settings, share, &work->profile.machine.host), gpus, gpu_count);
    if (calibrated)
        profile_apply(&work->profile, &work->cpu, machine);
    profile_clear(&work->profile);
    note_ranks(share.local_ranks > 1 && !work->predicted ? cards_on_node(settings, share) : 1, share,
               &machine->host);
    for (int g = 0; g < gpu_count && settings->fp64 != FP64_AUTO; g++)
        machine->gpus[g].processor.emulated_from = settings->fp64 == FP64_EMULATED;
}

static struct machine *new_machine(const struct settings *settings, const struct device_properties *gpus,
                                   int gpu_count, struct rank_team team, const char *predicted)
{
    int saved_errno = errno;
    struct workspace *work = calloc(1, sizeof *work);
    struct machine *machine = work ? malloc(sizeof *machine) : NULL;
    if (machine) {
        work->predicted = predicted;
        describe(settings, gpus, gpu_count, team, work, machine);
    }
    free(work);
    errno = saved_errno;
    return machine;
}

struct machine *machine_describe(const struct settings *settings, const struct device_properties *gpus,
                                 int gpu_count)
{
    return new_machine(settings, gpus, gpu_count, (struct rank_team){0}, NULL);
}

struct machine *machine_describe_predicted(const struct settings *settings, bool started)
{
    const struct device_properties *card = builtin_card_find(settings->predict), guess = typical_gpu(0);
    return new_machine(settings, card && !started ? &guess : card, 1, (struct rank_team){0},
                       settings->predict);
}

struct machine *machine_describe_team(const struct settings *settings, const struct machine *own,
                                      struct rank_team team)
{
    struct device_properties *gpus = calloc(MAX_GPUS, sizeof *gpus);
    for (int g = 0; gpus && g < own->gpu_count; g++)
        gpus[g] = own->gpus[g].properties;
    struct machine *machine =
        gpus ? new_machine(settings, gpus, own->gpu_count, team, settings->predict) : NULL;
    for (int g = 0; machine && g < own->gpu_count; g++)
        machine->gpus[g].processor.emulated_from = own->gpus[g].processor.emulated_from;
    free(gpus);
    return machine;
}
