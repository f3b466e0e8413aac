/* Which host memory stands for device, managed and pinned memory. */
#include "tests/support/sim/state.h"

#include <stdlib.h>
#include <string.h>

enum { DEVICE_ALIGNMENT = 256, NAN_BYTE = 0xff };

struct allocation {
    struct allocation *next;
    uintptr_t start;
    size_t bytes;
    struct placement placement;
    bool adopted;
};

static struct allocation *allocations;

static const struct allocation *find_overlap(const void *memory, size_t bytes)
{
    uintptr_t start = (uintptr_t)memory;
    const struct allocation *found = allocations;
    while (found && (start >= found->start + found->bytes || start + bytes <= found->start))
        found = found->next;
    return found;
}

static void remember(void *memory, size_t bytes, struct placement placement, bool adopted)
{
    struct allocation *allocation = malloc(sizeof *allocation);
    if (!allocation)
        abort();
    *allocation = (struct allocation){allocations, (uintptr_t)memory, bytes, placement, adopted};
    allocations = allocation;
}

/* Its `bytes` are 0 if none starts there. */
static struct allocation forget(const void *memory, bool adopted)
{
    for (struct allocation **link = &allocations; *link; link = &(*link)->next) {
        struct allocation found = **link;
        if (found.start == (uintptr_t)memory && found.adopted == adopted) {
            free(*link);
            *link = found.next;
            return found;
        }
    }
    return (struct allocation){0};
}

static void hold(uint64_t *held, uint64_t *peak, size_t bytes)
{
    *held += bytes;
    if (*held > *peak)
        *peak = *held;
}

static size_t free_bytes(int card)
{
    size_t used = sim.config.taken_bytes + sim.counters.device_bytes[card];
    return used < sim.config.memory_bytes ? sim.config.memory_bytes - used : 0;
}

enum device_status memory_free(struct device *device, size_t *bytes)
{
    if (sim_attempt(SIM_FREE_MEMORY) != DEVICE_OK)
        return DEVICE_FAILED;
    sim_lock();
    *bytes = free_bytes(device->card);
    sim_unlock();
    return DEVICE_OK;
}

enum device_status memory_allocate(struct device *device, size_t bytes, void **memory)
{
    if (sim_attempt(SIM_ALLOCATE) != DEVICE_OK)
        return DEVICE_NO_MEMORY;
    *memory = NULL;
    if (bytes == 0)
        return DEVICE_OK;
    int card = device->card;
    sim_lock();
    bool fits = bytes <= free_bytes(card) && posix_memalign(memory, DEVICE_ALIGNMENT, bytes) == 0;
    if (fits) {
        memset(*memory, NAN_BYTE, bytes);
        remember(*memory, bytes, (struct placement){MEMORY_DEVICE, card}, false);
        hold(&sim.counters.device_bytes[card], &sim.counters.peak_device_bytes[card], bytes);
    }
    sim_unlock();
    if (fits)
        return DEVICE_OK;
    sim_fail("out of memory: %zu bytes on card %d", bytes, card);
    return DEVICE_NO_MEMORY;
}

void memory_release(struct device *device, void *memory)
{
    if (!memory)
        return;
    sim_lock();
    streams_finish(device->card);
    struct allocation gone = forget(memory, false);
    if (gone.placement.kind != MEMORY_DEVICE || gone.placement.card != device->card)
        sim_misuse("release of %p, which was not allocated on card %d", memory, device->card);
    sim.counters.device_bytes[device->card] -= gone.bytes;
    sim_unlock();
    free(memory);
}

enum device_status memory_pin(struct device *device, void *memory, size_t bytes)
{
    if (sim_attempt(SIM_PIN) != DEVICE_OK)
        return DEVICE_FAILED;
    sim_lock();
    bool pinnable = bytes > 0 && !find_overlap(memory, bytes);
    if (pinnable) {
        remember(memory, bytes, (struct placement){MEMORY_PINNED, device->card}, false);
        hold(&sim.counters.pinned_bytes, &sim.counters.peak_pinned_bytes, bytes);
    }
    sim_unlock();
    return pinnable ? DEVICE_OK : sim_fail("part or all of the memory is already pinned");
}

void memory_unpin(struct device *device, void *memory)
{
    sim_lock();
    streams_finish(device->card);
    struct allocation gone = forget(memory, false);
    if (gone.placement.kind != MEMORY_PINNED)
        sim_misuse("unpin of %p, which the library did not pin", memory);
    sim.counters.pinned_bytes -= gone.bytes;
    sim_unlock();
}

struct placement memory_locate(struct device *device, const void *memory, size_t bytes)
{
    (void)device;
    struct placement placement = {MEMORY_PAGEABLE, 0};
    sim_lock();
    const struct allocation *found = find_overlap(memory, 1);
    if (found && (uintptr_t)memory + bytes <= found->start + found->bytes)
        placement = found->placement;
    sim_unlock();
    return placement;
}

void memory_adopt(void *memory, size_t bytes, struct placement placement)
{
    sim_lock();
    if (find_overlap(memory, bytes))
        sim_misuse("the program's memory at %p is already pinned or allocated", memory);
    remember(memory, bytes, placement, true);
    sim_unlock();
}

bool memory_disown(void *memory)
{
    sim_lock();
    bool found = forget(memory, true).adopted;
    sim_unlock();
    return found;
}

void sim_check_range(const struct device *device, const void *memory, size_t bytes, const char *what)
{
    if (bytes == 0)
        return;
    struct placement placement = memory_locate(NULL, memory, bytes);
    if (placement.kind != MEMORY_MANAGED &&
        (placement.kind != MEMORY_DEVICE || placement.card != device->card))
        sim_misuse("%s: %zu bytes at %p are not in one allocation on card %d", what, bytes, memory,
                   device->card);
}

void sim_check_matrix(const struct device *device, struct matrix matrix, enum element element, int64_t rows,
                      int64_t cols, const char *what)
{
    if (rows == 0 || cols == 0)
        return;
    if (rows < 0 || cols < 0 || matrix.ld < rows)
        sim_misuse("%s: %lld x %lld with leading dimension %lld", what, (long long)rows, (long long)cols,
                   (long long)matrix.ld);
    if ((uintptr_t)matrix.data % element_size(element) != 0)
        sim_misuse("%s: %p is misaligned", what, matrix.data);
    sim_check_range(device, matrix.data, (size_t)(rows + (cols - 1) * matrix.ld) * element_size(element),
                    what);
}
