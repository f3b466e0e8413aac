/* A treap under a sequence lock. Nodes are reused but never freed, so a reader that a change overtakes
 * follows stale links at worst, sees the version move, and starts again. */
#include "devmem/managed/range_map.h"

#include <sched.h>
#include <stdlib.h>

typedef struct range_node *_Atomic node_link;

struct range_node {
    _Atomic uintptr_t start, end, value;
    node_link lower, higher;
};

static uint64_t priority(const struct range_node *node)
{
    uint64_t mixed = node->start * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

bool range_map_next(const struct range_map *map, uintptr_t address, struct range *found)
{
    for (;; sched_yield()) {
        uint64_t version = map->version;
        if (version & 1)
            continue;
        const struct range_node *best = NULL;
        for (const struct range_node *node = map->root; node && map->version == version;) {
            bool ends_after = node->end > address;
            if (ends_after)
                best = node;
            node = ends_after ? node->lower : node->higher;
        }
        if (best)
            *found = (struct range){best->start, best->end, best->value};
        if (map->version == version)
            return best;
    }
}

bool range_map_find(const struct range_map *map, uintptr_t address, struct range *found)
{
    return range_map_next(map, address, found) && found->start <= address;
}

static void widen_bounds(struct range_map *map, struct range range)
{
    uintptr_t lowest = map->width && map->lowest < range.start ? map->lowest : range.start;
    uintptr_t highest = map->lowest + map->width > range.end ? map->lowest + map->width : range.end;
    map->lowest = lowest;
    map->width = highest - lowest;
}

/* Deals the nodes of `tree` to the two sides of `parent`. */
static void split_under(struct range_node *parent, struct range_node *tree)
{
    node_link *lower = &parent->lower;
    node_link *higher = &parent->higher;
    while (tree) {
        if (tree->start < parent->start) {
            *lower = tree;
            lower = &tree->higher;
            tree = *lower;
        } else {
            *higher = tree;
            higher = &tree->lower;
            tree = *higher;
        }
    }
    *lower = NULL;
    *higher = NULL;
}

static void join_at(node_link *link, struct range_node *lower, struct range_node *higher)
{
    while (lower && higher) {
        if (priority(lower) > priority(higher)) {
            *link = lower;
            link = &lower->higher;
            lower = *link;
        } else {
            *link = higher;
            link = &higher->lower;
            higher = *link;
        }
    }
    *link = lower ? lower : higher;
}

static node_link *link_towards(struct range_node *node, uintptr_t start)
{
    return start < node->start ? &node->lower : &node->higher;
}

bool range_map_insert(struct range_map *map, struct range range)
{
    struct range next;
    if (range.end <= range.start || (range_map_next(map, range.start, &next) && next.start < range.end))
        return false;
    struct range_node *node = map->spare ? map->spare : calloc(1, sizeof *node);
    if (!node)
        return false;
    map->spare = node->higher;
    widen_bounds(map, range);

    map->version++;
    node->start = range.start;
    node->end = range.end;
    node->value = range.value;
    node_link *link = &map->root;
    while (*link && priority(*link) > priority(node))
        link = link_towards(*link, range.start);
    split_under(node, *link);
    *link = node;
    map->version++;
    return true;
}

bool range_map_take(struct range_map *map, uintptr_t start, uintptr_t end, struct range *taken)
{
    if (end <= start || !range_map_next(map, start, taken) || taken->start >= end)
        return false;
    node_link *link = &map->root;
    while ((*link)->start != taken->start)
        link = link_towards(*link, taken->start);
    struct range_node *node = *link;

    map->version++;
    join_at(link, node->lower, node->higher);
    node->higher = map->spare;
    map->spare = node;
    map->version++;
    return true;
}

void range_map_destroy(struct range_map *map)
{
    struct range taken;
    while (range_map_take(map, 0, UINTPTR_MAX, &taken))
        continue;
    while (map->spare) {
        struct range_node *node = map->spare;
        map->spare = node->higher;
        free(node);
    }
}
