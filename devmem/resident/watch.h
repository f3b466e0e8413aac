/* Proof that host memory has not changed. A thread with descriptors of its own talks to the kernel. But for
 * watch_obstacle, these are for the engine's thread. Reasons are in static storage. */
#pragma once

#include "devmem/resident/scrutiny.h"

struct watch {
    struct byte_range bytes, mappings;
    char *edges; /* what the partial first and last pages held, which the program's other data may share */
    int threads; /* that a scan is worth */
    bool spoiled;
    struct watch *next;
};

/* Why these bytes could not be watched now, or NULL. They may be empty. Before the engine starts. */
const char *watch_obstacle(struct byte_range bytes);

/* For several pages that no other watch has. Whatever is read from them afterwards is covered. Returns why
 * not, or NULL. */
const char *watch_begin(struct watch *watch, struct byte_range bytes, size_t own_pins, int most_threads);

/* For a part that the program has just passed. */
bool watch_finds_unchanged(struct watch *watch, struct byte_range part);

void watch_end(struct watch *watch);
