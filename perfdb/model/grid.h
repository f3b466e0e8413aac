/* A function of three sizes, known at some points of a rectilinear grid. */
#pragma once

#include "perfdb/model/measured.h"

enum { GRID_AXIS_POINTS = 16 };

struct grid_point {
    double size[SAMPLE_SIZES];
    double value; /* positive */
};

struct grid {
    int lengths[SAMPLE_SIZES];
    double axes[SAMPLE_SIZES][GRID_AXIS_POINTS]; /* binary logarithms, ascending */
    float cells[];                               /* binary logarithms too */
};

/* The grid through every coordinate of at least one point. Cells without a point take after the nearest
 * points. The caller frees it; NULL without memory. */
struct grid *grid_create(const struct grid_point *points, size_t count);

/* Multilinear on logarithmic scales, and constant outside the grid. */
double grid_value(const struct grid *grid, const double size[SAMPLE_SIZES]);
