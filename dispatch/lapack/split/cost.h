/* Chooses how a problem is cut, and predicts its time. It touches no device. */
#pragma once

#include "dispatch/lapack/split/recursion.h"

struct split_plan {
    int64_t panels, updates;          /* both 0 if the problem cannot be split within the budget */
    int64_t pieces;                   /* those, and the interchanges */
    double panel_elements;            /* as in struct split */
    unsigned gpus;                    /* that take part */
    struct side_prediction predicted; /* seconds, joules and bytes, warm */
};

static inline bool split_is_planned(const struct split_plan *plan)
{
    return plan->panels + plan->updates > 0;
}

/* For a problem that split_knows. Panels are factored on the machine's first GPU. */
struct split_plan plan_split(const struct problem *problem, const struct machine *machine,
                             const struct budget *budget);

struct priced_piece {
    enum piece_kind { PIECE_PANEL, PIECE_UPDATE, PIECE_INTERCHANGE } kind;
    const char *routine;
    int64_t m, n;
    unsigned gpus; /* none if the CPU has it */
    struct side_prediction predicted;
};

/* Fills in the plan's pieces, in the order in which they run. The rest is as plan_split was given it. */
void split_list_pieces(const struct problem *problem, const struct machine *machine,
                       const struct budget *budget, const struct split_plan *plan,
                       struct priced_piece *pieces);
