/* The kernel's write tracking: userfaultfd protects pages, the kernel itself lifts that at the first write,
 * and PAGEMAP_SCAN tells where it has. No handler runs and no system call fails. Ranges are whole pages. */
#pragma once

#include "devmem/resident/scrutiny.h"

struct tracker {
    int faults, pagemap;
};

/* Leaves the calling thread with descriptors of its own, which the program can neither close nor inherit, and
 * which end with the thread. Returns what the kernel lacks, or NULL. */
const char *tracker_open(struct tracker *tracker);

bool tracker_finds_present(const struct tracker *tracker, struct byte_range pages);

/* Also tells whether a range that is registered is ours. */
bool tracker_register(const struct tracker *tracker, struct byte_range mappings);

/* Whether the pages are registered, and with this tracker. */
bool tracker_owns(const struct tracker *tracker, struct byte_range pages);

void tracker_unregister(const struct tracker *tracker, struct byte_range mappings);

bool tracker_protect(const struct tracker *tracker, struct byte_range pages, bool protect);

/* Whether every page is registered, present and still protected. */
bool tracker_finds_unwritten(const struct tracker *tracker, struct byte_range pages);
