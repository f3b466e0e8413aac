#include "dispatch/route/reuse.h"

#include "devmem/process/signals.h"
#include "devmem/process/tables.h"
#include "devmem/resident/copies.h"
#include "devmem/resident/promises.h"
#include "dispatch/report/log.h"
#include "dispatch/route/admission.h"
#include "dispatch/route/reuse_report.h"
#include "dispatch/route/sightings.h"
#include "perfdb/model/arithmetic.h"

#include <inttypes.h>
#include <string.h>

enum { REMEMBERED_MATRICES = 64, FINGERPRINT_ELEMENTS = 48 };
/* Each small page of a protected matrix takes a fault when it is rewritten. */
static const double rewrite_rate = 2e9;
/* Reading /proc, and allocating on the card. */
static const double keeping_seconds = 2e-3;
/* A copy leaves the rest of the budget to the jobs that use it. */
static const double largest_share = 0.85;

const char matrix_changed[] = "the matrix has changed since it was copied to the GPU";
static const char first_use[] = "the matrix is new, or has changed since its last use";

_Atomic uint32_t small_gemv_side = 1024;

static _Atomic bool turned_off;

/* Threads that race lose an update, which only changes a prediction. */
static struct entry {
    struct block block;
    uint64_t last_use;
    struct sighting sighting;
} entries[REMEMBERED_MATRICES];

bool reuse_is_on(void)
{
    /* A route that depends on earlier calls is not reproducible. */
    const struct settings *settings = settings_in_force();
    return settings->resident && !settings->reproducible;
}

void reuse_turn_off(bool promised)
{
    if (!atomic_exchange(&turned_off, true))
        log_message(LOG_LEVEL_WARN,
                    "a matrix changed %s; no matrix is kept on the GPU from now on, and results "
                    "since that change may be wrong",
                    promised ? "although it was promised to be constant" : "without the kernel seeing it");
}

static bool is_same(const struct block *first, const struct block *second)
{
    return first->matrix.data == second->matrix.data && first->matrix.ld == second->matrix.ld &&
           first->region.rows == second->region.rows && first->region.cols == second->region.cols &&
           first->element == second->element && first->mask == second->mask;
}

static struct entry *entry_of(const struct block *block)
{
    static uint64_t uses;
    struct entry *found = entries;
    for (struct entry *entry = entries; entry < entries + REMEMBERED_MATRICES; entry++) {
        if (is_same(&entry->block, block)) {
            entry->last_use = ++uses;
            return entry;
        }
        found = entry->last_use < found->last_use ? entry : found;
    }
    *found = (struct entry){*block, .last_use = ++uses};
    return found;
}

static struct sighting load(const struct block *block)
{
    tables_lock();
    struct sighting sighting = entry_of(block)->sighting;
    tables_unlock();
    return sighting;
}

static void store(const struct block *block, const struct sighting *sighting)
{
    tables_lock();
    entry_of(block)->sighting = *sighting;
    tables_unlock();
}

/* Of elements that the call owns. Some are on the diagonal, which programs like to shift. */
static uint64_t fingerprint_of(const struct block *block)
{
    uint64_t hash = 0, place = 0;
    for (int i = 0; i < FINGERPRINT_ELEMENTS; i++) {
        place = place * 6364136223846793005U + 1442695040888963407U;
        int64_t col = (int64_t)((place >> 32) * (uint64_t)block->region.cols >> 32);
        struct region owned = owned_column(block, col);
        int64_t row = owned.row + (int64_t)((place >> 8 & 0xffffff) * (uint64_t)owned.rows >> 24);
        row = i % 8 == 0 && col >= owned.row && col < owned.row + owned.rows ? col : row;
        uint64_t bits[2] = {0};
        if (owned.rows > 0)
            memcpy(bits, matrix_at(block->matrix, block->element, row, col), element_size(block->element));
        hash = (hash ^ hash >> 29 ^ bits[0] ^ bits[1] << 1) * 0x9e3779b97f4a7c15U;
    }
    return hash;
}

static struct keeping_costs costs_of(const struct block *block, const struct machine *machine)
{
    double bytes = block_bytes(block), rate = lesser(machine->host.staged_up, machine->gpus[0].up.bandwidth);
    return (struct keeping_costs){keeping_seconds + bytes / rate,
                                  promise_covering(range_of_block(block)) ? 0 : bytes / rewrite_rate};
}

