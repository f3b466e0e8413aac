#include "dispatch/route/experience.h"

#include "perfdb/model/arithmetic.h"

/* A first run loads kernels, starts threads and touches pages, so it takes two to know a route. */
enum { RUNS_TO_KNOW = 2 };

/* A trial lasts at least this long, for one route's threads to fall asleep and the other's to wake. */
static const double trial_seconds = 2e-3;
/* A CPU that is slow for less than this may only have been disturbed. */
static const double convincing_seconds = 20e-3;
/* Trials may lose at most this share of the time spent on a shape: while a route is unknown, and when a
 * known one is tried again in case the machine's load has changed. */
static const double exploring_share = 0.1, revisiting_share = 0.005;
static const double proven_margin = 0.98, predicted_margin = 0.9;
/* The CPU is rarely much faster than predicted, but a disturbed one has been this much slower than it is. */
static const double cpu_doubt = 1.4, cpu_disturbance = 2.5;
/* Caches can take several runs to fill, so a trial goes on while each run beats the others by this. */
static const double improvement = 0.95;

/* Noise only ever adds time, so a faster run is believed sooner than a slower one. A slow CPU is believed
 * least, because that mistake would make the program slower than it is without ULMS. */
double experience_blend(double known, double observed, struct run_time run)
{
    if (observed < known)
        return (known + observed) / 2;
    double weight = run.offloaded ? 0.25 : lesser(run.seconds / convincing_seconds, 0.25);
    return known + weight * (lesser(observed, 3 * known) - known);
}

bool experience_convinces(struct run_time run)
{
    return !run.offloaded && run.seconds >= convincing_seconds;
}

bool experience_doubts_cpu(unsigned runs)
{
    unsigned pair = runs & ~1U;
    return __builtin_popcount(pair) == 1 && __builtin_ctz(pair) % 2 == 0;
}

void experience_add(struct experience *experience, struct run_time run, double predicted)
{
    struct record *record = run.offloaded ? &experience->gpu : &experience->cpu;
    if (record->count == 0)
        record->seconds = run.offloaded || experience_convinces(run) ? run.seconds : predicted;
    record->seconds = record->count < RUNS_TO_KNOW && run.seconds < record->seconds
                          ? run.seconds
                          : experience_blend(record->seconds, run.seconds, run);
    record->count += record->count < RUNS_TO_KNOW;

    struct streak *streak = &experience->streak;
    if (streak->offloaded != run.offloaded || streak->runs == 0) {
        *streak = (struct streak){.offloaded = run.offloaded, .trial = run.trial};
        experience->cpu_trials += !run.offloaded;
    }
    if (!run.offloaded && !run.trial)
        experience->cpu_trials = 0;
    streak->improving = streak->runs > 0 && run.seconds < improvement * streak->quickest;
    streak->quickest = streak->runs > 0 ? lesser(streak->quickest, run.seconds) : run.seconds;
    streak->seconds += run.seconds;
    streak->runs += streak->runs < RUNS_TO_KNOW;
}

static double expected(struct record record, double predicted)
{
    return record.count >= RUNS_TO_KNOW || (record.count && record.seconds < predicted) ? record.seconds
                                                                                        : predicted;
}

static bool trial_goes_on(const struct streak *streak, double best, double second, double doubt)
{
    /* A run that is long and far behind needs no second. */
    bool settled = streak->runs >= RUNS_TO_KNOW || second > doubt * best;
    return streak->trial && (streak->seconds < trial_seconds || !settled || streak->improving);
}

/* A CPU that was left narrowly is soon tried again, then ever more rarely. */
static double cpu_revisiting_share(const struct experience *experience, double cpu, double gpu)
{
    double soon = cpu < cpu_disturbance * gpu ? exploring_share / (double)(1 + experience->cpu_trials) : 0;
    return greater(soon, revisiting_share);
}

struct expectation experience_expect(const struct experience *experience, double predicted_cpu,
                                     double predicted_gpu, double doubt)
{
    double cpu = expected(experience->cpu, predicted_cpu), gpu = expected(experience->gpu, predicted_gpu);
    bool proven = experience->cpu.count >= RUNS_TO_KNOW && experience->gpu.count >= RUNS_TO_KNOW;
    bool offload = gpu < cpu * (proven ? proven_margin : predicted_margin);
    struct record favoured = offload ? experience->gpu : experience->cpu;
    struct record other = offload ? experience->cpu : experience->gpu;
    double best = offload ? gpu : cpu, second = offload ? cpu : gpu;
    /* Changing routes costs something even when they are level. */
    double loss = greater(trial_seconds, RUNS_TO_KNOW * second) * greater(1 - best / second, 0.3);
    const struct streak *streak = &experience->streak;

    bool trial = false;
    if (streak->offloaded != offload)
        trial = trial_goes_on(streak, best, second, doubt);
    else if (favoured.count < RUNS_TO_KNOW)
        trial = false;
    else if (other.count < RUNS_TO_KNOW && second < (offload ? cpu_doubt : doubt) * best)
        trial = loss < exploring_share * streak->seconds;
    else if (other.count > 0)
        trial = loss <
                (offload ? cpu_revisiting_share(experience, cpu, gpu) : revisiting_share) * streak->seconds;
    return (struct expectation){cpu, gpu, offload != trial, trial};
}
