#include "devmem/engine/queue.h"

#include "devmem/process/threads.h"

enum device_status queue_create(struct queue *queue, const struct device_table *table, struct device *device)
{
    *queue = (struct queue){.table = table, .device = device};
    return table->create_stream(device, &queue->stream);
}

enum device_status queue_poll(struct queue *queue, uint64_t ticket)
{
    while (queue->reached < ticket) {
        struct event *oldest = queue->events[(queue->reached + 1) % QUEUE_EVENTS];
        enum device_status status =
            queue->failed ? DEVICE_FAILED : queue->table->query(queue->device, oldest);
        if (status != DEVICE_OK) {
            queue->failed = status != DEVICE_PENDING;
            return status;
        }
        queue->reached++;
    }
    return DEVICE_OK;
}

enum device_status queue_await(struct queue *queue, uint64_t ticket)
{
    enum device_status status = queue_poll(queue, ticket);
    if (status != DEVICE_PENDING)
        return status;
    double start = clock_seconds();
    while ((status = queue_poll(queue, ticket)) == DEVICE_PENDING)
        thread_relax(start);
    return status;
}

/* The mark whose event the next one takes over. */
static uint64_t displaced(const struct queue *queue)
{
    return queue->marked >= QUEUE_EVENTS ? queue->marked + 1 - QUEUE_EVENTS : 0;
}

enum device_status queue_has_room(struct queue *queue)
{
    return queue_poll(queue, displaced(queue));
}

enum device_status queue_mark(struct queue *queue, uint64_t *ticket)
{
    struct event **event = &queue->events[(queue->marked + 1) % QUEUE_EVENTS];
    enum device_status status = queue_await(queue, displaced(queue));
    if (status == DEVICE_OK && !*event) {
        struct event *created = NULL;
        status = queue->table->create_event(queue->device, &created);
        *event = status == DEVICE_OK ? created : NULL;
    }
    if (status == DEVICE_OK)
        status = queue->table->record(queue->device, queue->stream, *event);
    if (status == DEVICE_OK)
        *ticket = ++queue->marked;
    return status;
}

enum device_status queue_follow(struct queue *queue, struct queue *other, uint64_t ticket)
{
    if (queue == other || other->reached >= ticket)
        return DEVICE_OK;
    return queue->table->wait(queue->device, queue->stream, other->events[ticket % QUEUE_EVENTS]);
}

enum device_status queue_drain(struct queue *queue)
{
    enum device_status status = queue->table->drain(queue->device, queue->stream);
    status = queue->failed ? DEVICE_FAILED : status;
    queue->reached = queue->marked;
    queue->failed = false;
    return status;
}