/* What lies between its columns is the program's other data, whose writes would be slowed. */
static const char *shape_obstacle(const struct block *block, const struct machine *machine)
{
    if (block_bytes(block) < SMALLEST_KEPT_BYTES)
        return "the matrix is too small to keep on the GPU";
    if (block->matrix.ld > block->region.rows + block->region.rows / 4)
        return "the matrix is a narrow part of a larger array";
    return block_bytes(block) > largest_share * (double)memory_allowance(machine, 0)
               ? "the matrix is too large to keep on the GPU (ULMS_GPU_MEMORY_FACTOR)"
               : NULL;
}

/* No GPU is started for a matrix that cannot be kept. What one that can has missed counts towards the start.
 */
static void vet(struct operation *operation, const struct machine *machine, const struct block *block,
                struct sighting *sighting)
{
    struct keeping_costs costs = costs_of(block, machine);
    sigset_t mask = signals_hold(0);
    const char *obstacle = costs.rewrite > 0 ? watch_obstacle(range_of_block(block)) : NULL;
    signals_release(&mask);
    if (obstacle)
        sighting_note_obstacle(sighting, obstacle, costs);
    else
        note_earlier_gains(operation, machine, sighting->credit);
    sighting->vetted = !obstacle;
}

static void sight(struct operation *operation, const struct machine *machine, struct reusable *input)
{
    const struct block *block = &input->block;
    struct keeping_costs costs = costs_of(block, machine);
    struct sighting sighting = load(block);
    sighting_note_use(&sighting, fingerprint_of(block), costs);
    bool forced = operation->platform->settings()->offload == OFFLOAD_ALWAYS;
    input->due = forced ? sighting.uses > 1 : sighting_is_due(&sighting, costs);
    if (input->due && !sighting.vetted && operation->platform->engine_state() == ENGINE_COLD) {
        vet(operation, machine, block, &sighting);
        input->due = sighting.vetted;
    }
    store(block, &sighting);
    input->on_card = input->due;
    input->earning = !input->due && sighting.uses > 1;
    input->why_not = input->due           ? NULL
                     : sighting.obstacle  ? sighting.obstacle
                     : sighting.uses == 1 ? first_use
                     : sighting.short_lived
                         ? "the matrix has changed too often to pay for keeping it on the GPU"
                         : "the gain would not yet pay for keeping the matrix on the GPU";
    if (!input->due && log_enabled(LOG_LEVEL_DEBUG))
        log_message(LOG_LEVEL_DEBUG,
                    "%s: the %" PRId64 " x %" PRId64 " matrix at %p has earned %.1f of %.1f ms",
                    operation->outcome.routine, block->region.rows, block->region.cols, block->matrix.data,
                    1e3 * sighting.credit, 1e3 * sighting_price(&sighting, costs));
}

static void tell(const struct operation *operation, const struct reusable *input)
{
    const struct block *block = &input->block;
    if (!input->why_not || block_bytes(block) < SMALLEST_KEPT_BYTES)
        return;
    reuse_report_refusal(input->why_not);
    log_message(LOG_LEVEL_DEBUG, "%s: the %" PRId64 " x %" PRId64 " matrix at %p is not kept: %s",
                operation->outcome.routine, block->region.rows, block->region.cols, block->matrix.data,
                input->why_not);
}

static void consider_input(struct operation *operation, const struct machine *machine, struct reusable *input)
{
    input->whole = input->block;
    if (turned_off)
        input->why_not = "a kept matrix was once found stale";
    else if (!(input->on_card = resident_seems_to_hold(&input->block, &input->whole)) &&
             !(input->why_not = shape_obstacle(&input->block, machine)))
        sight(operation, machine, input);
    tell(operation, input);
}

static double seconds_if_kept(struct operation *operation, const struct machine *machine)
{
    struct reusable *inputs = operation->reuse.inputs;
    struct prediction prediction = {0};
    for (int i = 0; i < REUSABLE_INPUTS; i++)
        inputs[i].on_card |= inputs[i].earning;
    operation->load = (struct cpu_load){1, 1};
    operation->key = operation->kind->key(operation);
    operation->kind->predict(operation, machine, &prediction);
    for (int i = 0; i < REUSABLE_INPUTS; i++)
        inputs[i].on_card &= !inputs[i].earning;
    return prediction.obstacle ? __builtin_inf() : prediction.gpu_seconds;
}

