#include "perfdb/model/grid.h"

#include "perfdb/model/arithmetic.h"

#include <stdlib.h>

/* Filling a hole visits every point, so an outlandish profile must not bring too many. */
enum { MOST_POINTS = 2048 };

static double coordinate(double size)
{
    return binary_log(greater(size, 1));
}

/* Adds a coordinate unless the axis is full or has one within about 1%. */
static void axis_insert(double *axis, int *length, double x)
{
    int at = 0;
    while (at < *length && axis[at] < x - 0.02)
        at++;
    if (*length == GRID_AXIS_POINTS || (at < *length && axis[at] < x + 0.02))
        return;
    memmove(axis + at + 1, axis + at, (size_t)(*length - at) * sizeof *axis);
    axis[at] = x;
    ++*length;
}

/* The index at or below x, and how far x lies towards the next. */
static int axis_locate(const double *axis, int length, double x, double *fraction)
{
    int at = 0;
    while (at + 1 < length && axis[at + 1] <= x)
        at++;
    *fraction = at + 1 < length && x > axis[at] ? (x - axis[at]) / (axis[at + 1] - axis[at]) : 0;
    return at;
}

static int cell_index(const struct grid *grid, const int at[SAMPLE_SIZES])
{
    return at[0] + grid->lengths[0] * (at[1] + grid->lengths[1] * at[2]);
}

struct known_cell {
    int at[SAMPLE_SIZES];
    double value;
};

/* Efficiency levels off as a size grows, so the large end of an axis counts as closer together. */
static void level_off(const double *axis, int length, double *positions)
{
    double knee = binary_power(axis[length - 1] - 3);
    for (int i = 0; i < length; i++)
        positions[i] = -binary_log(binary_power(-axis[i]) + 1 / knee);
}

static void fill_holes(struct grid *grid, size_t cell_count, const struct known_cell *known, size_t count)
{
    double positions[SAMPLE_SIZES][GRID_AXIS_POINTS];
    for (int axis = 0; axis < SAMPLE_SIZES; axis++)
        level_off(grid->axes[axis], grid->lengths[axis], positions[axis]);

    for (int cell = 0; cell < (int)cell_count; cell++) {
        if (!__builtin_isnan(grid->cells[cell]))
            continue;
        int rows = grid->lengths[0], columns = grid->lengths[1];
        const int at[] = {cell % rows, cell / rows % columns, cell / rows / columns};
        double sum = 0, weights = 0;
        for (size_t i = 0; i < count; i++) {
            double square = 0.05;
            for (int axis = 0; axis < SAMPLE_SIZES; axis++) {
                double gap = positions[axis][at[axis]] - positions[axis][known[i].at[axis]];
                square += gap * gap;
            }
            double weight = 1 / (square * square * square * square);
            sum += weight * known[i].value;
            weights += weight;
        }
        grid->cells[cell] = (float)(sum / weights);
    }
}

struct grid *grid_create(const struct grid_point *points, size_t count)
{
    if (count == 0)
        return NULL;
    if (count > MOST_POINTS)
        count = MOST_POINTS;
    struct grid outline = {0};
    size_t cell_count = 1;
    for (int axis = 0; axis < SAMPLE_SIZES; axis++) {
        for (size_t i = 0; i < count; i++)
            axis_insert(outline.axes[axis], &outline.lengths[axis], coordinate(points[i].size[axis]));
        cell_count *= (size_t)outline.lengths[axis];
    }

    struct grid *grid = malloc(sizeof *grid + cell_count * sizeof *grid->cells);
    struct known_cell *known = malloc(count * sizeof *known);
    if (!grid || !known) {
        free(grid);
        free(known);
        return NULL;
    }
    *grid = outline;
    for (size_t cell = 0; cell < cell_count; cell++)
        grid->cells[cell] = __builtin_nanf("");
    for (size_t i = 0; i < count; i++) {
        for (int axis = 0; axis < SAMPLE_SIZES; axis++) {
            double fraction, x = coordinate(points[i].size[axis]);
            int below = axis_locate(grid->axes[axis], grid->lengths[axis], x, &fraction);
            known[i].at[axis] = below + (fraction > 0.5);
        }
        known[i].value = binary_log(points[i].value);
        grid->cells[cell_index(grid, known[i].at)] = (float)known[i].value;
    }
    fill_holes(grid, cell_count, known, count);
    free(known);
    return grid;
}

double grid_value(const struct grid *grid, const double size[SAMPLE_SIZES])
{
    int below[SAMPLE_SIZES];
    double fractions[SAMPLE_SIZES];
    for (int axis = 0; axis < SAMPLE_SIZES; axis++)
        below[axis] =
            axis_locate(grid->axes[axis], grid->lengths[axis], coordinate(size[axis]), &fractions[axis]);

    double sum = 0;
    for (int corner = 0; corner < 1 << SAMPLE_SIZES; corner++) {
        int at[SAMPLE_SIZES];
        double weight = 1;
        for (int axis = 0; axis < SAMPLE_SIZES; axis++) {
            int upper = corner >> axis & 1;
            at[axis] = below[axis] + upper;
            weight *= upper ? fractions[axis] : 1 - fractions[axis];
        }
        if (weight > 0)
            sum += weight * grid->cells[cell_index(grid, at)];
    }
    return binary_power(sum);
}
