#include "dispatch/level3/plan/store.h"

#include <stdlib.h>
#include <string.h>

/* A slot used within this many tasks is still warm: refilling it would wait for a recent kernel, and
 * uploads could not run ahead. */
enum { WARM_TASKS = 24, FAR_TASKS = 4 * WARM_TASKS, LONGEST_SEARCH = 512 };

struct division {
    double slot_bytes[OPERAND_COUNT];
    int64_t counts[OPERAND_COUNT];
};

static double division_bytes(const struct division *division)
{
    double bytes = 0;
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        bytes += division->slot_bytes[operand] * (double)division->counts[operand];
    return bytes;
}

/* Adds slots to the operands in turn, up to their targets. */
static void grow(struct division *division, const int64_t targets[OPERAND_COUNT], const int32_t *distinct,
                 double memory)
{
    double left = memory - division_bytes(division);
    for (bool grew = true; grew;) {
        grew = false;
        for (int operand = 0; operand < OPERAND_COUNT; operand++) {
            if (division->counts[operand] < smaller(targets[operand], distinct[operand]) &&
                division->slot_bytes[operand] <= left) {
                division->counts[operand]++;
                left -= division->slot_bytes[operand];
                grew = true;
            }
        }
    }
}

static struct blocking blocking_of(const struct tiling *tiling, struct region bounds, int64_t side)
{
    int64_t rows = family_is_in_place(tiling->call->family) ? 1 : smaller(side, bounds.rows);
    return (struct blocking){rows, smaller(side, bounds.cols), side};
}

/* The slots with which a block runs without stalls: its output, some of the next block's, and three
 * layers of input. */
static void comfortable_counts(const struct tiling *tiling, struct blocking block,
                               int64_t counts[OPERAND_COUNT])
{
    counts[OPERAND_A] = counts[OPERAND_B] = 3 * (block.rows > block.cols ? block.rows : block.cols) + 3;
    counts[OPERAND_C] = block.rows * block.cols * 3 / 2 + 2;
    if (family_has_triangular_output(tiling->call->family))
        counts[OPERAND_A] = counts[OPERAND_B] = 3 * (block.rows + block.cols);
    if (family_is_in_place(tiling->call->family))
        counts[OPERAND_C] = (tiling->rows + 1) * block.cols;
}

static int64_t largest_side(const struct tiling *tiling, struct region bounds, struct division division,
                            double memory)
{
    int64_t side = 1;
    for (; side < bounds.rows || side < bounds.cols; side++) {
        comfortable_counts(tiling, blocking_of(tiling, bounds, side + 1), division.counts);
        if (division_bytes(&division) > memory)
            break;
    }
    return side;
}

int64_t store_block_side(const struct tiling *tiling, const double slot_bytes[OPERAND_COUNT], double memory)
{
    struct division division = {0};
    memcpy(division.slot_bytes, slot_bytes, sizeof division.slot_bytes);
    return largest_side(tiling, (struct region){0, 0, tiling->rows, tiling->cols}, division, memory);
}

static bool divide_for_streaming(struct store *store, const struct deal *deal, int member, double memory,
                                 struct division *division)
{
    const struct tiling *tiling = deal->tiling;
    struct region bounds = deal_bounds(deal, member);
    int64_t longest = bounds.rows > bounds.cols ? bounds.rows : bounds.cols;
    int64_t side = largest_side(tiling, bounds, *division, memory);
    /* Equal blocks, rather than large ones and a sliver. Partial sums all stay until they are joined. */
    side = deal->layout->split_k ? longest : divide_up(longest, divide_up(longest, side));
    struct blocking block = blocking_of(tiling, bounds, side);
    if (!order_tasks(deal, member, block, &store->list))
        return false;

    const int32_t *distinct = store->list.distinct;
    enum family family = tiling->call->family;
    const int64_t least[OPERAND_COUNT] = {family == FAMILY_SYRK || family == FAMILY_HERK ? 2 : 1, 1,
                                          block.rows * block.cols + family_is_in_place(family)};
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        division->counts[operand] = division->slot_bytes[operand] > 0
                                        ? smaller(least[operand], distinct[operand])
                                        : distinct[operand];
    if (division_bytes(division) > memory)
        return false;
    int64_t targets[OPERAND_COUNT];
    comfortable_counts(tiling, block, targets);
    grow(division, targets, distinct, memory);
    targets[OPERAND_A] = targets[OPERAND_B] = INT32_MAX;
    grow(division, targets, distinct, memory);
    return true;
}

static bool shelf_create(struct shelf *shelf, int32_t count, size_t slot_bytes, size_t *offset)
{
    shelf->slots = malloc(((size_t)count + 1) * sizeof *shelf->slots);
    shelf->spent = malloc(((size_t)count + 1) * sizeof *shelf->spent);
    if (!shelf->slots || !shelf->spent)
        return false;
    shelf->count = count;
    for (int32_t i = 0; i < count; i++, *offset += slot_bytes) {
        shelf->slots[i] = (struct slot){.offset = (int64_t)*offset, .tile = -1, .writer = -1};
        memset(shelf->slots[i].readers, -1, sizeof shelf->slots[i].readers);
    }
    return true;
}

static bool create_shelves(struct store *store, const struct division *division, int64_t tile_count)
{
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        if (!shelf_create(&store->shelves[operand], (int32_t)division->counts[operand],
                          (size_t)division->slot_bytes[operand], &store->bytes))
            return false;
    store->slot_of_tile = calloc((size_t)tile_count, sizeof(struct slot *));
    return store->slot_of_tile;
}

