/* Streams and events. Work runs only inside query and drain, in a random order that respects nothing
 * but stream order and waits, so a missing dependency shows as a wrong result. */
#include "tests/support/sim/state.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS_PER_QUERY = 12, STEPS_PER_RANKING = 48, STEPS_PER_UPSET = 8, RANKS = 1 << 20 };

/* One record of an event. */
struct mark {
    int references;
    enum device_status status;
};

enum step_kind { STEP_WORK, STEP_FAULT, STEP_RECORD, STEP_WAIT };

struct queued_work {
    struct queued_work *next;
    enum step_kind kind;
    struct mark *mark;
    void (*run)(void *arguments);
    alignas(max_align_t) char arguments[];
};

struct stream {
    struct stream *next;
    int card;
    struct queued_work *first, *last;
    uint64_t rank;
    bool failed; /* drops its work until it is drained */
};

struct event {
    struct event *next;
    int card;
    struct mark *mark;
};

static struct stream *streams;
static struct event *events;

static void *zeroed(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        abort();
    return memory;
}

static void let_go(struct mark *mark)
{
    if (mark && --mark->references == 0)
        free(mark);
}

static void check_card(const struct device *device, int card, const char *what)
{
    if (device->card != card)
        sim_misuse("%s of card %d used with card %d", what, card, device->card);
}

static struct queued_work *append(struct stream *stream, enum step_kind kind, struct mark *mark, size_t size)
{
    struct queued_work *step = zeroed(sizeof *step + size);
    step->kind = kind;
    step->mark = mark;
    if (mark)
        mark->references++;
    else
        sim.counters.pending++;
    *(stream->first ? &stream->last->next : &stream->first) = step;
    stream->last = step;
    return step;
}

static bool can_step(const struct stream *stream)
{
    const struct queued_work *step = stream->first;
    return step && (step->kind != STEP_WAIT || step->mark->status != DEVICE_PENDING);
}

static void take_step(struct stream *stream)
{
    struct queued_work *step = stream->first;
    stream->first = step->next;
    if (step->kind == STEP_FAULT || (step->kind == STEP_WAIT && step->mark->status != DEVICE_OK))
        stream->failed = true;
    else if (step->kind == STEP_RECORD)
        step->mark->status = stream->failed ? DEVICE_FAILED : DEVICE_OK;
    else if (step->kind == STEP_WORK && !stream->failed)
        step->run(step->arguments);
    if (!step->mark)
        sim.counters.pending--;
    let_go(step->mark);
    free(step);
}

/* Streams are ranked for a while and the best that can move does, which lets one run far ahead of
 * another. Even chances at every step would keep them close together. */
static void advance(void)
{
    bool rank_again = random_below(STEPS_PER_RANKING) == 0;
    bool upset = random_below(STEPS_PER_UPSET) == 0;
    struct stream *best = NULL;
    uint64_t best_rank = 0;
    for (struct stream *stream = streams; stream; stream = stream->next) {
        if (rank_again)
            stream->rank = random_below(RANKS);
        if (!can_step(stream))
            continue;
        uint64_t rank = upset ? random_below(RANKS) : stream->rank;
        if (!best || rank > best_rank) {
            best = stream;
            best_rank = rank;
        }
    }
    if (best)
        take_step(best);
}

/* A wait always follows its record, so some stream can move while any has work. */
static void finish(struct stream *stream)
{
    while (stream->first)
        advance();
}

void streams_finish(int card)
{
    for (struct stream *stream = streams; stream; stream = stream->next)
        if (stream->card == card)
            finish(stream);
}

enum device_status stream_create(struct device *device, struct stream **stream)
{
    if (sim_attempt(SIM_STREAM) != DEVICE_OK)
        return DEVICE_FAILED;
    *stream = zeroed(sizeof **stream);
    sim_lock();
    **stream = (struct stream){.next = streams, .card = device->card, .rank = random_below(RANKS)};
    streams = *stream;
    sim_unlock();
    return DEVICE_OK;
}

enum device_status event_create(struct device *device, struct event **event)
{
    if (sim_attempt(SIM_EVENT) != DEVICE_OK)
        return DEVICE_FAILED;
    *event = zeroed(sizeof **event);
    sim_lock();
    **event = (struct event){.next = events, .card = device->card};
    events = *event;
    sim_unlock();
    return DEVICE_OK;
}

enum device_status sim_enqueue(struct device *device, struct stream *stream, enum sim_operation operation,
                               void (*run)(void *arguments), const void *arguments, size_t size)
{
    check_card(device, stream->card, "a stream");
    sim_lock();
    enum verdict verdict = judge_operation(operation);
    if (verdict != VERDICT_REFUSE) {
        struct queued_work *step =
            append(stream, verdict == VERDICT_RUN ? STEP_WORK : STEP_FAULT, NULL, size);
        step->run = run;
        if (size)
            memcpy(step->arguments, arguments, size);
    }
    sim_unlock();
    return verdict == VERDICT_REFUSE ? DEVICE_FAILED : DEVICE_OK;
}

enum device_status event_record(struct device *device, struct stream *stream, struct event *event)
{
    check_card(device, stream->card, "a stream");
    check_card(device, event->card, "an event");
    if (sim_attempt(SIM_RECORD) != DEVICE_OK)
        return DEVICE_FAILED;
    struct mark *mark = zeroed(sizeof *mark);
    *mark = (struct mark){1, DEVICE_PENDING};
    sim_lock();
    let_go(event->mark);
    event->mark = mark;
    append(stream, STEP_RECORD, mark, 0);
    sim_unlock();
    return DEVICE_OK;
}

enum device_status event_wait(struct device *device, struct stream *stream, struct event *event)
{
    check_card(device, stream->card, "a stream");
    if (sim_attempt(SIM_WAIT) != DEVICE_OK)
        return DEVICE_FAILED;
    sim_lock();
    if (event->mark)
        append(stream, STEP_WAIT, event->mark, 0);
    sim_unlock();
    return DEVICE_OK;
}

static enum device_status earlier_work_failed(void)
{
    return sim_fail("injected failure of earlier work on the stream");
}

/* A refused query stops nothing: the work goes on, as it may on a real card. */
enum device_status event_query(struct device *device, struct event *event)
{
    (void)device;
    if (sim_attempt(SIM_QUERY) != DEVICE_OK)
        return DEVICE_FAILED;
    sim_lock();
    const struct mark *mark = event->mark;
    for (uint64_t steps = random_below(MOST_STEPS_PER_QUERY); steps && mark && mark->status == DEVICE_PENDING;
         steps--)
        advance();
    enum device_status status = mark ? mark->status : DEVICE_OK;
    sim_unlock();
    return status == DEVICE_FAILED ? earlier_work_failed() : status;
}

/* Drains one stream, or with NULL all of the card's. A refused drain drops what has not run. */
static enum device_status drain(const struct device *device, const struct stream *only)
{
    sim_lock();
    bool refused = judge_operation(SIM_DRAIN) == VERDICT_REFUSE;
    bool failed = false;
    for (struct stream *stream = streams; stream; stream = stream->next) {
        if (only ? stream != only : stream->card != device->card)
            continue;
        stream->failed |= refused;
        finish(stream);
        failed |= stream->failed;
        stream->failed = false;
    }
    sim_unlock();
    return refused ? DEVICE_FAILED : failed ? earlier_work_failed() : DEVICE_OK;
}

enum device_status stream_drain(struct device *device, struct stream *stream)
{
    check_card(device, stream->card, "a stream");
    return drain(device, stream);
}

enum device_status card_drain(struct device *device)
{
    return drain(device, NULL);
}
