#include "dispatch/report/shapes.h"

#include <inttypes.h>
#include <stdatomic.h>

enum { WAYS = 8 };

/* Never 0. */
static uint64_t key_of(unsigned routine, const struct call_shape *shape)
{
    uint64_t hash = (uint64_t)routine << 8 | (uint8_t)(shape->job | shape->side);
    for (int i = 0; i < SHAPE_SIZES; i++) {
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15U;
        hash += (uint64_t)shape->sizes[i];
    }
    hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15U;
    return hash >> 16 | UINT64_C(1) << 63;
}

/* A shape has a few places. A new one wears down the weakest holder, so one that recurs gets in at last. */
static struct shape_total *place_of(struct shapes *shapes, unsigned routine, const struct call_shape *shape,
                                    int64_t time)
{
    uint64_t key = key_of(routine, shape), weakest_key = 0;
    struct shape_total *weakest = NULL;
    for (uint64_t way = 0; way < WAYS && (!weakest || weakest_key); way++) {
        struct shape_total *total = &shapes->totals[(key + way) % REMEMBERED_CALL_SHAPES];
        uint64_t held = total->key;
        if (held == key)
            return total;
        if (!weakest || !held || total->hold < weakest->hold) {
            weakest = total;
            weakest_key = held;
        }
    }
    if (weakest_key && atomic_fetch_sub(&weakest->hold, time) > time)
        return NULL;
    if (!atomic_compare_exchange_strong(&weakest->key, &weakest_key, key))
        return weakest_key == key ? weakest : NULL;
    if (weakest_key)
        weakest->calls = weakest->time = weakest->hold = 0;
    weakest->routine = routine;
    weakest->shape = *shape;
    return weakest;
}

void shapes_count(struct shapes *shapes, unsigned routine, const struct call_shape *shape, int64_t time)
{
    struct shape_total *total = place_of(shapes, routine, shape, time);
    if (!total)
        return;
    total->calls++;
    total->time += time;
    total->hold += time;
}

void shapes_restart(struct shapes *shapes)
{
    for (struct shape_total *at = shapes->totals; at < shapes->totals + REMEMBERED_CALL_SHAPES; at++)
        if (at->key)
            at->calls = at->time = at->hold = 0;
}

struct shape_words shape_words(const char *routine, const struct call_shape *shape)
{
    struct shape_words words;
    int length = snprintf(words.text, sizeof words.text, "%.40s", routine);
    for (int i = 0; i < SHAPE_SIZES; i++)
        if (shape->sizes[i])
            length += snprintf(words.text + length, sizeof words.text - length, " %" PRId64, shape->sizes[i]);
    if (shape->job || shape->side)
        snprintf(words.text + length, sizeof words.text - length, shape->job ? " --job %c" : " --side %c",
                 shape->job ? shape->job : shape->side);
    return words;
}