bool store_create(struct store *store, const struct deal *deal, int member, size_t memory,
                  const bool resident[OPERAND_COUNT], int spare_outputs)
{
    const struct tiling *tiling = deal->tiling;
    struct blocking whole = {tiling->rows, tiling->cols, deal->layout->corner};
    if (!order_tasks(deal, member, whole, &store->list))
        return false;
    struct division division;
    for (enum operand operand = 0; operand < OPERAND_COUNT; operand++) {
        division.slot_bytes[operand] = resident[operand] ? 0 : (double)tiling_slot_bytes(tiling, operand);
        division.counts[operand] = store->list.distinct[operand];
    }
    double room = (double)memory - spare_outputs * division.slot_bytes[OPERAND_C];
    if (division_bytes(&division) > room &&
        (room <= 0 || !divide_for_streaming(store, deal, member, room, &division)))
        return false;
    division.counts[OPERAND_C] += spare_outputs;
    return create_shelves(store, &division, tiling->first_tile[OPERAND_COUNT]);
}

/* The most tiles of each operand that wait for a later task at one time. False without memory. */
static bool count_waiting(const struct task_list *list, int64_t tile_count, int64_t most[OPERAND_COUNT])
{
    bool *waits = calloc((size_t)tile_count, sizeof *waits);
    if (!waits)
        return false;
    int64_t waiting[OPERAND_COUNT] = {0};
    for (const struct task *task = list->tasks; task < list->tasks + list->count; task++) {
        for (int role = 0; role < OPERAND_COUNT; role++) {
            if (task->tiles[role] < 0)
                continue;
            bool again = task->next_use[role] != NEVER_AGAIN;
            waiting[role] += again - waits[task->tiles[role]];
            waits[task->tiles[role]] = again;
            most[role] = waiting[role] > most[role] ? waiting[role] : most[role];
        }
    }
    free(waits);
    return true;
}

bool store_create_for_list(struct store *store, const size_t slot_bytes[OPERAND_COUNT], int64_t tile_count,
                           size_t memory)
{
    struct division division;
    int64_t targets[OPERAND_COUNT] = {0};
    if (!count_waiting(&store->list, tile_count, targets))
        return false;
    for (int operand = 0; operand < OPERAND_COUNT; operand++) {
        division.slot_bytes[operand] = (double)slot_bytes[operand];
        division.counts[operand] = smaller(1, store->list.distinct[operand]);
        targets[operand] += WARM_TASKS + 2;
    }
    if (division_bytes(&division) > (double)memory)
        return false;
    grow(&division, targets, store->list.distinct, (double)memory);
    return create_shelves(store, &division, tile_count);
}

void store_free(struct store *store)
{
    free(store->list.tasks);
    free((void *)store->slot_of_tile);
    for (int operand = 0; operand < OPERAND_COUNT; operand++) {
        free(store->shelves[operand].slots);
        free(store->shelves[operand].spent);
    }
}

static bool is_cool(const struct slot *slot, int32_t now)
{
    return slot->last_use < now - WARM_TASKS;
}

static bool is_cheap_to_evict(const struct slot *slot, int32_t now)
{
    return is_cool(slot, now) && slot->next_use - now > FAR_TASKS;
}

/* Of the tiles that will be needed again, the one needed last, preferring those that stall nothing. */
static struct slot *furthest_needed(struct shelf *shelf, int32_t now)
{
    struct slot *best = NULL;
    for (int32_t seen = 0; seen < shelf->count && (seen < LONGEST_SEARCH || !best); seen++) {
        shelf->cursor = shelf->cursor + 1 < shelf->count ? shelf->cursor + 1 : 0;
        struct slot *slot = &shelf->slots[shelf->cursor];
        if (slot->unsaved || slot->next_use == now || slot->next_use == NEVER_AGAIN)
            continue;
        int advantage = best ? is_cheap_to_evict(slot, now) - is_cheap_to_evict(best, now) : 1;
        if (advantage > 0 || (advantage == 0 && slot->next_use > best->next_use))
            best = slot;
    }
    return best;
}

static struct slot *choose_slot(struct shelf *shelf, int32_t now)
{
    if (shelf->used < shelf->count)
        return &shelf->slots[shelf->used++];
    struct slot *spent = shelf->spent_count ? &shelf->slots[shelf->spent[shelf->spent_first]] : NULL;
    if (!spent || (!is_cool(spent, now) && shelf->spent_count < 4)) {
        struct slot *live = furthest_needed(shelf, now);
        if (!spent || (live && is_cheap_to_evict(live, now)))
            return live;
    }
    shelf->spent_first = (shelf->spent_first + 1) % shelf->count;
    shelf->spent_count--;
    return spent;
}

struct slot *store_claim(struct store *store, enum operand operand, int32_t tile, int32_t now)
{
    struct slot *slot = choose_slot(&store->shelves[operand], now);
    if (!slot)
        return NULL;
    if (slot->tile >= 0)
        store->slot_of_tile[slot->tile] = NULL;
    slot->tile = tile;
    slot->last_use = slot->next_use = now;
    store->slot_of_tile[tile] = slot;
    return slot;
}

void store_retire(struct store *store, enum operand operand, struct slot *slot)
{
    struct shelf *shelf = &store->shelves[operand];
    shelf->spent[(shelf->spent_first + shelf->spent_count++) % shelf->count] = (int32_t)(slot - shelf->slots);
}
