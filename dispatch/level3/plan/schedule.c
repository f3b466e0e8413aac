#include "dispatch/level3/plan/schedule.h"

#include "dispatch/level3/plan/store.h"

#include <stdlib.h>

enum { JOIN_SLOTS = 2 };

struct member {
    int gpu;
    struct store store;
    bool resident[OPERAND_COUNT];
    int32_t done; /* tasks */
    int next_queue;
    double uploaded;
};

struct builder {
    const struct machine *machine;
    const struct budget *budget;
    const struct tiling *tilings; /* one, or one for each product of a batch */
    const struct tiling *tiling;  /* of the task at hand */
    struct deal deal;
    struct graph *graph;
    int32_t *download_of_tile; /* one more than the node, or 0 */
    bool failed;
    int member_count;
    struct member members[MAX_GPUS];
};

bool is_resident(struct placement placement, const struct gpu_model *gpu)
{
    return placement.kind == MEMORY_MANAGED ||
           (placement.kind == MEMORY_DEVICE && placement.card == gpu->properties.card);
}

static int32_t latest(const struct builder *builder)
{
    return builder->graph->node_count - 1;
}

static void depend(struct builder *builder, int32_t earlier)
{
    builder->failed |= !graph_depend(builder->graph, earlier);
}

/* The latest node writes the slot. Readers have already waited for the previous writer. */
static void note_write(struct builder *builder, struct slot *slot)
{
    bool read = false;
    for (int i = 0; i < QUEUE_COUNT + builder->member_count; i++) {
        if (slot->readers[i] >= 0) {
            depend(builder, slot->readers[i]);
            slot->readers[i] = -1;
            read = true;
        }
    }
    if (!read)
        depend(builder, slot->writer);
    slot->writer = latest(builder);
}

static void note_read(struct builder *builder, struct slot *slot, int reader)
{
    depend(builder, slot->writer);
    slot->readers[reader] = latest(builder);
}

static struct location location_of(const struct builder *builder, const struct member *member,
                                   struct tile tile, const struct slot *slot)
{
    if (member->resident[tile.operand])
        return (struct location){0, 0};
    return (struct location){slot->offset, packed_ld(tile.region.rows, builder->tiling->call->element)};
}

static struct node *add_node(struct builder *builder, enum node_kind kind, const struct member *member)
{
    struct node *node = builder->failed ? NULL : graph_add(builder->graph, kind, member->gpu);
    builder->failed = !node;
    if (node)
        node->product = (int32_t)(builder->tiling - builder->tilings);
    return node;
}

static struct node *add_transfer(struct builder *builder, enum node_kind kind, struct member *member,
                                 struct tile tile, const struct slot *slot)
{
    struct node *node = add_node(builder, kind, member);
    if (!node)
        return NULL;
    node->transfer.operand = (int)tile.operand;
    /* Only the host can pick a triangle out; another card's tile travels whole. */
    node->transfer.mask =
        builder->budget->placements[tile.operand].kind >= MEMORY_MANAGED ? MASK_FULL : tile.mask;
    node->transfer.region = tile.region;
    node->transfer.location = location_of(builder, member, tile, slot);
    node->bytes = (double)tile.region.rows * (double)tile.region.cols *
                  (double)element_size(builder->tiling->call->element);
    return node;
}

static void add_peer_copy(struct builder *builder, struct member *member, struct tile tile, struct slot *slot,
                          struct member *source, struct slot *source_slot)
{
    struct node *node = add_transfer(builder, NODE_PEER, member, tile, slot);
    if (!node)
        return;
    node->transfer.source_gpu = source->gpu;
    node->transfer.source = location_of(builder, source, tile, source_slot);
    note_read(builder, source_slot, QUEUE_COUNT + (int)(member - builder->members));
    note_write(builder, slot);
}

/* The member that holds the tile behind the fastest link, if that beats the host's. It may have had the
 * tile from a peer itself, which makes it a relay. */
