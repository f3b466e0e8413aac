#include "dispatch/distributed/grid.h"

#include "devmem/copy/numa.h"
#include "dispatch/distributed/digest.h"
#include "dispatch/distributed/presence.h"
#include "dispatch/route/describe.h"

#include <stdlib.h>

_Atomic bool small_calls_may_count;

/* Joined over the ranks. */
struct roll_call {
    struct comparison node;
    cpu_set_t cpus;
    bool forced, out_of_memory;
    struct rank_set ranks;
};

int rank_set_count(const struct rank_set *set, int end)
{
    int count = 0;
    for (int rank = 0; rank < end; rank++)
        count += rank_set_has(set, rank);
    return count;
}

void grid_announce(const struct message_library *library)
{
    presence_announce(messages_world(library).rank);
}

static bool is_promised(int world_rank)
{
    (void)world_rank;
    return true;
}

/* Where the whole job is on this node the promise is not needed, and a false one does no harm. */
static const char *find_obstacle(const struct channel *channel)
{
    bool spans_nodes = node_ranks() < messages_world(channel->library).ranks;
    if (channel->ranks > MOST_RANKS)
        return "the grid has too many ranks to gather";
    if (channel->ranks == 1 ||
        channel_all_ranks(channel,
                          spans_nodes && settings_in_force()->all_ranks ? is_promised : presence_is_seen))
        return NULL;
    return spans_nodes ? "ranks on other nodes may lack ULMS; if all have it, set ULMS_ALL_RANKS=on"
                       : "not every rank of the grid is seen to have ULMS";
}

static struct roll_call join(const struct channel *channel, const struct roll_call *own)
{
    struct roll_call joined = {0};
    channel_join(channel, own, &joined, offsetof(struct roll_call, ranks) + rank_set_bytes(channel));
    return joined;
}

static struct roll_call roll_of_leaders_node(const struct process_grid *grid)
{
    const struct channel *channel = &grid->channel;
    struct roll_call own = {.node.ones = channel->rank == grid->leader ? presence_node() : 0};
    if (join(channel, &own).node.ones == presence_node()) {
        own.cpus = affinity_of_team();
        rank_set_add(&own.ranks, channel->rank);
    }
    return join(channel, &own);
}

static void form_team(struct process_grid *grid, struct roll_call roll)
{
    if (comparison_differs(roll.node))
        roll = roll_of_leaders_node(grid);
    else
        for (int rank = 0; rank < grid->channel.ranks; rank++)
            rank_set_add(&roll.ranks, rank);
    grid->near = roll.ranks;
    grid->team = (struct rank_team){rank_set_count(&grid->near, grid->channel.ranks), CPU_COUNT(&roll.cpus)};
    if (grid->channel.rank == grid->leader)
        lead_team(grid->team, &roll.cpus);
}

/* The first rank that may use a GPU leads. */
static const char *agree(struct process_grid *grid, bool out_of_memory)
{
    const struct channel *channel = &grid->channel;
    struct roll_call own = {comparison_of(presence_node()), affinity_of_team(),
                            settings_in_force()->offload == OFFLOAD_ALWAYS, .out_of_memory = out_of_memory};
    if (may_ever_offload())
        rank_set_add(&own.ranks, channel->rank);
    struct roll_call roll = join(channel, &own);
    while (grid->leader < channel->ranks && !rank_set_has(&roll.ranks, grid->leader))
        grid->leader++;
    if (roll.out_of_memory || grid->leader == channel->ranks)
        return roll.out_of_memory ? "out of host memory" : "no rank of the grid may use a GPU";
    grid->forced = roll.forced;
    grid->node_ranks = node_ranks();
    form_team(grid, roll);
    return NULL;
}

static void discard(struct channel_note *note)
{
    struct process_grid *grid = (struct process_grid *)note;
    stage_unmap(&grid->view);
    channel_close(&grid->channel);
    free(grid);
}

void grid_enrol(const struct message_library *library, int32_t context)
{
    struct process_grid grid = {.note = {discard}};
    if (!channel_open(&grid.channel, library, context))
        return;
    struct process_grid *kept = malloc(sizeof *kept);
    if (!(grid.obstacle = find_obstacle(&grid.channel)))
        grid.obstacle = agree(&grid, !kept);
    if (grid.forced || settings_in_force()->offload == OFFLOAD_ALWAYS)
        small_calls_may_count = true;
    if (kept) {
        *kept = grid;
        channel_attach(&grid.channel, &kept->note);
    }
}

struct process_grid *grid_of(const struct message_library *library, int32_t context)
{
    struct channel channel;
    return channel_open(&channel, library, context) ? (struct process_grid *)channel_note(&channel) : NULL;
}
