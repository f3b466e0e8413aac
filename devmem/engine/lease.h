/* Device memory that outlasts a job, until it is idle or something else needs the room. For use in jobs. */
#pragma once

#include "devmem/engine/resources.h"

struct lease {
    void (*ended)(struct lease *); /* set by the owner, and told once the memory is gone */
    void *memory;
    size_t bytes;
    bool held; /* by the job in hand, so that nothing evicts it */
    double used_at;
    struct lease *next;
};

/* After gpu_budget. Evicts other leases and the arena as far as need be. The new lease is held. */
bool lease_begin(struct gpu *gpu, struct lease *lease, size_t bytes);

/* Until the job ends. */
void lease_hold(struct lease *lease);

void lease_end(struct gpu *gpu, struct lease *lease);

size_t leased_bytes(const struct gpu *gpu, bool held_only);

/* Allocates beside the leases, of which it evicts the least recently used until there is room. Or NULL. */
void *allocate_beside_leases(struct gpu *gpu, size_t bytes);

/* Lets go of those held, and ends those that have been unused for this long. True if any ended. */
bool leases_expire(struct gpu *gpu, double unused_seconds);