static struct member *best_holder(struct builder *builder, const struct member *member, int32_t number)
{
    const struct gpu_model *gpu = &builder->machine->gpus[member->gpu];
    struct member *best = NULL;
    /* A peer link also spares the host a copy. */
    double fastest = gpu->up.bandwidth / 2;
    for (int i = 0; i < builder->member_count; i++) {
        struct member *other = &builder->members[i];
        if (other != member && other->store.slot_of_tile[number] &&
            gpu->peers[other->gpu].bandwidth > fastest) {
            best = other;
            fastest = gpu->peers[other->gpu].bandwidth;
        }
    }
    return best;
}

static void fill_slot(struct builder *builder, struct member *member, struct tile tile, struct slot *slot)
{
    struct member *holder = tile.operand == OPERAND_C ? NULL : best_holder(builder, member, slot->tile);
    if (holder) {
        add_peer_copy(builder, member, tile, slot, holder, holder->store.slot_of_tile[slot->tile]);
        return;
    }
    struct node *node = add_transfer(builder, NODE_UPLOAD, member, tile, slot);
    if (!node)
        return;
    member->uploaded += node->bytes;
    depend(builder, builder->download_of_tile[slot->tile] - 1);
    note_write(builder, slot);
}

static struct slot *fetch(struct builder *builder, struct member *member, struct tile tile, int32_t number,
                          bool contents_needed)
{
    struct slot *slot = member->store.slot_of_tile[number];
    if (slot)
        return slot;
    slot = store_claim(&member->store, tile.operand, number, member->done);
    builder->failed |= !slot;
    bool managed = builder->budget->placements[tile.operand].kind == MEMORY_MANAGED;
    if (slot && (managed || (contents_needed && !member->resident[tile.operand])))
        fill_slot(builder, member, tile, slot);
    return slot;
}

static void add_kernel(struct builder *builder, struct member *member, const struct term *term, int queue,
                       const struct tile tiles[OPERAND_COUNT], struct slot *const slots[OPERAND_COUNT])
{
    struct node *node = add_node(builder, NODE_KERNEL, member);
    if (!node)
        return;
    node->queue = queue;
    node->kernel.term = *term;
    for (int role = 0; role < OPERAND_COUNT; role++) {
        if (!slots[role])
            continue;
        node->kernel.locations[role] = location_of(builder, member, tiles[role], slots[role]);
        (role == OPERAND_C ? note_write(builder, slots[role]) : note_read(builder, slots[role], queue));
    }
}

static struct tile output_tile(const struct builder *builder, struct region region)
{
    return (struct tile){OPERAND_C, region, output_mask(builder->tiling->call, region)};
}

static void save_output(struct builder *builder, struct member *member, int64_t row, int64_t col,
                        struct slot *slot)
{
    slot->unsaved = false;
    struct tile tile = output_tile(builder, tiling_term(builder->tiling, row, col, 0).output);
    if (member->resident[OPERAND_C] || !add_transfer(builder, NODE_DOWNLOAD, member, tile, slot))
        return;
    note_read(builder, slot, QUEUE_DOWN);
    builder->download_of_tile[slot->tile] = latest(builder) + 1;
}

/* A cell's kernels follow one another anyway, so they share a queue; the next cell takes another. */
static int queue_for(const struct builder *builder, struct member *member, const struct slot *output)
{
    if (output->unsaved)
        return builder->graph->nodes[output->writer].queue;
    return QUEUE_COMPUTE + member->next_queue++ % COMPUTE_QUEUES;
}

