/* One routine over a grid of sizes. The time never suffices for the whole grid, so the order matters; and a
 * size is visited in several rounds, so that a passing disturbance cannot spoil all its trials. */
#include "microbench/level3/level3.h"

#include "devmem/process/threads.h"
#include "microbench/timing/trials.h"
#include "perfdb/model/kernel.h"

#include <math.h>
#include <stdlib.h>

/* The part of the time that goes to first visits. */
static const double first_round_part = 0.7;
/* A CPU call this long warms up by itself. A GPU may first have to load the kernel. */
static const double self_warming_seconds = 3e-3;

struct point {
    double size[SAMPLE_SIZES];
    struct call call;
    double guess; /* seconds */
    double rank;  /* the lowest goes first */
    struct trials trials;
};

static double rank_of(const struct target *target, const struct point *point)
{
    int axes = point->call.family == FAMILY_GEMM ? 3 : 2;
    double least = INFINITY, most = 0, from_usual_tile = 0;
    for (int axis = 0; axis < axes; axis++) {
        least = fmin(least, point->size[axis]);
        most = fmax(most, point->size[axis]);
        from_usual_tile += fabs(log2(point->size[axis] / 1024));
    }
    /* Cubes are the backbone that unmeasured sizes take after. */
    if (least == most)
        return -1 / least;
    if (target->gpu != BENCH_CPU)
        return from_usual_tile;
    /* On the CPU the short calls are both the cheapest and those whose route is in doubt. */
    return point->guess * (most <= 4 * least ? 0.5 : 1);
}

static int compare_ranks(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static size_t list_points(const struct target *target, enum family family, enum element element,
                          struct point *points)
{
    bool gemm = family == FAMILY_GEMM;
    const int *sizes = gemm ? target->gemm_sizes : target->other_sizes;
    int length = 0;
    while (length < MOST_AXIS_SIZES && sizes[length] > 0)
        length++;

    size_t count = 0;
    for (int i = 0; i < length * length * (gemm ? length : 1); i++) {
        struct point *point = &points[count];
        point->size[0] = sizes[i % length];
        point->size[1] = sizes[i / length % length];
        point->size[2] = gemm ? sizes[i / length / length] : 0;
        point->call = kernel_of_sizes(family, element, point->size);
        if (family_is_in_place(family))
            point->call.diag = 'U';
        point->guess = modelled_seconds(target_processor(target), &point->call);
        point->rank = rank_of(target, point);
        count += target_holds(target, &point->call);
    }
    qsort(points, count, sizeof *points, compare_ranks);
    return count;
}

static bool needs_warming(const struct target *target, const struct point *point)
{
    return point->guess < self_warming_seconds || (target->gpu != BENCH_CPU && point->trials.count == 0);
}

static double visit_seconds(const struct target *target, const struct point *point)
{
    return point->guess * (needs_warming(target, point) ? 2 : 1);
}

static bool visit(struct target *target, struct point *point)
{
    if (needs_warming(target, point) && target->run(target, &point->call, point->guess) < 0)
        return false;
    for (int trial = 0; trial < (point->guess < 3e-4 ? 2 : 1); trial++) {
        double seconds = target->run(target, &point->call, point->guess);
        if (seconds < 0)
            return false;
        trials_add(&point->trials, seconds);
    }
    point->guess = trials_timing(&point->trials).seconds;
    return true;
}

static bool first_round(struct target *target, struct point *points, size_t count, double seconds)
{
    double deadline = clock_seconds() + seconds;
    /* How much slower than the model this routine is. Sums let the long calls decide. */
    double measured = 2e-3, modelled = 2e-3;
    for (size_t i = 0; i < count; i++) {
        struct point *point = &points[i];
        double slowness = fmax(measured / modelled, 1), left = deadline - clock_seconds();
        if (i > 0 && slowness * visit_seconds(target, point) > left / 2)
            continue;
        modelled += point->guess;
        if (!visit(target, point))
            return false;
        measured += point->guess;
    }
    return true;
}

static bool later_rounds(struct target *target, struct point *points, size_t count, double deadline)
{
    /* Short calls first: their times are the least steady. */
    for (size_t i = 0; i < count; i++)
        points[i].rank = points[i].guess;
    qsort(points, count, sizeof *points, compare_ranks);
    for (bool visited = true; visited;) {
        visited = false;
        for (struct point *point = points; point < points + count; point++) {
            if (point->trials.count == 0 || trials_suffice(&point->trials) ||
                clock_seconds() + visit_seconds(target, point) > deadline)
                continue;
            if (!visit(target, point))
                return false;
            visited = true;
        }
    }
    return true;
}

void sweep_routine(struct target *target, enum family family, enum element element, double seconds)
{
    const char *name = routine_name(family, element);
    double deadline = clock_seconds() + seconds;
    struct point *points =
        calloc((size_t)MOST_AXIS_SIZES * MOST_AXIS_SIZES * MOST_AXIS_SIZES, sizeof *points);
    if (!points) {
        bench_fail(target->bench, target->gpu, name, "out of memory");
        return;
    }
    size_t count = list_points(target, family, element, points);
    /* A routine that failed records nothing, and so keeps what the profile had. */
    if (first_round(target, points, count, first_round_part * seconds) &&
        later_rounds(target, points, count, deadline)) {
        for (const struct point *point = points; point < points + count; point++)
            bench_record(target->bench, target->gpu, name, point->size, call_flops(&point->call),
                         trials_timing(&point->trials));
    }
    free(points);
}
