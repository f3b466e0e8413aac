/* The planner. Pure: no device, clock or environment. */
#pragma once

#include "dispatch/graph/budget.h"
#include "dispatch/graph/cost.h"
#include "dispatch/report/report.h"
#include "dispatch/settings/settings.h"
#include "perfdb/model/machine.h"

/* A further device, the CPU included, must gain this much. */
static const double worthwhile = 0.95;

/* One way to cut and order a call. */
struct layout {
    int64_t tile_m, tile_n, tile_k;
    int gpu_count;
    int gpus[MAX_GPUS];
    int grid_columns; /* output tiles are dealt over a grid of GPUs this wide */
    bool split_k;     /* instead, every GPU takes a part of k */
    int corner;       /* this many tiles square grow along k together before the rest are started */
    double cpu_share; /* of the output */
};

static inline unsigned layout_gpus(const struct layout *layout)
{
    unsigned gpus = 0;
    for (int i = 0; i < layout->gpu_count; i++)
        gpus |= 1U << layout->gpus[i];
    return gpus;
}

struct candidate {
    struct layout layout;
    struct side_prediction predicted;
};

enum { MAX_CANDIDATES = 24 };

struct plan {
    enum route route;
    const char *reason; /* in static storage */
    struct side_prediction cpu;
    /* The best use of the GPUs. It is there even if the route is the CPU, unless gpu.predicted.seconds
     * is 0: the call cannot be offloaded. If it plainly loses, the prediction is a lower bound and the
     * graph is empty. */
    struct candidate gpu;
    struct graph graph;
    struct region cpu_part; /* of the output, on the hybrid route */
    int candidate_count;
    struct candidate candidates[MAX_CANDIDATES]; /* every layout that was timed */
};

/* Depends on the call's shape and options, and on whether alpha and beta are zero, but not on its data. */
void plan_call(const struct call *call, const struct machine *machine, const struct budget *budget,
               struct plan *plan);

void plan_free(struct plan *plan);

/* Lists the GPUs that the budget allows, best first. Returns how many. */
int rank_gpus(enum element element, const struct machine *machine, const struct budget *budget,
              int gpus[MAX_GPUS]);

/* The larger of the kernels' time on resident data and one pinned transfer of the operands, with every
 * GPU of the machine sharing both perfectly. */
double plan_floor_seconds(const struct call *call, const struct machine *machine);
