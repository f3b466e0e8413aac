/* The test program's own memory, on the simulated device or a real one. */
#pragma once

#include "devmem/backend/device.h"

enum { BUFFER_BYTES = 1 << 20 };

/* The kinds and cards on offer; the first is device memory. */
int memory_start(const struct placement **placements);

/* BUFFER_BYTES, kept until the program ends. */
void *memory_allocate(struct placement placement);

/* Queues a copy from pinned memory on a stream of the program's own, and leaves it pending. */
void memory_write_later(struct placement placement, void *to, const void *pinned, size_t bytes);

void memory_read(void *to, const void *from, size_t bytes);
