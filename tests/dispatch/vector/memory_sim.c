#include "dispatch/route/gpus.h"
#include "tests/dispatch/vector/memory.h"
#include "tests/support/simulator.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { CARDS = 2 };

static const struct device_table *table;
static struct device *devices[CARDS];
static struct stream *streams[CARDS];

int memory_start(const struct placement **placements)
{
    static const struct placement kinds[] = {
        {MEMORY_DEVICE, 0}, {MEMORY_PAGEABLE, 0}, {MEMORY_PINNED, 0}, {MEMORY_MANAGED, 0}, {MEMORY_DEVICE, 1},
    };
    table = simulator_table("ulms_device_table");
    int cards;
    assert(table->count(CARDS, &cards) == DEVICE_OK);
    for (int card = 0; card < CARDS; card++)
        assert(table->open(card, &devices[card]) == DEVICE_OK &&
               table->create_stream(devices[card], &streams[card]) == DEVICE_OK);
    watch_allocations(simulator()->locate);
    *placements = kinds;
    return sizeof kinds / sizeof *kinds;
}

void *memory_allocate(struct placement placement)
{
    void *memory = aligned_alloc(256, BUFFER_BYTES);
    if (placement.kind != MEMORY_PAGEABLE)
        simulator()->adopt(memory, BUFFER_BYTES, placement);
    return memory;
}

void memory_write_later(struct placement placement, void *to, const void *pinned, size_t bytes)
{
    /* Injected faults are meant for the library's copies. */
    if (getenv("ULMSSIM_FAIL")) {
        memcpy(to, pinned, bytes);
        return;
    }
    struct copy copy = {to, pinned, bytes, bytes, bytes, 1};
    assert(table->copy(devices[placement.card], streams[placement.card], &copy) == DEVICE_OK);
}

void memory_read(void *to, const void *from, size_t bytes)
{
    for (int card = 0; card < CARDS; card++)
        table->drain(devices[card], streams[card]);
    memcpy(to, from, bytes);
}
