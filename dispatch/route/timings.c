#include "dispatch/route/timings.h"

#include "perfdb/model/arithmetic.h"

#include <string.h>

/* A first run loads kernels, starts threads and touches pages, so it takes two to know a side. */
enum { RUNS_TO_KNOW = 2 };
enum { WAYS = 8, CALLS_THAT_SHOW_FAILURES = 16 };

/* A trial lasts at least this long, for one side's threads to fall asleep and the other's to wake. */
static const double trial_seconds = 2e-3;
/* A CPU that is slow for less than this may only have been disturbed. */
static const double convincing_seconds = 20e-3;
/* A GPU that loses by more than loading kernels can explain gets no second run to prove it. */
static const double loading_seconds = 0.25;
/* Trials may lose at most this share of the time spent on a shape: while the sides are close and one is
 * unknown, for a first look at a CPU that seems far behind, and in case the machine's load has changed. */
static const double exploring_share = 0.1, first_look_share = 0.018, revisiting_share = 0.005;
/* Less, if the CPU's runs were too long to be noise and not far from the model. */
static const double credible_share = 0.028;
static const double proven_margin = 0.98, predicted_margin = 0.9;
/* The CPU is rarely much faster than predicted, but a disturbed one has been this much slower than it is. */
static const double cpu_doubt = 1.4, cpu_disturbance = 2.5;
/* Caches can take several runs to fill, so a trial goes on while each run beats the others by this. */
static const double improvement = 0.95;
/* A BLAS's threads keep their cores busy for up to this long after a call. */
static const double spinning_seconds = 0.2;
/* How much of a slow GPU's ratio is forgiven each time that it keeps a call on the CPU. */
static const double forgiveness = 0.01;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

uint64_t timing_key_hash(const struct timing_key *key)
{
    uint64_t hash = mix(mix(mix(0, (uintptr_t)key->library), (uintptr_t)key->routine), key->options);
    for (int i = 0; i < 4; i++)
        hash = mix(hash, (uint64_t)key->sizes[i]);
    return hash;
}

/* A key has a few places in its table. A new one takes that which has been unused for longest. */
static void *entry_of(struct timings *timings, void *table, size_t count, size_t size,
                      const struct timing_key *key)
{
    struct tag *found = NULL;
    uint64_t hash = timing_key_hash(key);
    bool known = false;
    for (size_t way = 0; way < WAYS && !known; way++) {
        struct tag *tag = (struct tag *)((char *)table + (hash + way) % count * size);
        known = memcmp(&tag->key, key, sizeof *key) == 0;
        found = known || !found || tag->last_use < found->last_use ? tag : found;
    }
    if (!known)
        memset(found, 0, size);
    *found = (struct tag){*key, ++timings->uses};
    return found;
}

static struct shape_record *record_of(struct timings *timings, const struct timing_key *key)
{
    return entry_of(timings, timings->shapes, REMEMBERED_SHAPES, sizeof *timings->shapes, key);
}

static struct ratios *ratios_of(struct timings *timings, const struct timing_key *key)
{
    uint64_t bits = 0;
    bool slender = false;
    for (int i = 0; i < 4; i++) {
        bits += key->sizes[i] ? 64 - __builtin_clzll((uint64_t)key->sizes[i]) : 0;
        slender |= key->sizes[i] && key->sizes[i] < 100;
    }
    return entry_of(timings, timings->ratios, REMEMBERED_RATIOS, sizeof *timings->ratios,
                    &(struct timing_key){key->library, key->routine, .options = bits / 5 * 2 + slender});
}

static double or_one(double ratio)
{
    return ratio > 0 ? ratio : 1;
}

struct cpu_load timings_cpu_load(struct timings *timings, const struct timing_key *key, double callers_now)
{
    const double fading = 0.5;
    struct shape_record *record = record_of(timings, key);
    record->callers = greater(callers_now, record->callers - fading);
    bool known = record->cpu.runs >= RUNS_TO_KNOW && record->modelled_cpu > 0;
    return (struct cpu_load){known ? record->cpu.seconds / record->modelled_cpu
                                   : or_one(ratios_of(timings, key)->cpu),
                             record->callers};
}

/* Noise only ever adds time, so a faster run is believed sooner than a slower one. A slow CPU is believed
 * least, because that mistake would make the program slower than it is without ULMS. */
static double blend(double known, double observed, struct run_time run)
{
    if (observed < known)
        return (known + observed) / 2;
    double weight = run.offloaded ? 0.25 : lesser(run.seconds / convincing_seconds, 0.25);
    return known + weight * (lesser(observed, 3 * known) - known);
}

static void add_to_side(struct shape_record *record, struct ratios *ratios, const struct timing_query *query,
                        struct run_time run)
{
    struct side_record *side = run.offloaded ? &record->gpu : &record->cpu;
    double *ratio = run.offloaded ? &ratios->gpu : &ratios->cpu;
    double modelled = run.offloaded ? query->gpu_seconds : query->cpu_seconds;
    bool convincing = !run.offloaded && run.seconds >= convincing_seconds;
    if (side->runs == 0)
        side->seconds = run.offloaded || convincing ? run.seconds : modelled * or_one(*ratio);
    side->seconds = side->runs < RUNS_TO_KNOW && run.seconds < side->seconds
                        ? run.seconds
                        : blend(side->seconds, run.seconds, run);
    side->runs += side->runs <= RUNS_TO_KNOW;
    double observed = run.seconds / modelled;
    if (!query->irregular)
        *ratio = *ratio == 0 && convincing ? observed : blend(or_one(*ratio), observed, run);
}

