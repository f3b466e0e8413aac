/* What the ranks of a BLACS context agree on when it is made. A call relies on nothing else to tell whether
 * the others will take part, so ranks with different settings still act alike. */
#pragma once

#include "dispatch/distributed/messages.h"
#include "dispatch/distributed/stage.h"
#include "dispatch/route/gpus.h"

enum { MOST_RANKS = 4096 };

/* Only the first rank_set_bytes are sent. */
struct rank_set {
    uint8_t bits[MOST_RANKS / 8];
};

static inline size_t rank_set_bytes(const struct channel *channel)
{
    return (size_t)divide_up(channel->ranks, 8);
}

static inline void rank_set_add(struct rank_set *set, int rank)
{
    set->bits[rank / 8] |= (uint8_t)(1 << rank % 8);
}

static inline bool rank_set_has(const struct rank_set *set, int rank)
{
    return set->bits[rank / 8] >> rank % 8 & 1;
}

/* How many members come before this rank. */
int rank_set_count(const struct rank_set *set, int end);

struct process_grid {
    struct channel_note note;
    struct channel channel;
    const char *obstacle; /* why no call is gathered; the rest is then unset */
    bool forced;          /* a rank has ULMS_OFFLOAD=always, so small calls count too */
    int leader;
    struct rank_set near;  /* the ranks of the leader's node */
    struct rank_team team; /* those, and their CPUs */
    int node_ranks;        /* of the whole job, on this rank's node */
    struct stage_view view;
};

/* Until this process is in a forced grid, or would have forced one, a small call need not look up its own. */
extern _Atomic bool small_calls_may_count;

/* Before the real routine makes a grid, and after it. It returns to no member before all have entered it. */
void grid_announce(const struct message_library *library);
void grid_enrol(const struct message_library *library, int32_t context);

/* NULL unless this rank was enrolled in that context. Sends nothing. */
struct process_grid *grid_of(const struct message_library *library, int32_t context);
