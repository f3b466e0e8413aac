#include "interpose/cuda/lane.h"

#include "dispatch/report/log.h"
#include "interpose/cuda/allocations.h"
#include "interpose/cuda/driver.h"

#include <inttypes.h>
#include <stdlib.h>

/* Left for what the driver allocates as the program runs: code, stacks and page tables. */
enum { RESERVES_ON_CARD = 32 };

/* Managed memory works without us, so a failure here costs only speed. */
static bool worked(CUresult result, const char *what)
{
    static bool warned;
    if (result != DRIVER_SUCCESS && !warned) {
        warned = true;
        log_message(LOG_LEVEL_WARN,
                    "prefetcher: %s failed with CUDA error %u; memory will move by page faults", what,
                    result);
    }
    return result == DRIVER_SUCCESS;
}

static bool record(CUevent *event, CUstream stream)
{
    return (*event || worked(DRIVER(cuEventCreate, event, DRIVER_EVENT_DISABLE_TIMING), "cuEventCreate")) &&
           worked(DRIVER(cuEventRecord, *event, stream), "cuEventRecord");
}

static bool has_finished(void *context, size_t slot)
{
    struct lane *lane = context;
    return !lane->stream || DRIVER(cuEventQuery, lane->launch_ends[slot]) != DRIVER_NOT_READY;
}

static void await(void *context, size_t slot)
{
    struct lane *lane = context;
    if (lane->stream)
        worked(DRIVER(cuStreamWaitEvent, lane->stream, lane->launch_ends[slot], 0), "cuStreamWaitEvent");
}

static void move(void *context, struct span span, enum move_reason reason, uint64_t launch)
{
    static const char *const verbs[] = {
        [MOVE_NEEDED] = "fetches", [MOVE_FORESEEN] = "fetches ahead", [MOVE_EVICTED] = "evicts"};
    struct lane *lane = context;
    bool evicting = reason == MOVE_EVICTED;
    /* An eviction carries the index of the prefetch that it makes room for. */
    log_message(evicting ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO,
                "prefetch %" PRIu64 "%s: card %d %s %#" PRIxPTR "+%zu for launch %" PRIu64,
                prefetcher_totals(lane->prefetcher)->prefetches + evicting, lane->stream ? "" : " (observed)",
                lane->card, verbs[reason], span.start, (size_t)(span.end - span.start), launch);
    CUmemLocation to = {evicting ? DRIVER_LOCATION_HOST : DRIVER_LOCATION_DEVICE, evicting ? 0 : lane->card};
    if (lane->stream)
        worked(DRIVER(cuMemPrefetchAsync_v2, span.start, span.end - span.start, to, 0, lane->stream),
               "cuMemPrefetchAsync");
}

static void close_batch(void *context, uint64_t batch)
{
    struct lane *lane = context;
    lane->closed = batch;
    if (!lane->stream || !record(&lane->batch_ends[batch % BATCH_SLOTS], lane->stream))
        lane->arrived = batch;
}

static bool create_stream(struct lane *lane)
{
    int least = 0;
    int greatest = 0;
    return worked(DRIVER(cuCtxGetStreamPriorityRange, &least, &greatest), "cuCtxGetStreamPriorityRange") &&
           worked(DRIVER(cuStreamCreateWithPriority, &lane->stream, DRIVER_STREAM_NON_BLOCKING, greatest),
                  "cuStreamCreateWithPriority");
}

struct lane *lane_create(CUcontext context, struct blocks *blocks, bool observing)
{
    int card = driver_card();
    size_t free_bytes = 0;
    size_t card_bytes = 0;
    if (card < 0 || card >= MAX_GPUS ||
        !worked(DRIVER(cuMemGetInfo_v2, &free_bytes, &card_bytes), "cuMemGetInfo"))
        return NULL;
    struct lane *lane = calloc(1, sizeof *lane);
    if (!lane) {
        worked(DRIVER_OUT_OF_MEMORY, "calloc");
        return NULL;
    }
    lane->context = context;
    lane->card = card;
    lane->card_bytes = card_bytes;
    lane->room = free_bytes + allocations_fixed_bytes(card);
    lane->blocks = blocks;
    lane->prefetcher =
        prefetcher_create(blocks, (struct transfer_queue){lane, has_finished, await, move, close_batch});
    if (lane->prefetcher && (observing || create_stream(lane)))
        return lane;
    lane_retire(lane);
    free(lane);
    return NULL;
}

void lane_retire(struct lane *lane)
{
    if (lane->prefetcher)
        prefetcher_destroy(lane->prefetcher);
    lane->prefetcher = NULL;
    lane->context = NULL;
    lane->arrived = lane->closed;
}

double lane_percent(const struct blocks *blocks)
{
    const struct settings *settings = settings_get();
    return settings->memory_percent_given ? settings->memory_percent : blocks_default_percent(blocks);
}

struct prefetch_limits lane_limits(const struct lane *lane)
{
    size_t movable = lane->blocks->bytes_on[lane->card];
    /* Observed blocks are fixed in truth, but the decisions treat them as if they had been converted. */
    size_t room = lane->room + (lane->stream ? 0 : movable);
    size_t taken = allocations_fixed_bytes(lane->card) + lane->card_bytes / RESERVES_ON_CARD;
    size_t capacity = room > taken ? room - taken : 0;
    size_t share = (size_t)((double)lane->card_bytes * lane_percent(lane->blocks) / 100);
    return (struct prefetch_limits){capacity, share < capacity ? share : capacity, movable > capacity};
}

void lane_hold_back(struct lane *lane, CUstream stream, uint64_t batch)
{
    if (batch <= lane->arrived)
        return;
    /* If the slot has been used again it stands for a later batch, which will do. */
    CUevent end = lane->batch_ends[batch % BATCH_SLOTS];
    if (DRIVER(cuEventQuery, end) == DRIVER_SUCCESS)
        lane->arrived = batch;
    else
        worked(DRIVER(cuStreamWaitEvent, stream, end, 0), "cuStreamWaitEvent");
}

bool lane_mark_end(struct lane *lane, CUstream stream, uint64_t launch)
{
    return !lane->stream || record(&lane->launch_ends[launch % FLIGHT_SLOTS], stream);
}
