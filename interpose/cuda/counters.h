/* How often the program made each kind of CUDA call, on each card. */
#pragma once

#include "devmem/backend/device.h"

#define COUNTERS(X) \
    X(DEVICE, device_allocations) \
    X(CONVERTED, converted_allocations) /* device allocations that became managed; counted as both */ \
    X(MANAGED, managed_allocations) \
    X(PINNED, pinned_allocations) \
    X(STREAM_ORDERED, stream_ordered_allocations) \
    X(MAPPED, mappings) \
    X(FAILED, failed_allocations) \
    X(RETRIED, retried_allocations) \
    X(FREED, frees) \
    X(EVENT_CREATED, events_created) \
    X(EVENT_RECORDED, events_recorded) \
    X(EVENT_SYNCHRONIZED, events_synchronized) \
    X(EVENT_DESTROYED, events_destroyed) \
    X(CAPTURED, captured_launches)

#define COUNTER_ENUM(constant, key) COUNT_##constant,
enum counter { COUNTERS(COUNTER_ENUM) COUNTER_COUNT };

/* Totals have a row for each card, and a last one for calls that belong to none. */
enum { CARD_ROWS = MAX_GPUS + 1 };

static inline int card_row(int card)
{
    return card >= 0 && card < MAX_GPUS ? card : MAX_GPUS;
}

/* True in the child of a process that had used CUDA. The child cannot, and our locks may be held. */
extern bool cuda_was_forked;

/* Call once CUDA has worked for the program, before keeping any state under a lock. */
void counters_begin(void);

void counters_add(int card, enum counter counter);
uint64_t counters_get(int row, enum counter counter);
