/* What /proc tells of memory whose writes the page tables might not show. Reasons are in static storage. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct byte_range {
    uintptr_t start, end;
};

static inline bool ranges_meet(struct byte_range first, struct byte_range second)
{
    return first.start < second.end && second.start < first.end;
}

/* The whole pages within a range. */
struct byte_range inner_pages(struct byte_range range);

/* Why these bytes cannot be tracked; or NULL, and the extent of the mappings that hold their whole pages. */
const char *scrutinise_mappings(struct byte_range bytes, struct byte_range *mappings);

/* Why nothing of this process should be tracked, or NULL. `own_pins` are the bytes of it that ULMS pinned. */
const char *scrutinise_process(size_t own_pins);

/* Visits the mappings that meet the range. */
void visit_mappings(struct byte_range range, void (*visit)(struct byte_range mapping));
