#include "dispatch/distributed/transfer.h"

#include <stdlib.h>

enum { PARCEL_BYTES = 1 << 20 }; /* stays in the cache between packing and sending */

enum direction { GATHERING, SCATTERING };

/* Joined over the ranks. */
struct readiness {
    bool out_of_memory, short_workspace;
    struct rank_set far;
};

/* One rank's share of the operands on its way, as that rank or the leader sees it. */
struct passage {
    const struct transfer *transfer;
    enum direction direction;
    int rank;
    char *local; /* of the part in hand */
    size_t used; /* of the parcel */
};

static bool leads(const struct process_grid *grid)
{
    return grid->channel.rank == grid->leader;
}

static struct readiness get_ready(struct transfer *transfer, const struct stage_ticket *ticket)
{
    struct process_grid *grid = transfer->grid;
    int rank = grid->channel.rank;
    struct readiness own = {.short_workspace = !workspace_suffices(transfer->request, &transfer->lengths)};
    if (rank_set_has(&grid->near, rank) && stage_map(&grid->view, ticket)) {
        own.out_of_memory =
            !stage_fill(&grid->view, ticket, rank_set_count(&grid->near, rank), grid->team.ranks);
    } else {
        own.out_of_memory = leads(grid);
        rank_set_add(&own.far, rank);
    }
    if (leads(grid) || rank_set_has(&own.far, rank))
        own.out_of_memory |= !(transfer->parcel = malloc(PARCEL_BYTES));
    return own;
}

const char *transfer_prepare(struct transfer *transfer, const struct stage_ticket *ticket)
{
    const struct channel *channel = &transfer->grid->channel;
    struct readiness own = get_ready(transfer, ticket), all = {0};
    channel_join(channel, &own, &all, offsetof(struct readiness, far) + rank_set_bytes(channel));
    transfer->far = all.far;
    return all.short_workspace ? "a rank may have too little workspace"
           : all.out_of_memory ? "a rank lacks the memory to gather the call"
                               : NULL;
}

void transfer_end(struct transfer *transfer)
{
    free(transfer->parcel);
    transfer->parcel = NULL;
}

static void copy_run(void *context, size_t local, size_t staged, size_t bytes)
{
    const struct passage *passage = context;
    char *stage = passage->transfer->grid->view.memory;
    if (passage->direction == GATHERING)
        memcpy(stage + staged, passage->local + local, bytes);
    else
        memcpy(passage->local + local, stage + staged, bytes);
}

static int peer_of(const struct passage *passage)
{
    const struct process_grid *grid = passage->transfer->grid;
    return leads(grid) ? passage->rank : grid->leader;
}

static char *run_at(const struct passage *passage, size_t local, size_t staged)
{
    const struct process_grid *grid = passage->transfer->grid;
    return leads(grid) ? grid->view.memory + staged : passage->local + local;
}

static void send_parcel(struct passage *passage)
{
    channel_send(&passage->transfer->grid->channel, peer_of(passage), passage->transfer->parcel,
                 passage->used);
    passage->used = 0;
}

static void send_run(void *context, size_t local, size_t staged, size_t bytes)
{
    struct passage *passage = context;
    for (size_t done = 0, piece; done < bytes; done += piece) {
        piece = (size_t)smaller((int64_t)(bytes - done), (int64_t)(PARCEL_BYTES - passage->used));
        memcpy(passage->transfer->parcel + passage->used, run_at(passage, local, staged) + done, piece);
        if ((passage->used += piece) == PARCEL_BYTES)
            send_parcel(passage);
    }
}

/* Every parcel but the last is full, and both ends visit the same runs. */
static void receive_run(void *context, size_t local, size_t staged, size_t bytes)
{
    struct passage *passage = context;
    const struct transfer *transfer = passage->transfer;
    for (size_t done = 0, piece; done < bytes; done += piece) {
        if (passage->used == 0)
            channel_receive(&transfer->grid->channel, peer_of(passage), transfer->parcel, PARCEL_BYTES);
        piece = (size_t)smaller((int64_t)(bytes - done), (int64_t)(PARCEL_BYTES - passage->used));
        memcpy(run_at(passage, local, staged) + done, transfer->parcel + passage->used, piece);
        passage->used = (passage->used + piece) % PARCEL_BYTES;
    }
}

static void move_share(const struct transfer *transfer, const struct part *parts, enum direction direction,
                       int rank)
{
    const struct process_grid *grid = transfer->grid;
    struct coordinates place = {rank / grid->channel.shape.col, rank % grid->channel.shape.col};
    struct passage passage = {transfer, direction, .rank = rank};
    bool sends = leads(grid) == (direction == SCATTERING);
    run_visitor *visit = !rank_set_has(&transfer->far, rank) ? copy_run : sends ? send_run : receive_run;
    for (const struct part *part = parts; part < parts + PART_COUNT; part++) {
        passage.local = part->local.data;
        if (direction == SCATTERING ? part->written : part->read && !part_is_copy_at(part, place))
            part_visit(part, place, visit, &passage);
    }
    if (sends && passage.used)
        send_parcel(&passage);
}

static void move_parts(const struct transfer *transfer, const struct part *parts, enum direction direction)
{
    const struct process_grid *grid = transfer->grid;
    atomic_thread_fence(memory_order_seq_cst);
    move_share(transfer, parts, direction, grid->channel.rank);
    for (int rank = 0; leads(grid) && rank < grid->channel.ranks; rank++)
        if (rank_set_has(&transfer->far, rank))
            move_share(transfer, parts, direction, rank);
    atomic_thread_fence(memory_order_seq_cst);
    channel_barrier(&grid->channel);
}

void transfer_gather(const struct transfer *transfer)
{
    move_parts(transfer, transfer->request->parts, GATHERING);
}

static void store_integers(const struct distributed_request *request, enum argument_role role, int32_t value,
                           int64_t count)
{
    int32_t *integers = request_argument(request, role);
    for (int64_t i = 0; integers && i < count; i++)
        integers[i] = value;
}

/* Every vector has converged, and is orthogonal to the others. */
static void report_vectors(const struct distributed_request *request, int32_t found, int ranks)
{
    enum element real = element_real(request->signature->element);
    char *gaps = request_argument(request, ARG_gaps);
    store_integers(request, ARG_computed, found, 1);
    store_integers(request, ARG_failed, 0, found);
    store_integers(request, ARG_clusters, 0, 2 * (int64_t)ranks);
    for (int rank = 0; gaps && rank < ranks; rank++)
        scalar_store(gaps + rank * element_size(real), real, (struct scalar){-1, 0});
}

void transfer_scatter(const struct transfer *transfer, int32_t found)
{
    const struct distributed_request *request = transfer->request;
    struct part parts[PART_COUNT];
    memcpy(parts, request->parts, sizeof parts);
    if (request->problem.range)
        parts[ARG_C].cols.extent = parts[ARG_values].rows.extent = found;
    move_parts(transfer, parts, SCATTERING);
    workspace_report(request, &transfer->lengths);
    store_integers(request, ARG_info, 0, 1);
    store_integers(request, ARG_found, found, 1);
    /* A generalised problem tells there whether B is definite. */
    store_integers(request, ARG_failed, 0, request->problem.type ? 1 : 0);
    if (request->problem.job == 'V')
        report_vectors(request, found, transfer->grid->channel.ranks);
    void *scale = request_argument(request, ARG_scale);
    if (scale)
        scalar_store(scale, element_real(request->signature->element), (struct scalar){1, 0});
}
