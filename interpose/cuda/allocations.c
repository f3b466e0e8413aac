#include "interpose/cuda/allocations.h"

#include "devmem/managed/range_map.h"
#include "devmem/process/caller_state.h"
#include "dispatch/route/gpus.h"
#include "interpose/cuda/counters.h"
#include "interpose/cuda/driver.h"
#include "interpose/cuda/unified.h"

#include <pthread.h>

enum { ORIGIN_BITS = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct range_map map;
static _Atomic size_t fixed_bytes[CARD_ROWS], converted_bytes[CARD_ROWS], peak_bytes[CARD_ROWS];

static struct allocation unpack(struct range range)
{
    return (struct allocation){range.start, range.end - range.start, range.value % (1 << ORIGIN_BITS),
                               (int)(range.value >> ORIGIN_BITS) - 1};
}

static void account(struct allocation allocation, size_t change)
{
    int row = card_row(allocation.card);
    if (allocation.origin == ORIGIN_DEVICE || allocation.origin == ORIGIN_POOL)
        fixed_bytes[row] += change;
    else if (allocation.origin == ORIGIN_CONVERTED)
        converted_bytes[row] += change;
    note_program_demand(allocation.card, fixed_bytes[row] + converted_bytes[row]);
    if (peak_bytes[row] < fixed_bytes[row] + converted_bytes[row])
        peak_bytes[row] = fixed_bytes[row] + converted_bytes[row];
}

static bool is_prefetched(struct allocation allocation)
{
    return allocation.origin == ORIGIN_CONVERTED ||
           (allocation.origin == ORIGIN_DEVICE && driver_managed_mode() == MANAGED_OBSERVE);
}

bool allocations_find(uintptr_t address, struct allocation *found)
{
    struct range range;
    if (!range_map_find(&map, address, &range))
        return false;
    *found = unpack(range);
    return true;
}

/* The map keeps ordinary memory, which is nearly every operand, away from the driver. For the rest the
 * driver is the authority: a mapping may be of any kind, and a module's variables vanish with it.
 *
 * The program's pending work is awaited here because every route passes here. The engine drains only the
 * primary contexts of cards that it has open, and the CPU computes on managed memory without it. */
static struct placement settle_operand(const void *memory)
{
    struct allocation allocation;
    if (cuda_was_forked || !allocations_find((uintptr_t)memory, &allocation))
        return (struct placement){MEMORY_PAGEABLE, 0};
    if (allocation.origin == ORIGIN_PINNED)
        return (struct placement){MEMORY_PINNED, 0};
    struct caller_state state = caller_state_save();
    struct placement placement = driver_locate((uintptr_t)memory);
    if (placement.kind >= MEMORY_MANAGED)
        driver_await_users((uintptr_t)memory);
    caller_state_restore(&state);
    return placement;
}

static void watch(void)
{
    counters_begin();
    watch_allocations(settle_operand);
}

static void remove_locked(uintptr_t start, size_t bytes)
{
    for (struct range range; range_map_take(&map, start, start + bytes, &range);) {
        struct allocation allocation = unpack(range);
        account(allocation, -allocation.bytes);
        if (is_prefetched(allocation))
            unified_remove_block(allocation.start);
    }
}

void allocations_add(struct allocation allocation)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch);
    uintptr_t value = (uintptr_t)(allocation.card + 1) << ORIGIN_BITS | allocation.origin;
    pthread_mutex_lock(&lock);
    remove_locked(allocation.start, allocation.bytes);
    if (range_map_insert(&map,
                         (struct range){allocation.start, allocation.start + allocation.bytes, value})) {
        account(allocation, allocation.bytes);
        if (is_prefetched(allocation))
            unified_add_block(allocation.start, allocation.bytes, allocation.card);
    }
    pthread_mutex_unlock(&lock);
}

void allocations_remove(uintptr_t start, size_t bytes)
{
    pthread_mutex_lock(&lock);
    remove_locked(start, bytes);
    pthread_mutex_unlock(&lock);
}

void allocations_sweep(uintptr_t start, uintptr_t end)
{
    pthread_mutex_lock(&lock);
    for (struct range range = {.end = start}; range_map_next(&map, range.end, &range) && range.start < end;)
        if (driver_locate(range.start).kind == MEMORY_PAGEABLE)
            remove_locked(range.start, 1);
    pthread_mutex_unlock(&lock);
}

size_t allocations_fixed_bytes(int card)
{
    return fixed_bytes[card_row(card)];
}

size_t allocations_peak_bytes(int row)
{
    return peak_bytes[row];
}
