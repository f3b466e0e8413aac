#include "interpose/cuda/unified.h"

#include "dispatch/report/log.h"
#include "interpose/cuda/counters.h"
#include "interpose/cuda/driver.h"
#include "interpose/cuda/framework.h"
#include "interpose/cuda/lane.h"
#include "interpose/cuda/parameters.h"

#include <inttypes.h>
#include <pthread.h>

enum { EVENT_NOTES = 509 };

/* Never held while the program's own call is in the driver, or while waiting for the GPU. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct blocks blocks;
static struct footprint footprint;
static struct lane *lanes; /* only ever added to */
static struct findings retired;

/* A note that is overwritten is only a hint lost: our own events tell the same later. */
static struct {
    CUevent event;
    struct milestone milestone;
} notes[EVENT_NOTES];

void unified_add_block(uintptr_t start, size_t bytes, int card)
{
    size_t card_bytes = 0;
    if (DRIVER(cuDeviceTotalMem_v2, &card_bytes, card) != DRIVER_SUCCESS)
        return;
    pthread_mutex_lock(&lock);
    blocks_add(&blocks, start, bytes, card, card_bytes);
    pthread_mutex_unlock(&lock);
}

void unified_remove_block(uintptr_t start)
{
    pthread_mutex_lock(&lock);
    struct managed_block *block = blocks_find(&blocks, start);
    if (block) {
        prefetcher_forget(block);
        blocks_remove(&blocks, block);
    }
    pthread_mutex_unlock(&lock);
}

void unified_add_part(const void *start, size_t bytes)
{
    pthread_mutex_lock(&lock);
    blocks_add_part(&blocks, (uintptr_t)start, bytes);
    pthread_mutex_unlock(&lock);
}

void unified_remove_part(const void *start)
{
    pthread_mutex_lock(&lock);
    blocks_remove_part(&blocks, (uintptr_t)start);
    pthread_mutex_unlock(&lock);
}

/* Another thread's graph capture would otherwise forbid some of our calls, and be ruined by them. */
static unsigned exchange_capture_mode(unsigned mode)
{
    (void)DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    return mode;
}

/* An observer makes none of those calls once it has a lane, and saves the time of asking. */
static unsigned exchange_if_prefetching(unsigned mode)
{
    return driver_managed_mode() == MANAGED_ON ? exchange_capture_mode(mode) : mode;
}

void unified_finish_transfers(void)
{
    unsigned capture_mode = exchange_capture_mode(DRIVER_CAPTURE_RELAXED);
    pthread_mutex_lock(&lock);
    for (struct lane *lane = lanes; lane; lane = lane->next) {
        uint64_t closed = lane->closed;
        if (lane->arrived == closed)
            continue;
        pthread_mutex_unlock(&lock);
        CUresult result = DRIVER(cuStreamSynchronize, lane->stream);
        pthread_mutex_lock(&lock);
        if (result == DRIVER_SUCCESS && lane->arrived < closed)
            lane->arrived = closed;
    }
    pthread_mutex_unlock(&lock);
    exchange_capture_mode(capture_mode);
}

static CUcontext current_context(void)
{
    CUcontext context = NULL;
    return DRIVER(cuCtxGetCurrent, &context) == DRIVER_SUCCESS ? context : NULL;
}

static struct lane *find_lane(CUcontext context)
{
    struct lane *lane = context ? lanes : NULL;
    while (lane && lane->context != context)
        lane = lane->next;
    return lane;
}

static struct lane *open_lane(CUcontext context)
{
    struct lane *lane = find_lane(context);
    if (lane)
        return lane;
    unsigned capture_mode = exchange_capture_mode(DRIVER_CAPTURE_RELAXED);
    lane = lane_create(context, &blocks, driver_managed_mode() == MANAGED_OBSERVE);
    exchange_capture_mode(capture_mode);
    if (lane) {
        lane->next = lanes;
        lanes = lane;
    }
    return lane;
}

/* One handle names every thread's own default stream. */
static uintptr_t stream_identity(CUstream stream)
{
    return (uintptr_t)stream == DRIVER_STREAM_PER_THREAD ? (uintptr_t)pthread_self() : (uintptr_t)stream;
}

static void log_footprint(const struct lane *lane, uint64_t launch)
{
    for (size_t i = 0; i < footprint.span_count; i++)
        log_message(LOG_LEVEL_DEBUG, "launch %" PRIu64 " on card %d uses %#" PRIxPTR "+%zu", launch,
                    lane->card, footprint.spans[i].start,
                    (size_t)(footprint.spans[i].end - footprint.spans[i].start));
}

