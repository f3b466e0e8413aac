#include "dispatch/report/shapes.h"

#include "dispatch/lapack/job/problem.h"
#include "perfdb/model/kernel.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

enum { WAYS = 8 };

/* Never 0. */
static uint64_t key_of(unsigned routine, const struct call_shape *shape)
{
    uint64_t hash = (uint64_t)routine << 8 | (uint8_t)shape->job;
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

enum { M = 1, N = 2, K = 4 };

/* Which of a shape's sizes are given, as bits, and the option that follows them. */
struct form {
    unsigned sizes;
    char option[16];
};

static struct form product_form(enum family family, const struct call_shape *shape, bool distributed)
{
    if (family == FAMILY_GEMM || family_has_triangular_output(family))
        return (struct form){.sizes = family == FAMILY_GEMM ? M | N | K : N | K};
    bool on_the_right = shape->sizes[2] != shape->sizes[0];
    return on_the_right && !distributed ? (struct form){M | N, " --side R"} : (struct form){.sizes = M | N};
}

static struct form problem_form(enum routine routine, enum element element, const struct call_shape *shape)
{
    const struct signature *signature = signature_of(routine, element);
    struct form form = {.sizes = (signature->m != NO_PLACE ? M : 0) | N | (signature->k != NO_PLACE ? K : 0)};
    struct problem usual = problem_of_shape(routine, element, 1, 1, 1);
    if (shape->job && shape->job != usual.job && problem_set_option(&usual, "job", shape->job))
        snprintf(form.option, sizeof form.option, " --job %c", shape->job);
    return form;
}

static struct form form_of(const char *name, const struct call_shape *shape)
{
    bool distributed = name[0] == 'p';
    enum family family;
    enum routine routine;
    enum element element;
    if (kernel_by_name(name + distributed, &family, &element))
        return product_form(family, shape, distributed);
    if (lapack_by_name(name + distributed, &routine, &element))
        return problem_form(routine, element, shape);
    if (shape->sizes[3])
        return (struct form){.sizes = (1 << SHAPE_SIZES) - 1};
    return (struct form){.sizes = strstr(name, "gemv") ? M | N : N};
}

struct shape_words shape_words(const char *routine, const struct call_shape *shape)
{
    struct shape_words words;
    struct form form = form_of(routine, shape);
    int length = snprintf(words.text, sizeof words.text, "%.40s", routine);
    for (int i = 0; i < SHAPE_SIZES; i++)
        if (form.sizes >> i & 1)
            length += snprintf(words.text + length, sizeof words.text - length, " %" PRId64, shape->sizes[i]);
    snprintf(words.text + length, sizeof words.text - length, "%s", form.option);
    return words;
}
