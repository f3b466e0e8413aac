/* A stream whose progress is a number. Marks are reached in order. For one thread at a time. */
#pragma once

#include "devmem/backend/device.h"

enum { QUEUE_EVENTS = 128 };

struct queue {
    const struct device_table *table;
    struct device *device;
    struct stream *stream;
    struct event *events[QUEUE_EVENTS]; /* made on first use; mark t is events[t % QUEUE_EVENTS] */
    uint64_t marked, reached;
    bool failed; /* until the next drain */
};

enum device_status queue_create(struct queue *queue, const struct device_table *table, struct device *device);

/* Marks the end of the work given to the stream so far. Tickets start at 1. */
enum device_status queue_mark(struct queue *queue, uint64_t *ticket);

/* DEVICE_OK once the mark is reached, DEVICE_PENDING until then. Never blocks. */
enum device_status queue_poll(struct queue *queue, uint64_t ticket);

enum device_status queue_await(struct queue *queue, uint64_t ticket);

/* DEVICE_PENDING while one more mark would have to wait for an earlier one. */
enum device_status queue_has_room(struct queue *queue);

/* Makes later work on `queue` wait for a mark of `other`. */
enum device_status queue_follow(struct queue *queue, struct queue *other, uint64_t ticket);

/* Waits for all of the queue's work. */
enum device_status queue_drain(struct queue *queue);
