/* The memory that the program has from CUDA. */
#pragma once

#include "devmem/backend/device.h"

enum origin {
    ORIGIN_DEVICE,    /* cudaMalloc: what ULMS_MANAGED converts, or observes */
    ORIGIN_CONVERTED, /* the same, made managed */
    ORIGIN_MANAGED,
    ORIGIN_PINNED,
    ORIGIN_POOL,     /* stream-ordered, or mapped by the program: takes room on the card and cannot move */
    ORIGIN_ELSEWHERE /* another process's, or a module's variable */
};

struct allocation {
    uintptr_t start;
    size_t bytes;
    enum origin origin;
    int card;
};

/* Replaces whatever it overlaps. */
void allocations_add(struct allocation allocation);

/* The allocation that holds the address. */
bool allocations_find(uintptr_t address, struct allocation *found);

void allocations_remove(uintptr_t start, size_t bytes);

/* Removes those in [start, end) that the driver no longer knows. */
void allocations_sweep(uintptr_t start, uintptr_t end);

/* Live bytes that cannot leave the card. */
size_t allocations_fixed_bytes(int card);

/* The most bytes of device and converted memory that were live at once. */
size_t allocations_peak_bytes(int row);