const char *reuse_consider(struct operation *operation, const struct machine *machine)
{
    struct reuse *reuse = &operation->reuse;
    struct reusable *first = &reuse->inputs[0], *second = &reuse->inputs[1];
    /* The steps of a LAPACK routine are about to overwrite what they read. */
    if (!reuse->considered && operation->residence == IN_HOST_MEMORY &&
        !operation->routing->outer_lapack_matrix && operation->platform->settings()->resident &&
        reuse_is_on()) {
        if (block_bytes(&first->block) > 0)
            consider_input(operation, machine, first);
        if (is_same(&first->block, &second->block))
            *second = *first;
        else if (block_bytes(&second->block) > 0)
            consider_input(operation, machine, second);
        if (first->earning || second->earning)
            reuse->seconds_if_kept = seconds_if_kept(operation, machine);
    }
    reuse->considered = true;
    return operation->kind->needs_copy && !first->on_card && !first->earning ? first->why_not : NULL;
}

static bool is_repeated(const struct reuse *reuse, int index)
{
    return index > 0 && is_same(&reuse->inputs[0].block, &reuse->inputs[index].block);
}

void reuse_note_missed_gain(const struct operation *operation)
{
    const struct reuse *reuse = &operation->reuse;
    double bytes = 0,
           taken = operation->routing->computed ? operation->terms.gpu_seconds : operation->terms.cpu_seconds;
    for (int i = 0; i < REUSABLE_INPUTS; i++)
        bytes +=
            reuse->inputs[i].earning && !is_repeated(reuse, i) ? block_bytes(&reuse->inputs[i].block) : 0;
    /* Once the GPU has started, the call would cost no more than this. */
    if (!operation->prediction.obstacle)
        taken = lesser(taken, operation->terms.gpu_seconds);
    for (int i = 0; i < REUSABLE_INPUTS; i++) {
        const struct block *block = &reuse->inputs[i].block;
        if (!reuse->inputs[i].earning || is_repeated(reuse, i))
            continue;
        struct sighting sighting = load(block);
        sighting.gain = greater(taken - reuse->seconds_if_kept, 0) * block_bytes(block) / bytes;
        sighting.credit += sighting.gain;
        store(block, &sighting);
    }
}

static void note_upload(const struct operation *operation, const struct reusable *input)
{
    struct sighting sighting = load(&input->whole);
    sighting_note_kept(&sighting, operation->routing->learning ? input->upload_seconds : 0);
    store(&input->whole, &sighting);
    reuse_report_upload(block_bytes(&input->whole));
    log_message(LOG_LEVEL_DEBUG, "%s: the matrix at %p is now kept on the GPU, after %.1f ms",
                operation->outcome.routine, input->whole.matrix.data, 1e3 * input->upload_seconds);
}

static void note_use_of_copy(struct operation *operation, const struct reusable *input)
{
    struct sighting sighting = load(&input->whole);
    /* The terms know what proofs really take. */
    double gain = sighting.gain * block_bytes(&input->block) / block_bytes(&input->whole);
    sighting.credit += lesser(gain, operation->terms.cpu_seconds - operation->terms.gpu_seconds);
    if (!input->uploaded)
        operation->outcome.bytes_reused += block_bytes(&input->block);
    store(&input->whole, &sighting);
}

static void note_mishap(struct operation *operation, const struct machine *machine, struct reusable *input)
{
    struct sighting sighting = load(&input->whole);
    struct keeping_costs costs = costs_of(&input->whole, machine);
    sighting.spoiled = input->mishap == matrix_changed;
    if (input->due && !sighting.spoiled)
        sighting_note_obstacle(&sighting, input->mishap, costs);
    else if (is_same(&input->whole, &input->block))
        sighting_note_use(&sighting, fingerprint_of(&input->block), costs);
    store(&input->whole, &sighting);
    input->why_not = input->mishap;
    tell(operation, input);
}

bool reuse_conclude(struct operation *operation, const struct machine *machine, bool computed)
{
    struct reuse *reuse = &operation->reuse;
    bool again = false;
    if (reuse->error[0])
        note_device_failure(operation->outcome.routine, reuse->error);
    operation->outcome.recovered |= reuse->error[0] != '\0';
    operation->outcome.bytes_up += reuse->bytes_up;
    operation->routing->untimed |= reuse->bytes_up > 0;
    for (int i = 0; i < REUSABLE_INPUTS; i++) {
        struct reusable *input = &reuse->inputs[i];
        again |= input->mishap != NULL;
        if (input->uploaded)
            note_upload(operation, input);
        if (input->mishap)
            note_mishap(operation, machine, input);
        else if (computed && input->copy && !is_repeated(reuse, i))
            note_use_of_copy(operation, input);
    }
    for (int i = 0; again && i < REUSABLE_INPUTS; i++)
        reuse->inputs[i] = (struct reusable){reuse->inputs[i].block, .why_not = reuse->inputs[i].why_not};
    reuse->error[0] = '\0';
    reuse->bytes_up = 0;
    reuse->specials = 0;
    return again;
}