struct launch unified_before_launch(CUfunction kernel, CUstream stream, void **arguments, void **extra)
{
    struct launch launch = {.stream = stream};
    CUcontext context = current_context();
    if (!context || !kernel)
        return launch;
    if (driver_is_capturing(stream)) {
        counters_add(driver_card(), COUNT_CAPTURED);
        return launch;
    }
    counters_begin();
    unsigned capture_mode = exchange_if_prefetching(DRIVER_CAPTURE_RELAXED);
    pthread_mutex_lock(&lock);
    struct lane *lane = launch.lane = open_lane(context);
    if (lane) {
        footprint_begin(&footprint, &blocks);
        framework_add_operands(&footprint);
        parameters_scan(&footprint, kernel, arguments, extra);
        if (log_enabled(LOG_LEVEL_DEBUG))
            log_footprint(lane, prefetcher_totals(lane->prefetcher)->launches + 1);
        launch.admission = prefetcher_admit(lane->prefetcher, lane_limits(lane), (uintptr_t)kernel,
                                            stream_identity(stream), &footprint);
        lane_hold_back(lane, stream, launch.admission.batch);
    }
    pthread_mutex_unlock(&lock);
    exchange_if_prefetching(capture_mode);
    return launch;
}

CUresult unified_after_launch(const struct launch *launch, CUresult result)
{
    struct lane *lane = launch->lane;
    if (!lane)
        return result;
    unsigned capture_mode = exchange_if_prefetching(DRIVER_CAPTURE_RELAXED);
    pthread_mutex_lock(&lock);
    if (lane->prefetcher) {
        bool marked = result == DRIVER_SUCCESS && launch->admission.mark_end &&
                      lane_mark_end(lane, launch->stream, launch->admission.launch);
        prefetcher_launched(lane->prefetcher, launch->admission.launch, marked);
    }
    pthread_mutex_unlock(&lock);
    exchange_if_prefetching(capture_mode);
    return result;
}

static void put_note(CUevent event, CUcontext context, CUstream stream)
{
    size_t slot = (uintptr_t)event % EVENT_NOTES;
    pthread_mutex_lock(&lock);
    struct lane *lane = find_lane(context);
    notes[slot].event = lane ? event : NULL;
    if (lane)
        notes[slot].milestone =
            (struct milestone){lane, stream_identity(stream), prefetcher_totals(lane->prefetcher)->launches};
    pthread_mutex_unlock(&lock);
}

void unified_note_event(CUevent event, CUstream stream)
{
    if (driver_managed_mode() == MANAGED_ON)
        put_note(event, current_context(), stream);
}

void unified_forget_event(CUevent event)
{
    if (driver_managed_mode() == MANAGED_ON)
        put_note(event, NULL, NULL);
}

struct milestone unified_milestone(CUevent event)
{
    struct milestone milestone = {0};
    if (driver_managed_mode() != MANAGED_ON || !event)
        return milestone;
    size_t slot = (uintptr_t)event % EVENT_NOTES;
    pthread_mutex_lock(&lock);
    if (notes[slot].event == event)
        milestone = notes[slot].milestone;
    pthread_mutex_unlock(&lock);
    return milestone;
}

void unified_reached(struct milestone milestone)
{
    if (!milestone.lane)
        return;
    pthread_mutex_lock(&lock);
    if (milestone.lane->prefetcher)
        prefetcher_finished(milestone.lane->prefetcher, milestone.stream, milestone.launch);
    pthread_mutex_unlock(&lock);
}

static void add_findings(struct findings *findings, const struct lane *lane)
{
    findings->cards[lane->card].capacity = lane_limits(lane).capacity;
    prefetch_totals_add(&findings->cards[lane->card].totals, prefetcher_totals(lane->prefetcher));
}

void unified_retire(CUcontext context, int card)
{
    pthread_mutex_lock(&lock);
    for (struct lane *lane = lanes; lane; lane = lane->next) {
        if (lane->context && (lane->context == context || lane->card == card)) {
            add_findings(&retired, lane);
            lane_retire(lane);
        }
    }
    pthread_mutex_unlock(&lock);
}

void unified_findings(struct findings *findings)
{
    pthread_mutex_lock(&lock);
    *findings = retired;
    findings->percent = lane_percent(&blocks);
    findings->peak_working_set = blocks.peak_working_set;
    for (const struct lane *lane = lanes; lane; lane = lane->next)
        if (lane->context)
            add_findings(findings, lane);
    pthread_mutex_unlock(&lock);
}