static void add_task(struct builder *builder, struct member *member)
{
    const struct task *task = &member->store.list.tasks[member->done];
    builder->tiling = &builder->tilings[task->product];
    const struct call *call = builder->tiling->call;
    struct term term = tiling_term(builder->tiling, task->row, task->col, task->step);
    term.first = task->opens;
    term.partial =
        builder->deal.layout->split_k &&
        builder->deal.owners[task->row + task->col * builder->tiling->rows] != member - builder->members;
    struct product product = term_product(call, &term);

    struct tile tiles[OPERAND_COUNT] = {product.inputs[0], product.inputs[1],
                                        output_tile(builder, term.output)};
    struct slot *slots[OPERAND_COUNT] = {0};
    for (int role = 0; role < product.input_count; role++)
        slots[role] = fetch(builder, member, tiles[role], task->tiles[role], true);
    bool travels_whole =
        tiles[OPERAND_C].mask && builder->budget->placements[OPERAND_C].kind == MEMORY_DEVICE;
    struct slot *output = fetch(builder, member, tiles[OPERAND_C], task->tiles[OPERAND_C],
                                !term.partial && (call_reads_output(call) || travels_whole));
    if (builder->failed)
        return;
    slots[OPERAND_C] = output;
    add_kernel(builder, member, &term, queue_for(builder, member, output), tiles, slots);
    output->unsaved = true;
    if (task->closes && !builder->deal.layout->split_k)
        save_output(builder, member, task->row, task->col, output);

    for (int role = 0; role < OPERAND_COUNT; role++) {
        if (!slots[role])
            continue;
        slots[role]->last_use = member->done;
        slots[role]->next_use = task->next_use[role];
        if (task->next_use[role] == NEVER_AGAIN && !slots[role]->unsaved)
            store_retire(&member->store, tiles[role].operand, slots[role]);
    }
    member->done++;
}

/* The member that is least far along. Of equals, the one that has uploaded least goes first, since it
 * will be the one to upload the tiles that they share. */
static struct member *next_member(struct builder *builder)
{
    struct member *best = NULL;
    for (int i = 0; i < builder->member_count; i++) {
        struct member *member = &builder->members[i];
        if (member->done == member->store.list.count)
            continue;
        int64_t lead = best ? (int64_t)member->done * best->store.list.count -
                                  (int64_t)best->done * member->store.list.count
                            : -1;
        if (lead < 0 || (lead == 0 && member->uploaded < best->uploaded))
            best = member;
    }
    return best;
}

static void join_partial_sums(struct builder *builder, int64_t row, int64_t col, struct member *owner)
{
    struct term term = {.output = tiling_term(builder->tiling, row, col, 0).output, .join = true};
    struct tile tile = output_tile(builder, term.output);
    int32_t number = tiling_tile_number(builder->tiling, OPERAND_C, term.output);
    struct shelf *shelf = &owner->store.shelves[OPERAND_C];
    struct slot *sum = owner->store.slot_of_tile[number];
    for (int i = 0; i < builder->member_count; i++) {
        struct member *other = &builder->members[i];
        if (other == owner)
            continue;
        struct slot *spare = &shelf->slots[shelf->count - 1 - i % JOIN_SLOTS];
        add_peer_copy(builder, owner, tile, spare, other, other->store.slot_of_tile[number]);
        add_kernel(builder, owner, &term, queue_for(builder, owner, sum), (struct tile[]){tile, tile, tile},
                   (struct slot *[]){spare, NULL, sum});
    }
    save_output(builder, owner, row, col, sum);
}

