/* LAPACK's recursive algorithms, which cut a problem into pieces: factorizations of panels, level-3 calls and
 * row interchanges. Each piece works in place on the program's memory, so either side can compute any of
 * them, and nothing ever has to be undone. */
#pragma once

#include "dispatch/lapack/split/interchange.h"
#include "dispatch/level3/plan/plan.h"

struct split;

/* What becomes of the pieces: they are priced, or computed. */
struct split_actions {
    /* Factors a panel whose first element is this far down the diagonal. False, with nothing done, to have
     * it cut in two, which only a `divisible` one can be. */
    bool (*factor)(struct split *split, const struct problem *panel, int64_t first, bool divisible);
    void (*update)(struct split *split, const struct call *call);
    void (*interchange)(struct split *split, const struct interchanges *interchanges);
};

struct split {
    const struct problem *problem;
    const struct split_actions *actions;
    const struct machine *machine;
    const struct budget *budget;
    double panel_elements; /* at most, unless the budget forces a width */
    int64_t info;          /* LAPACK's; `factor` sets it */
};

/* The routine that factors the problem's panels. */
enum panels { NO_PANELS, LU_PANELS, CHOLESKY_PANELS };

enum panels split_panels(const struct problem *problem);

/* Whether there is an algorithm for the routine. */
bool split_knows(const struct problem *problem);

static inline bool split_is_forced(const struct problem *problem, const struct budget *budget)
{
    return budget->force_gpu && budget->tile > 0 && problem_order(problem) > budget->tile;
}

void split_follow(struct split *split);

/* Plans one of the level-3 pieces. Signals must be held. */
void split_plan_update(const struct split *split, const struct call *call, struct plan *plan);