static void add_to_streak(struct shape_record *record, struct run_time run)
{
    struct streak *streak = &record->streak;
    if (streak->offloaded != run.offloaded || streak->runs == 0) {
        *streak = (struct streak){.offloaded = run.offloaded, .trial = run.trial};
        record->cpu_trials += !run.offloaded;
    }
    if (!run.offloaded && !run.trial)
        record->cpu_trials = 0;
    streak->improving = streak->runs > 0 && run.seconds < improvement * streak->quickest;
    streak->quickest = streak->runs > 0 ? lesser(streak->quickest, run.seconds) : run.seconds;
    streak->latest = run.seconds;
    streak->seconds += run.seconds / greater(record->callers, 1);
    streak->runs += streak->runs < RUNS_TO_KNOW;
}

void timings_add(struct timings *timings, const struct timing_query *query, struct run_time run)
{
    struct shape_record *record = record_of(timings, query->key);
    struct ratios *ratios = ratios_of(timings, query->key);
    record->modelled_cpu = query->cpu_seconds;
    record->calls = lesser(record->calls + 1, CALLS_THAT_SHOW_FAILURES);
    record->failing += (run.failed - record->failing) / record->calls;
    if (!run.failed && run.fallback_seconds > 0)
        add_to_side(record, ratios, query, (struct run_time){.seconds = run.fallback_seconds});
    bool own_fault = run.offloaded && record->aftermath > 0 && run.seconds > record->gpu.seconds;
    if (!run.failed && !own_fault)
        add_to_side(record, ratios, query, run);
    record->aftermath = run.offloaded ? record->aftermath - run.seconds : run.trial ? spinning_seconds : 0;
    add_to_streak(record, run);
}

static double corrected(struct side_record side, double predicted)
{
    return side.runs >= RUNS_TO_KNOW || (side.runs && side.seconds < predicted) ? side.seconds : predicted;
}

static bool trial_goes_on(const struct streak *streak, double best, double second, double doubt)
{
    /* A run that is long and far behind needs no second. */
    bool settled = streak->runs >= RUNS_TO_KNOW || second > doubt * best;
    bool winning = streak->latest < predicted_margin * best;
    return streak->trial && (streak->seconds < trial_seconds || !settled || streak->improving || winning);
}

/* A CPU that was left narrowly, or against the model, is soon tried again, then ever more rarely. */
static double cpu_trial_share(const struct shape_record *record, double cpu, double gpu)
{
    if (record->cpu.runs < RUNS_TO_KNOW && cpu < cpu_doubt * gpu)
        return exploring_share;
    if (record->cpu.runs == 0)
        return first_look_share;
    bool doubtful = cpu < cpu_disturbance * gpu || record->modelled_cpu < gpu;
    bool credible = cpu >= convincing_seconds / 4 && cpu < cpu_disturbance * record->modelled_cpu;
    double share = credible ? credible_share : exploring_share;
    double soon = doubtful ? share / (double)(1 + record->cpu_trials) : 0;
    return greater(soon, revisiting_share);
}

static double gpu_trial_share(const struct shape_record *record, double cpu, double gpu, double doubt)
{
    if (record->gpu.runs < RUNS_TO_KNOW && gpu < doubt * cpu)
        return exploring_share;
    return record->gpu.runs > 0 ? revisiting_share : 0;
}

static bool wants_trial(const struct shape_record *record, const struct timing_query *query, bool offload,
                        double cpu, double gpu)
{
    const struct streak *streak = &record->streak;
    double best = offload ? gpu : cpu, second = offload ? cpu : gpu;
    if (streak->offloaded != offload)
        return trial_goes_on(streak, best, second, query->doubt);
    if ((offload ? record->gpu : record->cpu).runs < RUNS_TO_KNOW)
        return false;
    /* Nothing but a shape's first runs, which are often disturbed, speaks against the model. */
    if (offload && record->cpu.runs && record->cpu.runs <= RUNS_TO_KNOW && query->cpu_seconds < gpu)
        return true;
    /* Changing sides costs something even when they are level. */
    double runs = offload && second > query->doubt * best ? 1 : RUNS_TO_KNOW;
    double loss = greater(trial_seconds, runs * second) * greater(1 - best / second, 0.3);
    return loss < streak->seconds * (offload ? cpu_trial_share(record, cpu, gpu)
                                             : gpu_trial_share(record, cpu, gpu, query->doubt));
}

struct verdict timings_judge(struct timings *timings, const struct timing_query *query)
{
    struct shape_record *record = record_of(timings, query->key);
    struct ratios *ratios = ratios_of(timings, query->key);
    if (record->gpus != query->gpus)
        record->gpu = (struct side_record){0};
    record->gpus = query->gpus;

    /* A call that fails costs the GPU its time, and spares the CPU none. */
    double cpu =
        (1 - record->failing) * (query->cold && record->cpu.runs > 0
                                     ? record->cpu.seconds
                                     : corrected(record->cpu, query->cpu_seconds * or_one(ratios->cpu)));
    double gpu = corrected(record->gpu, query->gpu_seconds * or_one(ratios->gpu));
    if (record->gpu.runs > 0 && record->gpu.seconds > cpu + loading_seconds)
        gpu = record->gpu.seconds;
    bool gpu_known = record->gpu.runs >= RUNS_TO_KNOW, proven = gpu_known && record->cpu.runs >= RUNS_TO_KNOW;
    double cautious_gpu = gpu_known ? gpu : gpu * greater(1, query->margin * predicted_margin);
    bool favoured = cautious_gpu < cpu * (proven ? proven_margin : predicted_margin);
    bool trial = wants_trial(record, query, favoured, cpu, cautious_gpu);
    if (!favoured && ratios->gpu > 1 && query->gpu_seconds < cpu)
        ratios->gpu -= forgiveness * (ratios->gpu - 1);
    return (struct verdict){cpu, gpu, favoured != trial, trial};
}