static bool create_members(struct builder *builder, const struct layout *layout)
{
    struct call tile = *builder->tiling->call;
    tile.m = builder->tiling->tile_m;
    tile.n = builder->tiling->tile_n;
    tile.k = builder->tiling->tile_k;
    double *speeds = builder->deal.speeds, total = 0;
    for (int i = 0; i < layout->gpu_count; i++) {
        const struct processor *processor = &builder->machine->gpus[layout->gpus[i]].processor;
        speeds[i] = layout->gpu_count > 1 ? 1 / (kernel_seconds(processor, &tile) + 1e-12) : 1;
        total += speeds[i];
    }
    for (int i = 0; i < layout->gpu_count; i++)
        speeds[i] /= total;
    if (!deal_cells(&builder->deal))
        return false;

    for (int i = 0; i < layout->gpu_count; i++) {
        struct member *member = &builder->members[builder->member_count++];
        *member = (struct member){.gpu = layout->gpus[i]};
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            member->resident[operand] =
                is_resident(builder->budget->placements[operand], &builder->machine->gpus[member->gpu]);
        if (!store_create(&member->store, &builder->deal, i, builder->budget->memory[member->gpu],
                          member->resident, layout->split_k ? JOIN_SLOTS : 0))
            return false;
        builder->graph->arena_bytes[member->gpu] = member->store.bytes;
    }
    return true;
}

static bool create_batch_members(struct builder *builder, const struct batch_tiling *tiling)
{
    const struct layout *layout = builder->deal.layout;
    for (int i = 0; i < layout->gpu_count; i++) {
        struct member *member = &builder->members[builder->member_count++];
        member->gpu = layout->gpus[i];
        if (!order_batch(tiling, builder->machine, layout, i, &member->store.list) ||
            !store_create_for_list(&member->store, tiling->slot_bytes, tiling->first_tile[OPERAND_COUNT],
                                   builder->budget->memory[member->gpu]))
            return false;
        builder->graph->arena_bytes[member->gpu] = member->store.bytes;
    }
    return true;
}

static bool build(struct builder *builder, int64_t tile_count)
{
    const struct tiling *tiling = builder->tiling;
    builder->download_of_tile = calloc((size_t)tile_count, sizeof(int32_t));
    builder->failed = !builder->download_of_tile;
    for (struct member *member; !builder->failed && (member = next_member(builder));)
        add_task(builder, member);
    int64_t joined_cells = builder->deal.layout->split_k ? tiling->rows * tiling->cols : 0;
    for (int64_t cell = 0; !builder->failed && cell < joined_cells; cell++)
        if (builder->deal.owners[cell] >= 0)
            join_partial_sums(builder, cell % tiling->rows, cell / tiling->rows,
                              &builder->members[builder->deal.owners[cell]]);
    return !builder->failed;
}

static struct builder *builder_create(const struct tiling *tilings, const struct machine *machine,
                                      const struct budget *budget, const struct layout *layout,
                                      struct graph *graph)
{
    struct builder *builder = calloc(1, sizeof *builder);
    if (!builder)
        return NULL;
    builder->machine = machine;
    builder->budget = budget;
    builder->graph = graph;
    builder->tilings = builder->tiling = tilings;
    builder->deal = (struct deal){.tiling = tilings, .layout = layout};
    return builder;
}

static void builder_free(struct builder *builder)
{
    if (!builder)
        return;
    for (int i = 0; i < builder->member_count; i++)
        store_free(&builder->members[i].store);
    free(builder->deal.owners);
    free(builder->download_of_tile);
    free(builder);
}

bool schedule(const struct call *call, const struct machine *machine, const struct budget *budget,
              const struct layout *layout, struct graph *graph)
{
    if (tiling_task_count(call, layout) > MAX_TASKS)
        return false;
    struct tiling tiling = tiling_of(call, layout);
    struct builder *builder = builder_create(&tiling, machine, budget, layout, graph);
    bool built =
        builder && create_members(builder, layout) && build(builder, tiling.first_tile[OPERAND_COUNT]);
    builder_free(builder);
    return built;
}

bool schedule_batch(const struct batch_tiling *tiling, const struct machine *machine,
                    const struct budget *budget, const struct layout *layout, struct graph *graph)
{
    struct builder *builder = builder_create(tiling->products, machine, budget, layout, graph);
    bool built =
        builder && create_batch_members(builder, tiling) && build(builder, tiling->first_tile[OPERAND_COUNT]);
    builder_free(builder);
    return built;
}
