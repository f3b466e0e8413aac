/* The simulator's settings, injected faults and control table. */
#include "tests/support/sim/state.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct sim_state sim;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t first_user;
static struct sim_fault fault;
static uint64_t matches; /* operations that the fault has counted */

static size_t read_bytes(const char *name, size_t otherwise)
{
    const char *text = getenv(name);
    if (!text)
        return otherwise;
    char *end;
    size_t bytes = strtoull(text, &end, 10);
    static const char units[] = "KMG";
    const char *unit = strchr(units, toupper((unsigned char)*end));
    if (end == text || !unit)
        sim_misuse("%s=%s is not a number", name, text);
    return *unit ? bytes << 10 * (unit - units + 1) : bytes;
}

static void read_speeds(const char *text)
{
    for (int card = 0; card < MAX_GPUS; card++) {
        sim.config.speeds[card] = 1;
        if (!text || !*text)
            continue;
        char *end;
        sim.config.speeds[card] = strtod(text, &end);
        if (!(sim.config.speeds[card] > 0))
            sim_misuse("ULMSSIM_SPEEDS needs positive numbers, not %s", text);
        text = end + (*end == ',');
    }
}

static void read_fault(const char *text)
{
    if (!text || !*text)
        return;
    for (enum sim_operation operation = 0; operation < SIM_OPERATION_COUNT; operation++) {
        size_t length = strlen(operation_name(operation));
        if (strncmp(text, operation_name(operation), length) == 0 && text[length] == ':') {
            fault = (struct sim_fault){operation, strtoull(text + length + 1, NULL, 10),
                                       strstr(text, ":lasting") != NULL, strstr(text, ":deferred") != NULL};
            return;
        }
    }
    sim_misuse("ULMSSIM_FAIL=%s is not kind:nth[:lasting][:deferred]", text);
}

static enum sim_emulation read_emulation(const char *text)
{
    static const char *const kinds[] = {"", "quick", "slow", "lossy"};
    for (enum sim_emulation kind = 0; kind <= SIM_LOSSY; kind++)
        if (strcmp(text ? text : "", kinds[kind]) == 0)
            return kind;
    sim_misuse("ULMSSIM_EMULATION=%s is not quick, slow or lossy", text);
}

void sim_lock(void)
{
    pthread_mutex_lock(&lock);
    if (first_user)
        return;
    first_user = getpid();
    sim.random = sim.config.seed = read_bytes("ULMSSIM_SEED", 1);
    sim.config.memory_bytes = read_bytes("ULMSSIM_MEMORY", (size_t)80 << 30);
    sim.config.taken_bytes = read_bytes("ULMSSIM_TAKEN", 0);
    sim.config.peers = read_bytes("ULMSSIM_PEERS", 1);
    sim.config.openblas = read_bytes("ULMSSIM_OPENBLAS", 1);
    sim.config.emulation = read_emulation(getenv("ULMSSIM_EMULATION"));
    read_speeds(getenv("ULMSSIM_SPEEDS"));
    read_fault(getenv("ULMSSIM_FAIL"));
}

void sim_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

uint64_t random_below(uint64_t limit)
{
    sim.random = sim.random * 6364136223846793005U + 1442695040888963407U;
    return (sim.random >> 33) % limit;
}

enum verdict judge_operation(enum sim_operation operation)
{
    sim.counters.operations[operation]++;
    sim.counters.operations[SIM_ANY]++;
    bool is_work = operation >= SIM_COPY;
    if (!fault.nth || (fault.operation != SIM_ANY && fault.operation != operation) ||
        (fault.deferred && !is_work))
        return VERDICT_RUN;
    matches++;
    if (fault.lasting ? matches < fault.nth : matches != fault.nth)
        return VERDICT_RUN;
    sim.counters.faults++;
    if (fault.deferred)
        return VERDICT_DROP;
    sim_fail("injected failure of %s", operation_name(operation));
    return VERDICT_REFUSE;
}

enum device_status sim_attempt(enum sim_operation operation)
{
    sim_lock();
    enum verdict verdict = judge_operation(operation);
    sim_unlock();
    return verdict == VERDICT_RUN ? DEVICE_OK : sim_fail("injected failure of %s", operation_name(operation));
}

static struct sim_config get_config(void)
{
    sim_lock();
    struct sim_config config = sim.config;
    sim_unlock();
    return config;
}

static void configure(const struct sim_config *config)
{
    sim_lock();
    sim.config = *config;
    sim.random = config->seed;
    sim_unlock();
}

static void set_fault(struct sim_fault wanted)
{
    sim_lock();
    fault = wanted;
    matches = 0;
    sim_unlock();
}

static struct sim_counters get_counters(void)
{
    sim_lock();
    struct sim_counters counters = sim.counters;
    sim_unlock();
    return counters;
}

static void reset_counters(void)
{
    sim_lock();
    struct sim_counters fresh = {.pinned_bytes = sim.counters.pinned_bytes,
                                 .peak_pinned_bytes = sim.counters.pinned_bytes,
                                 .open_cards = sim.counters.open_cards,
                                 .pending = sim.counters.pending};
    for (int card = 0; card < MAX_GPUS; card++)
        fresh.device_bytes[card] = fresh.peak_device_bytes[card] = sim.counters.device_bytes[card];
    sim.counters = fresh;
    sim_unlock();
}

static struct placement locate_byte(const void *memory)
{
    return memory_locate(NULL, memory, 1);
}

/* A forked child leaves the file to its parent, and may have inherited the lock held. */
__attribute__((destructor)) static void write_counters_at_exit(void)
{
    const char *path = getenv("ULMSSIM_COUNTERS");
    if (!path || first_user != getpid())
        return;
    struct sim_counters counters = get_counters();
    counters_write(&counters, path);
}

MODULE_EXPORT const struct sim_control ulms_sim_control = {
    .config = get_config,
    .configure = configure,
    .set_fault = set_fault,
    .counters = get_counters,
    .reset_counters = reset_counters,
    .operation_name = operation_name,
    .adopt = memory_adopt,
    .disown = memory_disown,
    .locate = locate_byte,
};
